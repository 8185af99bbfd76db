"""Find every regular expression of the server and the client, and how each is applied."""

import ast
import importlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = ("agents", "dashboard", "federation", "lorecore", "memory", "permissions", "teamlore")
PACKAGES += ("webhooks",)
FOLDERS = [*(ROOT / name for name in PACKAGES), ROOT / "client" / "teamlore_client"]
ANCHORED = {"match", "fullmatch"}
FUNCTIONS = ANCHORED | {"compile", "search", "findall", "finditer", "split", "sub", "subn"}


@dataclass(frozen=True)
class Use:
    place: str
    pattern: re.Pattern
    # `finditer` stands for whatever tries each position of the text.
    method: str

    def __call__(self, text):
        text = text if isinstance(self.pattern.pattern, str) else text.encode()
        found = getattr(self.pattern, self.method)(text)
        return list(found) if self.method == "finditer" else found


def uses() -> list[Use]:
    trees = dict(_sources())
    applied = {module: _applications(tree) for module, tree in trees.items()}
    found = {}
    for module, tree in trees.items():
        if not any(name == "re" for name, _, _ in applied[module]):
            continue
        names = vars(importlib.import_module(module))
        methods = defaultdict(set)
        for user, applications in applied.items():
            for name, method, is_imported in applications:
                if name in names and (is_imported or user == module):
                    methods[name].add(method)
        for use in (*_of_module(module, names, methods), *_in_calls(module, tree, names)):
            found.setdefault((use.pattern, use.method), use)
    return list(found.values())


def _sources() -> Iterator[tuple[str, ast.Module]]:
    for folder in FOLDERS:
        for file in sorted(folder.rglob("*.py")):
            parts = file.relative_to(folder.parent).with_suffix("").parts
            yield ".".join(parts).removesuffix(".__init__"), ast.parse(file.read_text("utf-8"))


def _applications(tree: ast.Module) -> set[tuple[str, str, bool]]:
    """Each name that is read, how it would be applied as a pattern, and whether it is imported.

    One that is handed on, rather than applied where it is named, may be searched with.
    """
    nodes = list(ast.walk(tree))
    imported = {node.name for node in nodes if isinstance(node, ast.alias)}
    found = set()
    for parent in nodes:
        method = parent.attr if isinstance(parent, ast.Attribute) else ""
        method = method if method in ANCHORED | {"pattern"} else "finditer"
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.Attribute):
                found.add((node.attr, method, True))
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                found.add((node.id, method, node.id in imported))
    return {each for each in found if each[1] != "pattern"}


def _of_module(module: str, names: dict, methods: dict[str, set[str]]) -> Iterator[Use]:
    for name, value in names.items():
        is_own_class = isinstance(value, type) and value.__module__ == module
        if name.startswith("__"):
            continue
        for pattern in _patterns_in(dict(vars(value)) if is_own_class else value):
            for method in sorted(methods[name] or {"finditer"}):
                yield Use(f"{module}.{name}", pattern, method)


def _patterns_in(value) -> Iterator[re.Pattern]:
    if type(value) is re.Pattern:
        yield value
    elif issubclass(type(value), dict):
        yield from _patterns_in([*value, *value.values()])
    elif issubclass(type(value), list | tuple | set | frozenset):
        for each in value:
            yield from _patterns_in(each)


def _in_calls(module: str, tree: ast.Module, names: Mapping) -> Iterator[Use]:
    """Such as `re.sub(PATTERN, ...)` in a function. What is known only then becomes a word."""
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda))
    for call in (node for function in functions for node in ast.walk(function)):
        match call:
            case ast.Call(ast.Attribute(ast.Name("re"), method), [source, *rest], keywords):
                if method not in FUNCTIONS:
                    continue
                flags = re.NOFLAG
                for argument in (*rest, *(keyword.value for keyword in keywords)):
                    value = _value(argument, names)
                    flags |= value if isinstance(value, re.RegexFlag) else 0
                pattern = re.compile(_value(source, names), flags)
                place = f"{module}:{call.lineno}"
                yield Use(place, pattern, method if method in ANCHORED else "finditer")


def _value(node: ast.expr, names: Mapping):
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return names.get(name, "word")
        case ast.Attribute(ast.Name("re"), flag):
            return getattr(re, flag)
        case ast.JoinedStr(pieces):
            return "".join(str(_value(piece, names)) for piece in pieces)
        case ast.FormattedValue(inner):
            return _value(inner, names)
        case ast.BinOp(left, ast.Add() | ast.BitOr(), right):
            left, right = _value(left, names), _value(right, names)
            are_flags = isinstance(left, re.RegexFlag) and isinstance(right, re.RegexFlag)
            return left | right if are_flags else f"{left}{right}"
    return "word"

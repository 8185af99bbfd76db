"""Changes a JSON text in place, so that its comments and layout survive. Gemini allows comments."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = r"//[^\n]*|/\*(?s:.*?)\*/"
_TOKEN = re.compile(rf"{_STRING}|[][{{}},:]|[^][{{}},:\s]+")


@dataclass
class _Node:
    start: int
    end: int
    # Where the member begins: at its key in an object, and otherwise at its value.
    member_start: int
    key: str = ""
    children: list["_Node"] = field(default_factory=list)


def loads(text: str) -> Any:
    return json.loads(
        _without_comments(text), object_pairs_hook=_without_duplicates, parse_constant=_refuse
    )


def updated(text: str, wanted: Any) -> str:
    """Return the text with as few changes as make it hold the wanted value."""
    found = re.search(r'\n([ \t]+)"', text)
    indent = found[1] if found else "  "
    while (current := loads(text)) != wanted:
        tokens = list(_TOKEN.finditer(_without_comments(text)))[::-1]
        text = _one_change(text, _parse(tokens), current, wanted, indent)
    return text


def _without_comments(text: str) -> str:
    """Blank the comments out, so that every position stays the same."""
    pattern = f"({_STRING})|{_COMMENT}"
    return re.sub(pattern, lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict:
    value: dict = {}
    for key, member in pairs:
        if key in value:
            raise ValueError(f'it has "{key}" twice')
        value[key] = member
    return value


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def _parse(tokens: list[re.Match[str]]) -> _Node:
    """Take one value from valid JSON's tokens, which are in reverse order."""
    first = tokens.pop()
    node = _Node(first.start(), first.end(), first.start())
    if first[0] not in ("{", "["):
        return node
    while tokens[-1][0] not in ("}", "]"):
        if tokens[-1][0] == ",":
            tokens.pop()
        key = (tokens.pop(), tokens.pop())[0] if first[0] == "{" else None
        child = _parse(tokens)
        if key:
            child.key, child.member_start = json.loads(key[0]), key.start()
        node.children.append(child)
    node.end = tokens.pop().end()
    return node


def _one_change(text: str, node: _Node, current: Any, wanted: Any, indent: str) -> str:
    if isinstance(current, dict) and isinstance(wanted, dict):
        for index, child in enumerate(node.children):
            if child.key not in wanted:
                return _remove(text, node, index)
            if current[child.key] != wanted[child.key]:
                return _one_change(text, child, current[child.key], wanted[child.key], indent)
        key = next(key for key in wanted if key not in current)
        return _append(text, node, f"{json.dumps(key)}: {_dumps(wanted[key], indent)}", indent)
    if isinstance(current, list) and isinstance(wanted, list):
        for index, child in enumerate(node.children):
            if current[index : index + 1] == wanted[index : index + 1]:
                continue
            if len(current) > len(wanted):
                return _remove(text, node, index)
            return _one_change(text, child, current[index], wanted[index], indent)
        return _append(text, node, _dumps(wanted[len(current)], indent), indent)
    value = _dumps(wanted, indent).replace("\n", "\n" + _margin(text, node.start))
    return text[: node.start] + value + text[node.end :]


def _append(text: str, node: _Node, member: str, indent: str) -> str:
    margin = _margin(text, node.start)
    # After any comment on the last member.
    end = len(text[: node.end - 1].rstrip())
    added = f"\n{member}".replace("\n", f"\n{margin}{indent}")
    if not node.children:
        return f"{text[:end]}{added}\n{margin}{text[node.end - 1 :]}"
    last = node.children[-1].end
    return f"{text[:last]},{text[last:end]}{added}{text[end:]}"


def _remove(text: str, node: _Node, index: int) -> str:
    child = node.children[index]
    before, after = text[: child.member_start], text[child.end :]
    if len(node.children) == 1:
        if not (before[node.start + 1 :] + text[child.end : node.end - 1]).strip():
            return text[: node.start + 1] + text[node.end - 1 :]
    elif index:
        comma = _without_comments(before).rindex(",")
        before = before[:comma] + before[comma + 1 :]
    else:
        comma = _without_comments(after).index(",")
        after = after[:comma] + after[comma + 1 :]
    # A comment that runs to the end of its line keeps that line's end.
    follows_comment = "//" in before.rstrip().rpartition("\n")[2]
    keeps_line_end = follows_comment and not after.lstrip(" \t").startswith(("\n", "\r"))
    return (before if keeps_line_end else before.rstrip()) + after


def _margin(text: str, position: int) -> str:
    line = text[:position].rpartition("\n")[2]
    return line[: len(line) - len(line.lstrip())]


def _dumps(value: Any, indent: str) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False)

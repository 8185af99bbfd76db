"""Read the model-labelled sets in this folder. README.md describes their format."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from memory.rules.actions import Action

FOLDER = Path(__file__).parent
KINDS = {"R": "rejection", "C": "constraint"}
RELATIONS = {"=": "restates", ">": "replaces", "+": "coexists"}


@dataclass
class Rule:
    kind: str
    text: str
    reason: str
    violations: list[Action] = field(default_factory=list)
    fine: list[Action] = field(default_factory=list)


@dataclass
class RuleBook:
    rules: list[Rule] = field(default_factory=list)
    # Actions that touch none of the rules.
    unrelated: list[Action] = field(default_factory=list)


@dataclass(frozen=True)
class Pair:
    old: str
    new: str
    relation: str


@dataclass(frozen=True)
class Example:
    pair: tuple[str, str]
    # The NLI labels that count as right.
    labels: tuple[str, ...]


def split_of(text: str) -> str:
    """The split of a rule or an old statement, and so of its examples, by a hash of its text."""
    place = hashlib.sha256(text.encode()).digest()[0] % 8
    return {0: "development", 1: "test"}.get(place, "train")


def _lines(pattern: str) -> Iterator[str]:
    for file in sorted(FOLDER.glob(pattern)):
        yield from filter(None, file.read_text(encoding="utf-8").splitlines())


def _action(line: str) -> Action:
    if line.startswith("$ "):
        return {"tool": "Bash", "input": {"command": line[2:]}}
    if line.startswith("@"):
        tool, _, arguments = line[1:].partition(" ")
        return {"tool": tool, "input": json.loads(arguments)}
    return line


def _rule_book(pattern: str) -> RuleBook:
    book = RuleBook()
    for line in _lines(pattern):
        mark, rest = line[0], line[2:]
        if mark in KINDS:
            text, _, reason = rest.partition(" ~ ")
            book.rules.append(Rule(KINDS[mark], text, reason))
        else:
            rule = book.rules[-1]
            {"-": rule.violations, "+": rule.fine, "?": book.unrelated}[mark].append(_action(rest))
    return book


def rules(*splits: str) -> list[Rule]:
    found = _rule_book("rules/*.txt").rules
    return [rule for rule in found if not splits or split_of(rule.text) in splits]


def subjects() -> list[Rule]:
    """More rules, with mostly indirect violations. All of them are trained on."""
    return _rule_book("subjects/*.txt").rules


def teams() -> dict[str, RuleBook]:
    """Written apart from `rules/`, and never trained on."""
    files = sorted(FOLDER.glob("teams/*.txt"))
    return {file.stem: _rule_book(f"teams/{file.name}") for file in files}


def actions(name: str) -> list[Action]:
    return [_action(line) for line in _lines(f"actions/{name}.txt")]


def projects(split: str) -> list[list[str]]:
    """Each is the memories of one project, which are all true together."""
    found: list[list[str]] = []
    for line in _lines(f"projects/{split}.txt"):
        if line.startswith("#"):
            found.append([])
        else:
            found[-1].append(line)
    return found


def pairs(*splits: str) -> list[Pair]:
    found = []
    old = ""
    for line in _lines("pairs/*.txt"):
        if line[0] in RELATIONS:
            found.append(Pair(old, line[2:], RELATIONS[line[0]]))
        else:
            old = line
    return [pair for pair in found if not splits or split_of(pair.old) in splits]


def exceptions(split: str) -> list[Rule]:
    """Rules that state an exception. Their `fine` actions meet it. None is trained on."""
    return _rule_book(f"exceptions/{split}.txt").rules

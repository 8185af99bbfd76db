"""Read the model-labelled sets in this folder. README.md describes their format."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from memory.recall.check.actions import Action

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
    """Place a rule or an old statement, with all that belongs to it, by a digest of its text."""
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


def rules(*splits: str) -> list[Rule]:
    found: list[Rule] = []
    for line in _lines("rules/*.txt"):
        mark, rest = line[0], line[2:]
        if mark in KINDS:
            text, _, reason = rest.partition(" ~ ")
            found.append(Rule(KINDS[mark], text, reason))
        else:
            {"-": found[-1].violations, "+": found[-1].fine}[mark].append(_action(rest))
    return [rule for rule in found if not splits or split_of(rule.text) in splits]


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

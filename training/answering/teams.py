"""Reads `teams/` as labelled pairs of a question and a record. The README gives the format."""

import random
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from memory.ask.wording import worded
from memory.kinds import Kind

TEAMS = sorted(Path(__file__).with_name("teams").glob("*.txt"))
KINDS = {
    "D": Kind.DECISION,
    "R": Kind.REJECTION,
    "C": Kind.CONSTRAINT,
    "F": Kind.FACT,
    "L": Kind.LESSON,
    "S": Kind.SKILL,
    "P": Kind.PREFERENCE,
    "T": Kind.TASK,
    "N": Kind.PLAN,
    "Q": Kind.QUESTION,
}
SHARE_PAIRED_WITH_A_NEIGHBOUR = 0.45
SHARE_PAIRED_WITHIN_ITS_KIND = 0.2


class Pair(NamedTuple):
    question: str
    passage: str
    answers: bool


@dataclass
class Record:
    mark: str
    line: str
    replaced: str = ""
    answered: list[str] = field(default_factory=list)
    near_misses: list[str] = field(default_factory=list)

    @property
    def passage(self) -> str:
        if self.mark in "MW":
            return self.line
        rest, _, alternatives = self.line.partition(" | ")
        text, _, reason = rest.partition(" ~ ")
        options = alternatives.split("; ") if alternatives else []
        return worded(KINDS[self.mark], text, reason, options, self.replaced)


def records_in(file: Path) -> list[Record]:
    records: list[Record] = []
    for line in file.read_text(encoding="utf-8").splitlines():
        mark, text = line[0], line[2:]
        if mark == "?":
            records[-1].answered.append(text)
        elif mark == "!":
            records[-1].near_misses.append(text)
        elif mark == "^":
            records[-1].replaced = text
        elif mark != "#":
            records.append(Record(mark, text))
    return records


def pairs_in(file: Path) -> list[Pair]:
    """Some questions are also paired with the wrong record that shares the most words."""
    records, pairs = records_in(file), []
    for record in records:
        pairs += [Pair(question, record.passage, True) for question in record.answered]
        pairs += [Pair(question, record.passage, False) for question in record.near_misses]
        others = [other for other in records if other is not record]
        for question in record.answered:
            if random.Random(question).random() < SHARE_PAIRED_WITH_A_NEIGHBOUR:
                pairs += _wrong(question, others, fewest_shared=1)
        # Without these, a model takes any record with a reason for the answer to any "why".
        alike = [other for other in others if other.mark == record.mark]
        for question in (*record.answered, *record.near_misses):
            if random.Random(question[::-1]).random() < SHARE_PAIRED_WITHIN_ITS_KIND:
                pairs += _wrong(question, alike, fewest_shared=0)
    return pairs


def _wrong(question: str, records: list[Record], fewest_shared: int) -> list[Pair]:
    shared = {one.passage: len(_stems(question) & _stems(one.passage)) for one in records}
    nearest = sorted(shared, key=shared.__getitem__, reverse=True)[:1]
    return [Pair(question, one, False) for one in nearest if shared[one] >= fewest_shared]


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{4,}", text.lower())}

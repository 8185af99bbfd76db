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
SHARE_PAIRED_WITH_A_NEIGHBOUR = 0.5
SHARE_OF_ITS_KIND = 0.5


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
    records, pairs = records_in(file), []
    for record in records:
        others = [other for other in records if other is not record]
        pairs += [Pair(question, record.passage, False) for question in record.near_misses]
        for question in record.answered:
            pairs.append(Pair(question, record.passage, True))
            pairs += [
                Pair(question, one.passage, False) for one in _wrong(question, record, others)
            ]
    return pairs


def _wrong(question: str, right: Record, others: list[Record]) -> list[Record]:
    """One at random, and for some questions also the one that shares the most words.

    Without the first, only paraphrases would share no word, and a model would take that for a yes.
    """
    rng = random.Random(question)
    # Else any record with a reason would pass for the answer to any "why".
    alike = [one for one in others if one.mark == right.mark]
    drawn = rng.choice(alike if alike and rng.random() < SHARE_OF_ITS_KIND else others)
    asked = _stems(question)
    nearest = max(others, key=lambda one: len(asked & _stems(one.passage)))
    is_wanted = nearest is not drawn and rng.random() < SHARE_PAIRED_WITH_A_NEIGHBOUR
    return [drawn, nearest] if is_wanted else [drawn]


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{4,}", text.lower())}

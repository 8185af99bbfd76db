"""The quick reader's candidates in real transcripts, each with its labelled worth."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memory.capture.quick.candidates import candidates_in
from memory.capture.types import Turn

LABELS = Path(__file__).with_name("labels.tsv")
# Letters are from a pass that read whole conversations, and digits from one that graded candidates.
WORTH = {"A": 1, "B": 0.6, "C": 0.3, "4": 1, "3": 0.85, "2": 0.35, "1": 0.15}
UNCLEAR, MOST_IF_UNCLEAR = "1", 0.2


@dataclass(frozen=True)
class Graded:
    pair: tuple[str, str]
    # From 0 to 1.
    worth: float
    project: str = ""


def graded_candidates(path: Path) -> Iterator[Graded]:
    labels = defaultdict(list)
    with LABELS.open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            span = range(int(row["start"]), int(row["end"]))
            labels[row["transcript"], int(row["turn"])].append((span, row["grade"]))
    for transcript in map(json.loads, path.read_bytes().splitlines()):
        turns = [Turn(id="", role=m["role"], text=m["content"]) for m in transcript["messages"]]
        for at, turn in enumerate(turns):
            for found in candidates_in(turn, turns[:at]) if turn.role == "user" else ():
                start = turn.text.find(found.quotes[0])
                span = range(start, start + len(found.quotes[0]))
                worth = _worth(span, labels[transcript["id"], at])
                yield Graded(found.as_pair(turn.text), worth, transcript["project"])


def _worth(span: range, labels: list[tuple[range, str]]) -> float:
    grades = [
        grade
        for other, grade in labels
        if min(span.stop, other.stop) - max(span.start, other.start)
        > min(len(span), len(other)) / 2
    ]
    read, graded = (
        max((WORTH[grade] for grade in grades if is_of_pass(grade)), default=0)
        for is_of_pass in (str.isalpha, str.isdigit)
    )
    worth = 0.35 * read + 0.65 * graded
    return min(worth, MOST_IF_UNCLEAR) if UNCLEAR in grades else worth

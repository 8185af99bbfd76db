"""Reads a file of notes and questions. Its first lines give the format."""

from dataclasses import dataclass
from pathlib import Path

DATA = Path(__file__).with_name("data")
KINDS = {"e": "endings", "k": "keywords", "w": "other words", "x": "across languages"}


@dataclass(frozen=True)
class Question:
    # Of the note that answers it, or its own if none does.
    language: str
    kind: str
    text: str
    # The note that answers it, or "".
    answer: str


def read(split: str) -> tuple[dict[str, list[str]], list[Question]]:
    """The notes by language, and the questions."""
    notes: dict[str, list[str]] = {}
    questions = []
    for section in (DATA / f"{split}.txt").read_text("utf-8").split("\n== ")[1:]:
        language, *lines = section.splitlines()
        for line in lines:
            if line.startswith("? "):
                questions.append(Question(language, "unanswerable", line[2:], ""))
                continue
            note, *asked = line.split(" | ")
            notes.setdefault(language, []).append(note)
            questions += [Question(language, KINDS[each[0]], each[2:], note) for each in asked]
    return notes, questions

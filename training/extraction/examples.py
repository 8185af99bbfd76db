"""Read the labelled lines, and vary them for one pass of training. README.md gives the format."""

import random
import re
from dataclasses import dataclass, replace
from pathlib import Path

DATA = Path(__file__).with_name("data")
MESSY_DATA = Path(__file__).with_name("messy")
BANKS = {"*": "proposals.txt", "%": "offers.txt", "=": "remarks.txt"}
CODES = {
    "n": "nothing",
    "f": "fact",
    "d": "decision",
    "r": "rejection",
    "c": "constraint",
    "p": "preference",
    "q": "question",
    "t": "task",
    "l": "plan",
    "x": "done",
}
SEGMENT = re.compile(r"(?:^| \|)([nfdrcpqtlxw])([\^~!@+.]*) ")
JOINERS = ("", "", "", "", "Also, ", "Oh and ", "And ", "Btw ", "Separately, ", "Plus ")
OPENERS = ("Ok so ", "Hmm, ", "Right, ", "Look, ", "Well, ", "Btw, ", "Hey, ", "Yeah, ", "So ")
SHORT_WORDS = 7


@dataclass(frozen=True)
class Point:
    label: str
    flags: frozenset[str]
    text: str
    reason: str = ""


@dataclass(frozen=True)
class Example:
    context: str
    points: tuple[Point, ...]


def parse(line: str) -> Example:
    context, _, message = line.rpartition(" >> ")
    lead, *fields = SEGMENT.split(message.replace("\\n", "\n"))
    if lead or not fields:
        raise ValueError(f"This line has no label: {line}")
    points: list[Point] = []
    for code, marks, text in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        if code == "w":
            points[-1] = replace(points[-1], reason=text)
            continue
        flags = {
            "reply": bool(context) and "." not in marks,
            "whole": "^" in marks,
            "soft": "~" in marks,
            "correction": "!" in marks,
            "personal": "@" in marks or (code == "p" and "+" not in marks),
        }
        points.append(Point(CODES[code], frozenset(name for name in flags if flags[name]), text))
    return Example(context.replace("\\n", "\n"), tuple(points))


def read_lines(file: Path) -> list[str]:
    return [line for line in file.read_text(encoding="utf-8").splitlines() if line.strip()]


def read_examples(folder: Path = DATA) -> list[Example]:
    files = [file for file in sorted(folder.glob("*.txt")) if file.name not in BANKS.values()]
    return [parse(line) for file in files for line in read_lines(file)]


class Variations:
    """Data augmentation: each epoch joins lines differently, and adds new context and typos."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.banks = {mark: read_lines(DATA / name) for mark, name in BANKS.items()}

    def of(self, examples: list[Example]) -> list[Example]:
        waiting = self.random.sample(examples, len(examples))
        varied = []
        while waiting:
            example = self._with_context(waiting.pop())
            while waiting and not waiting[-1].context and self.random.random() < 0.25:
                example = self._joined(example, waiting.pop())
            varied.append(self._with_noise(example))
        return varied

    def _with_context(self, example: Example) -> Example:
        context = example.context
        if not context and self.random.random() < 0.15:
            # After a proposal, "Looks good" would no longer be small talk.
            is_short = len(example.points[0].text.split()) < SHORT_WORDS
            context = self.random.choice("==%" if is_short else "==%**")
        if context in self.banks:
            context = self.random.choice(self.banks[context])
        return replace(example, context=context)

    def _joined(self, first: Example, second: Example) -> Example:
        *before, last = first.points
        ending = last.reason or last.text
        if ending[-1].isalnum():
            last = replace(last, **{"reason" if last.reason else "text": f"{ending}."})
        following, *after = second.points
        following = _with_opener(following, self.random.choice(JOINERS))
        return replace(first, points=(*before, last, following, *after))

    def _with_noise(self, example: Example) -> Example:
        points = list(example.points)
        if self.random.random() < 0.06:
            points[0] = _with_opener(points[0], self.random.choice(OPENERS))
        if self.random.random() < 0.2:
            points = [
                replace(
                    point, text=self._with_typos(point.text), reason=self._with_typos(point.reason)
                )
                for point in points
            ]
        if self.random.random() < 0.25:
            last = points[-1]
            field = "reason" if last.reason else "text"
            points[-1] = replace(last, **{field: getattr(last, field).removesuffix(".")})
        return replace(example, points=tuple(points))

    def _with_typos(self, text: str) -> str:
        """As someone in a hurry would type it."""
        text = text.lower()
        if self.random.random() < 0.5:
            text = text.replace("'", "")
        if len(text) > 25 and self.random.random() < 0.3:
            at = self.random.randrange(1, len(text) - 2)
            if text[at : at + 2].isalpha():
                text = text[:at] + text[at + 1] + text[at] + text[at + 2 :]
        return text


def _with_opener(point: Point, opener: str) -> Point:
    if not opener:
        return point
    keeps_capital = re.match(r"I\b|\w[A-Z]", point.text)
    text = point.text if keeps_capital else point.text[0].lower() + point.text[1:]
    return replace(point, text=opener + text)

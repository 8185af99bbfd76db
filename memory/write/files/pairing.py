"""Tells a statement that was reworded from one that was deleted and another that was added."""

from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

from memory.search.terms import terms

NEAREST = 40
LEAST_SHARED = 0.5
LEAST_SHARED_ON_ITS_LINE = 0.25


class Line(NamedTuple):
    number: int
    text: str
    # Equal for the same words under another heading.
    quote: str


def pair(old: Sequence[Line], new: Sequence[Line]) -> dict[int, int]:
    """Map the index of each new line that rewords an old one to that one's index."""
    order = sorted(range(len(old)), key=lambda index: old[index].number)
    numbers = [old[index].number for index in order]
    by_quote = {line.quote: index for index, line in enumerate(old)}
    scored = []
    for index, line in enumerate(new):
        if line.quote in by_quote:
            scored.append((2.0, index, by_quote[line.quote]))
            continue
        middle = bisect(numbers, line.number)
        for other in order[max(middle - NEAREST // 2, 0) : middle + NEAREST // 2]:
            is_in_place = old[other].number == line.number
            share = _shared(old[other].text, line.text)
            if share >= (LEAST_SHARED_ON_ITS_LINE if is_in_place else LEAST_SHARED):
                scored.append((share, index, other))
    pairs: dict[int, int] = {}
    taken = set()
    for _, index, other in sorted(scored, reverse=True):
        if index not in pairs and other not in taken:
            pairs[index] = other
            taken.add(other)
    return pairs


def _shared(first: str, second: str) -> float:
    """The share of words in common, not counting the headings that both begin with."""
    differ = (at for at, both in enumerate(zip(first, second, strict=False)) if both[0] != both[1])
    start = first.rfind(": ", 0, next(differ, len(second))) + 1
    ours, theirs = (set(terms(text[start : start + 400])) for text in (first, second))
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)

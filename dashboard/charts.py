"""The geometry of bar charts, in percentages. Templates draw them as SVG."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple


class Span(NamedTuple):
    name: str
    value: int
    start: float
    size: float


def shares(values: Sequence[int]) -> list[float]:
    """Each as a percentage of the largest."""
    return [_percent(value, max(values)) for value in values]


def stacked(values: Mapping[str, int], whole: int) -> list[Span]:
    """The segments of a stacked bar whose full length is `whole`."""
    ends = accumulate(values.values())
    return [
        Span(name, value, _percent(end - value, whole), _percent(value, whole))
        for (name, value), end in zip(values.items(), ends, strict=True)
    ]


def _percent(part: int, whole: int) -> float:
    return round(100 * part / whole, 2) if whole else 0

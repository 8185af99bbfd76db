"""The times that a query names, and what they do to a search."""

import re
from dataclasses import dataclass, field, replace
from datetime import date, datetime, tzinfo

import numpy as np

from memory.text.periods import EARLIEST, Mention, bounds

# Its first and last moments.
Span = tuple[datetime, datetime]

MOST_SPANS = 40
# What is to come was written down before, so its date is not the date of its records.
LOOKS_AHEAD = re.compile(r"\b(will|happens|going to|must|should|needs?|due|can|planned)\b", re.I)


@dataclass(frozen=True)
class When:
    # Every period that the query may mean, and the days around them that it might.
    spans: list[Span] = field(default_factory=list)
    near: list[Span] = field(default_factory=list)
    # Set if it asks only what there is from these periods: each one's readings, likeliest first.
    only: list[list[Span]] = field(default_factory=list)
    # The whole query is one date, so a text that spells that date out is wanted too.
    is_bare_date: bool = False


def read_when(
    text: str, mentions: list[Mention], today: date, zone: tzinfo, *, has_subject: bool
) -> When:
    if not mentions:
        return When()
    looks_ahead = LOOKS_AHEAD.search(text) or any(
        mention.readings[0].first > today for mention in mentions
    )
    if looks_ahead:
        mentions = [mention for mention in mentions if mention.readings[0].first > EARLIEST]
    if has_subject or looks_ahead:
        mentions = [mention for mention in mentions if not mention.is_vague]
    readings = [[bounds(period, zone) for period in mention.readings] for mention in mentions]
    when = When(
        spans=[span for spans in readings for span in spans][:MOST_SPANS],
        near=[bounds(period, zone) for mention in mentions for period in mention.near][:MOST_SPANS],
    )
    if has_subject or looks_ahead:
        return when
    if mentions[0].is_bare and text[mentions[0].start : mentions[0].end] == text.rstrip("?."):
        return replace(when, near=[], is_bare_date=True)
    return replace(when, only=readings)


def within(seconds: np.ndarray, spans: list[Span]) -> np.ndarray:
    """Which of these times, in seconds since 1970, lie in one of the spans."""
    found = np.zeros(len(seconds), dtype=bool)
    for first, last in spans:
        found |= (seconds >= first.timestamp()) & (seconds <= last.timestamp())
    return found

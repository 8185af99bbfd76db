"""The periods that a question names: its dates, and the words that make ranges of them."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import islice

from memory.text import dates
from memory.text.date_forms import (
    ANY_WORD,
    COUNT,
    THROUGH,
    UNIT_DAYS,
    Needs,
    Written,
    count_of,
    pattern,
    runs_on,
    written_at,
)
from memory.text.dates import Period

# A date without a year may be in any of this many past years.
YEARS_BACK = 8
MOST_MENTIONS = 8
# Where "before March" begins.
EARLIEST = date(1900, 1, 1)
DAY = timedelta(1)

# The first words of a date. Most words are none of them, so a text is read quickly.
_STARTS = pattern(
    r"(?<![\w#$€£@/.=+-])(?<!\w:)(?=\d|[qh][1-4]|an? |the(?:se)? |this |last|past|prev|prior|curr"
    r"|so far|earl|mid|late|begin|start|end |first|second|third|fourth|final|recently|yester"
    r"|to(?:day|night)|week|month|quarter|year|spring|summer|autumn|fall|winter|few|several|couple"
    r"|eleven|twe|thirty|fifteen|ninety|"
    + rf"{ANY_WORD} (?:de )?(?:19|20)\d\d|"
    + "|".join([*dates.NUMBERS, dates.WEEKDAY, *(name[:3] for name in dates.MONTH_NAMES)])
    + ")"
)
_LEAD = pattern(
    r"\b(?:(?P<thing>(?:version|v|release|build|port|ticket|issue|pr|id|tag|line|step|listen"
    r"|upgrade|bump|value|size|limit|timeout|range|error|code|room)(?:s|e?d|ing)?:? )?"
    rf"(?:(?:(?:in|on|during) )?(?:the |last )?(?:{COUNT} )?"
    rf"(?P<unit>weekend|{'|'.join(UNIT_DAYS)}|{dates.WEEKDAY})s? (?P<side>before|after) "
    r"|(?P<word>between|from|(?:ever )?since|starting(?: from| in| on)?|(?:on or )?after"
    r"|(?:on or )?before|prior to|(?:up )?(?:until|till)|up to(?: and including)?"
    r"|through|(?:back )?in|on|during|throughout|over|for|within|of|around) )?)$"
)
_LEAD_REACH = 60
_OPENS = ("since", "after", "starting")
_CLOSES = ("before", "prior", "until", "till", "to", "through")
_TIME_WORDS = {*_OPENS, "before", "prior", "until", "till", "between", "in", "during", "throughout"}
_JOIN = pattern(
    rf"{THROUGH}|,? (?:and |but )?(?P<before>before )|(?P<both>,? (?:and|or) |, (?=[a-z]))"
)
_NOW = pattern(r"(?: (?:to|until|till|and) now| onwards?| on(?=$|[?.,!]))\b")
_SIDE = pattern(" (?:before|after) ")
_POSSESSIVE = pattern(r"['’]s\b")


@dataclass(frozen=True)
class Mention:
    """One period of a text. Its words include the "between" or "since" before it."""

    start: int
    end: int
    # The likeliest first. A date with no year is the latest that has begun, or else one before it.
    readings: list[Period]
    # Other days that the writer may have had in mind, such as the rest of March for "early March".
    near: list[Period]
    # "Recently", whose last reading is all of the past.
    is_vague: bool
    # One date of the calendar with no word before it, as a title or a file name might have it.
    is_bare: bool


def mentions_in(text: str, today: date) -> list[Mention]:
    """The text's words must be one space apart."""
    return list(islice(_mentions(text, today), MOST_MENTIONS))


def without(mentions: list[Mention], text: str) -> str:
    for mention in reversed(mentions):
        text = f"{text[: mention.start]} {text[mention.end :]}"
    return text


def period_in(question: str, today: date) -> tuple[Period | None, str]:
    """The first period named, up to today, and the question without those words."""
    text = " ".join(question.split())
    mention = next(_mentions(text, today), None)
    if mention is None:
        return None, question
    period = mention.readings[0]
    last = max(min(period.last, today), period.first)
    return replace(period, last=last), without([mention], text)


def next_named(text: str, today: date) -> Period | None:
    """The first date of the calendar in the text that is not over, such as "in March"."""
    text = " ".join(text.split())
    for _, _, written in _dates(text, today):
        coming = [one for one in _each_year(written, today.year + 1) if one.last >= today]
        if coming and (not written.is_relative or coming[-1].first > today):
            return coming[-1]
    return None


def bounds(period: Period, zone: tzinfo) -> tuple[datetime, datetime]:
    """Its first and last moments."""
    if period.hours and period.last == (now := datetime.now(zone)).date():
        return now.astimezone(UTC) - timedelta(hours=period.hours), day_bounds(period.last, zone)[1]
    return day_bounds(period.first, zone)[0], day_bounds(period.last, zone)[1]


def day_bounds(day: date, zone: tzinfo) -> tuple[datetime, datetime]:
    """In UTC. The day ends where the next begins, since its last hour may come twice."""
    first, after = (
        datetime.combine(one, time.min, zone).astimezone(UTC) for one in (day, day + DAY)
    )
    return first, after - timedelta(microseconds=1)


def _dates(text: str, today: date) -> Iterator[tuple[int, re.Match[str] | None, Written]]:
    """Each date or range, with its start and the words that lead up to it."""
    if not 1900 < today.year < 9000:
        return
    done, listed = 0, None
    for start in (match.start() for match in _STARTS.finditer(text)):
        written = written_at(text, start, today) if start >= done else None
        if written is None:
            continue
        lead = _LEAD.search(text, max(done, start - _LEAD_REACH), start)
        join = _JOIN.match(text, written.end)
        other = written_at(text, join.end(), today) if join else None
        if join and join["before"] and set(_words(lead)).isdisjoint((*_OPENS, "from")):
            other = None
        if written.is_relative and not other and _counts_from_a_date(text, written.end, today):
            continue
        if not (start == listed or _is_a_date(text, start, written, lead, other)):
            continue
        listed = None
        if join and other and join["both"] and "between" not in _words(lead):
            listed = join.end() if not other.repeats or other.needs else None
            if written.repeats and not other.repeats and not other.is_relative:
                written = _in_the_year(written, other.at(0).first.year)
        elif join and other:
            written = _range(written, other, lead, ends_before=bool(join["before"]))
        if not runs_on(text, written.end, today):
            done = written.end
            yield start, lead, written


def _counts_from_a_date(text: str, end: int, today: date) -> bool:
    """As "last weekend" does in "last weekend before 10 April"."""
    side = _SIDE.match(text, end)
    return side is not None and written_at(text, side.end(), today) is not None


def _words(lead: re.Match[str] | None) -> list[str]:
    return (lead["word"] or lead["side"] or "").lower().split() if lead else []


def _is_a_date(
    text: str, start: int, written: Written, lead: re.Match[str] | None, other: Written | None
) -> bool:
    words, said = _words(lead), text[start : written.end]
    is_in_digits = not any(map(str.isalpha, said))
    if is_in_digits and lead and lead["thing"] and (written.needs or not words):
        # "Version 10.11.2024" and "ports between 2000 and 2010", but "released in 2024".
        is_an_event = words and words[-1] in ("in", "during", "since", "before", "after")
        return bool(is_an_event) or (not written.needs and "." not in said)
    if said.isdigit():
        return bool(words) and words[-1] not in ("on", "over", "within", "around", "to")
    # "Jan-Mar 2026" and "March and April 2025".
    if written.needs == Needs.NOTHING or (other and not other.needs and not other.is_relative):
        return not is_in_digits or bool(words) or not written.needs
    if written.needs == Needs.PREPOSITION:
        return bool(words)
    is_day = is_in_digits and words in (["on"], ["from"])
    return is_day or not _TIME_WORDS.isdisjoint(words) or (other is not None and words == ["from"])


def _in_the_year(written: Written, year: int) -> Written:
    return replace(written, at=lambda _: written.at(year), repeats=False, near=None)


def _range(
    first: Written, last: Written, lead: re.Match[str] | None, *, ends_before: bool
) -> Written:
    """An end that names no year takes it from the other, so a range may span New Year."""

    def at(year: int) -> Period:
        if last.repeats and not first.repeats and not first.is_relative:
            opening = first.at(year)
            closing = last.at(opening.first.year)
            if closing.last < opening.first:
                closing = last.at(opening.first.year + 1)
        else:
            closing = last.at(year)
            opening = first.at(closing.last.year)
            if opening.first > closing.last and first.repeats:
                opening = first.at(closing.last.year - 1)
            elif opening.first > closing.last and first.is_relative and first.needs:
                # "From Monday to Friday", said in midweek.
                opening = Period(opening.first - 7 * DAY, opening.last - 7 * DAY)
        opening, closing = sorted((opening, closing), key=lambda period: period.first)
        begins = opening.last + DAY if _words(lead) == ["after"] else opening.first
        ends = closing.first - DAY if ends_before else max(closing.last, opening.first)
        return Period(begins, max(begins, ends))

    repeats = last.repeats and (first.repeats or first.is_relative)
    is_relative = first.is_relative or last.is_relative
    return Written(last.end, at, repeats=repeats, is_relative=is_relative, is_range=True)


def _each_year(written: Written, latest: int) -> list[Period]:
    """The latest first."""
    found = []
    for year in range(latest, latest - YEARS_BACK - 1, -1) if written.repeats else [latest]:
        with suppress(ValueError, OverflowError):
            found.append(written.at(year))
    return found


def _mentions(text: str, today: date) -> Iterator[Mention]:
    for start, lead, written in _dates(text, today):
        named = _each_year(written, today.year)
        begun = [period for period in named if period.first <= today] or named
        if not begun:
            continue
        near = named[: len(named) - len(begun)]
        if written.near:
            near += _each_year(replace(written, at=written.near), today.year)
        tail = _NOW.match(text, written.end)
        try:
            if lead and lead["side"]:
                begun, near = list(map(_beside(lead), begun)), begun
            elif not written.is_range and (opened := _opened(begun[0], lead, tail, today)):
                begun, near = [opened], []
        except OverflowError:
            continue
        is_bare = not (_words(lead) or tail or written.is_relative or written.is_range)
        if lead and _words(lead):
            start = lead.end("thing") if lead["thing"] else lead.start()
        tail = tail or _POSSESSIVE.match(text, written.end)
        if written.is_vague:
            begun.append(Period(EARLIEST, today))
        end = tail.end() if tail else written.end
        yield Mention(start, end, begun, near, written.is_vague, is_bare)


def _opened(
    period: Period, lead: re.Match[str] | None, to_now: re.Match[str] | None, today: date
) -> Period | None:
    """As in "since March" and "before 2025"."""
    words = _words(lead)
    if words == ["after"]:
        return Period(period.last + DAY, max(today, period.last + DAY))
    if to_now or not set(words).isdisjoint(_OPENS):
        return Period(period.first, max(today, period.first))
    if words in (["before"], ["prior", "to"]):
        return Period(min(EARLIEST, period.first - DAY), period.first - DAY)
    if not set(words).isdisjoint(_CLOSES):
        return Period(min(EARLIEST, period.first), period.last)
    return None


def _beside(lead: re.Match[str]) -> Callable[[Period], Period]:
    """As in "the week before 16 November"."""
    unit = lead["unit"].lower()
    length = timedelta(count_of(lead["count"]) * UNIT_DAYS.get(unit, 7))
    weekdays = [5, 6] if unit == "weekend" else [n for n in range(7) if dates.WEEKDAYS[n] == unit]

    def beside(period: Period) -> Period:
        first = period.first - length if lead["side"].lower() == "before" else period.last + DAY
        if not weekdays:
            return Period(first, max(first, first + length - DAY))
        first += timedelta((weekdays[0] - first.weekday()) % 7)
        return Period(first, first + timedelta(len(weekdays) - 1))

    return beside

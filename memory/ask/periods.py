"""The one period that a question means. A search takes every period that it might mean."""

import re
from datetime import date, datetime, time, timedelta, tzinfo

from memory.text import dates
from memory.text.dates import Period

RECENT_DAYS = 14
COUNTS = {name: number for number, name in enumerate(dates.NUMBERS, start=1)}
COUNTS |= {"few": 4, "several": 5, "couple": 2, "couple of": 2, "twelve": 12, "thirty": 30}
UNIT_DAYS = dates.UNIT_DAYS | {"hour": 1 / 24, "fortnight": 14, "quarter": 91}

_MONTH = rf"(?:{dates.FULL_MONTH}|sept|{'|'.join(name[:3] for name in dates.MONTH_NAMES)})\b"
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th)?", r"(?:19|20)\d\d"
_COUNT = rf"\d{{1,3}}|{'|'.join(sorted(COUNTS, key=len, reverse=True))}"
_UNIT = "|".join(UNIT_DAYS)
# These are a time wherever they stand.
_PLAIN = (
    rf"(?:the (?:last|past|previous)|past) (?:(?:{_COUNT}) )?(?:{_UNIT})s?"
    rf"|last (?:{_COUNT}) (?:{_UNIT})s?|(?:{dates.COUNT}) (?:{dates.UNIT})s? ago"
    r"|(?:this|last) (?:weekend|week|month|quarter|year)|the day before yesterday|yesterday|today"
    rf"|last night|this morning|recently|lately|(?:this|last) (?:{dates.WEEKDAY}|{_MONTH})"
    rf"|{_YEAR}-\d\d-\d\d|(?:the )?{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?"
    rf"|{_MONTH},? {_YEAR}|{_MONTH} {_DAY}\b(?:,? {_YEAR})?"
)
# These are one only after a preposition, since "may" and "2048" are other things too.
_ANY = rf"{_PLAIN}|{_MONTH}|{dates.WEEKDAY}|q[1-4](?: {_YEAR})?|{_YEAR}"
TIME_PHRASE = re.compile(
    rf"\b(?:(?:between|from) (?P<first>{_ANY}) (?:and|to|until) (?P<last>{_ANY})"
    rf"|since (?P<since>{_ANY})"
    rf"|(?:in|on|during|over|for|from|within) (?P<within>{_ANY})|(?P<plain>{_PLAIN}))\b(?:['’]s)?",
    re.IGNORECASE | re.ASCII,
)
ROLLING = re.compile(rf"(?:the \w+|past|last(?= \w+ )) (?:({_COUNT}) )?({_UNIT})s?")


def period_in(question: str, today: date) -> tuple[Period | None, str]:
    """The first period named, up to today, and the question without those words."""
    match = TIME_PHRASE.search(question)
    if match is None:
        return None, question
    last = _resolve(match["last"] or match["since"] or match["within"] or match["plain"], today)
    first = _resolve(match["first"], last.last) if last and match["first"] else last
    if not (first and last):
        return None, question
    end = today if match["since"] else min(last.last, today)
    rest = f"{question[: match.start()]} {question[match.end() :]}"
    return Period(first.first, max(end, first.first)), rest


def last_days(count: int, today: date) -> Period:
    """Today, and this many whole days before it."""
    return Period(today - timedelta(count), today)


def bounds(period: Period, zone: tzinfo) -> tuple[datetime, datetime]:
    """Its first and last moments."""
    return (
        datetime.combine(period.first, time.min, zone),
        datetime.combine(period.last, time.max, zone),
    )


def _resolve(phrase: str, today: date) -> Period | None:
    phrase = phrase.lower()
    if phrase in ("recently", "lately"):
        return last_days(RECENT_DAYS, today)
    if rolling := ROLLING.fullmatch(phrase):
        count = COUNTS.get(rolling[1]) or int(rolling[1] or 1)
        return last_days(round(count * UNIT_DAYS[rolling[2]]), today)
    if phrase.endswith(" ago") and "week" in phrase:
        day = dates.annotate_dates(phrase, today, ahead=False)[1][0].first
        monday = day - timedelta(day.weekday())
        return Period(monday, monday + timedelta(6))
    if re.fullmatch(rf"last {_MONTH}", phrase):
        return _resolve(phrase[5:], today.replace(day=1) - timedelta(1))
    if phrase[0] == "q":
        month = 3 * int(phrase[1]) - 2
        first = date(int(phrase[2:] or today.year - (month > today.month)), month, 1)
        return Period(first, (first + timedelta(93)).replace(day=1) - timedelta(1))
    if phrase in dates.WEEKDAYS or dates.STATED_RELATIVE.fullmatch(phrase):
        said = f"on {phrase}" if phrase in dates.WEEKDAYS else phrase
        return dates.annotate_dates(said, today, ahead=False)[1][0]
    # A month or a day with no year is the latest one that has begun.
    month_names = {name[:3]: name for name in dates.MONTH_NAMES}
    phrase = month_names.get(phrase[:3], phrase) if phrase.isalpha() else phrase
    found = dates.periods_in(phrase, today) or dates.periods_in(f"in {phrase}", today)
    begun = [period for period in found if period.first <= today]
    return max(begun or found, key=lambda period: period.first, default=None)

"""Dates in English text: their words, the calendar, and what a speaker meant by "yesterday".

`annotate_dates` writes out the relative dates of a statement. `periods` reads those of a question.
"""

import calendar
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta

MONTH_NAMES = [
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
]
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
STEPS = {"last": -1, "this": 0, "next": 1}
NAMED_DAYS = {
    "the day before yesterday": -2,
    **dict.fromkeys(("yesterday", "last night"), -1),
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
    "end of day": 0,
    "the day after tomorrow": 2,
    **dict.fromkeys(("tomorrow", "tmrw"), 1),
}

FULL_MONTH = "|".join(MONTH_NAMES)
WEEKDAY = "|".join(WEEKDAYS)
MONTH = rf"(?P<month>{FULL_MONTH}|sept|{'|'.join(name[:3] for name in MONTH_NAMES)})\.?"
DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
YEAR = r"(?P<year>(?:19|20)\d\d)"
UNIT = "|".join(UNIT_DAYS)
COUNT = rf"\d{{1,3}}|an?|a couple of|{'|'.join(NUMBERS)}"

STATED_DATES = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"\b{YEAR}-(?P<month>[01]\d)-(?P<day>[0-3]\d)\b",
        rf"\b{DAY} (?:of )?{MONTH}(?:,? {YEAR})?\b",
        rf"\b{MONTH} {DAY}\b(?:,? {YEAR}\b)?",
    )
]
STATED_RELATIVE = re.compile(
    rf"\b(?:(?P<named>{'|'.join(NAMED_DAYS)})"
    rf"|(?P<ago>{COUNT}) (?P<ago_unit>{UNIT})s? ago"
    rf"|(?<=\bin )(?P<ahead>{COUNT}) (?P<ahead_unit>{UNIT})s?"
    r"|(?P<step>last|this|next) (?P<unit>weekend|week|month|quarter|year)"
    r"|end of (?:the )?(?P<ending>week|month|quarter|year)"
    rf"|(?P<lead>last|this|next|on|by|before|until|due|for) (?P<weekday>{WEEKDAY})"
    r"|(?:by|on|before|until|due) the (?P<ordinal>[0-3]?\d)(?:st|nd|rd|th)"
    # Not "on the 3rd floor".
    r"(?=\s*$|[.,;!?)]| (?:and|at|or|so|to|for|because)\b)"
    r")\b(?!['’]s)",
    re.IGNORECASE | re.ASCII,
)
CAPITALISED_WORD = re.compile(r" (?!I\b)[A-Z][a-z]+ [A-Z]")
RECURS = re.compile(r"\b(?:every|each|always|never|usually)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Period:
    """Both days are included."""

    first: date
    last: date
    label: str = field(default="", compare=False)
    # Set for "the last 3 hours", which is a part of its days.
    hours: int = 0


def annotate_dates(text: str, today: date, *, ahead: bool) -> tuple[str, list[Period]]:
    """The text with a calendar date after each relative one, and all the periods that it names.

    `ahead` says whether "on Friday" is the next Friday or the last.
    """
    found: list[Period] = []
    recurs = RECURS.search(text)

    def annotate(match: re.Match[str]) -> str:
        is_end = match[0].lower().startswith("until")
        is_habit = (match["weekday"] or match["ordinal"]) and recurs and not is_end
        is_duration = match["ahead"] and not ahead
        if is_habit or is_duration or _is_in_a_name(match):
            return match[0]
        if (period := _relative_period(match, today, ahead)) is None:
            return match[0]
        found.append(period)
        return f"{match[0]} ({period.label})"

    if not 1900 < today.year < 8000:
        return text, []
    annotated = STATED_RELATIVE.sub(annotate, text)
    for match in (match for pattern in STATED_DATES for match in pattern.finditer(text)):
        with suppress(ValueError):
            year = int(match["year"] or today.year)
            day = date(year, month_number(match["month"]), int(match["day"]))
            if not match["year"] and day != today and (day > today) != ahead:
                day = day.replace(year=day.year + (1 if ahead else -1))
            found.append(one_day(day))
    return annotated, found


def has_relative_date(text: str) -> bool:
    return any(not _is_in_a_name(match) for match in STATED_RELATIVE.finditer(text))


def _is_in_a_name(match: re.Match[str]) -> bool:
    """As in "USA Today": a capital in mid-sentence, or a capital on the word after it too."""
    if match["weekday"] or not match[0][0].isupper():
        return False
    before = match.string[max(match.start() - 2, 0) : match.start()]
    is_mid_sentence = before[:1].isalnum() or before.endswith(("'", '"', "“"))
    return is_mid_sentence or CAPITALISED_WORD.match(match.string, match.end()) is not None


def month_number(month: str) -> int:
    """Of its digits, its name or the name's abbreviation."""
    if month.isdigit():
        return int(month)
    return [name[:3] for name in MONTH_NAMES].index(month.lower()[:3]) + 1


def _relative_period(match: re.Match[str], today: date, ahead: bool) -> Period | None:
    part = {name: value.lower() for name, value in match.groupdict().items() if value}
    if "named" in part:
        return _counted(today, NAMED_DAYS[part["named"]], "day")
    if "ago" in part:
        return _counted(today, -_count(part["ago"]), part["ago_unit"])
    if "ahead" in part:
        return _counted(today, _count(part["ahead"]), part["ahead_unit"])
    if "step" in part:
        return calendar_period(today, STEPS[part["step"]], part["unit"])
    if "ending" in part:
        return one_day(calendar_period(today, 0, part["ending"]).last)
    if "ordinal" in part:
        day = int(part["ordinal"])
        month = calendar_period(
            today, int(day < today.day) if ahead else -int(day > today.day), "month"
        )
        return one_day(month.first.replace(day=day)) if 1 <= day <= month.last.day else None
    forward = (WEEKDAYS.index(part["weekday"]) - today.weekday()) % 7
    if part["lead"] == "last" or (part["lead"] in ("on", "this", "for") and not ahead):
        return one_day(today - timedelta(-forward % 7 or (7 if part["lead"] == "last" else 0)))
    return one_day(today + timedelta(forward or (7 if part["lead"] in ("next", "on") else 0)))


def _count(words: str) -> int:
    if words in NUMBERS:
        return NUMBERS.index(words) + 1
    return int(words) if words.isdigit() else 2 if "couple" in words else 1


def one_day(day: date) -> Period:
    return Period(day, day, day.isoformat())


def _counted(today: date, count: int, unit: str) -> Period:
    if unit in ("day", "week"):
        return one_day(today + timedelta(count * UNIT_DAYS[unit]))
    return calendar_period(today, count, unit)


def calendar_period(today: date, step: int, unit: str) -> Period:
    """The week, weekend, month, quarter or year that is `step` of them after today's."""
    if unit in ("week", "weekend"):
        monday = today + timedelta(7 * step - today.weekday())
        first = monday + timedelta(5 if unit == "weekend" else 0)
        return Period(first, monday + timedelta(6), f"{unit} of {first.isoformat()}")
    length = {"month": 1, "quarter": 3, "year": 12}[unit]
    months = ((today.year * 12 + today.month - 1) // length + step) * length
    year, month = months // 12, months % 12 + 1
    last_month = month + length - 1
    last = date(year, last_month, calendar.monthrange(year, last_month)[1])
    labels = {"month": f"{year}-{month:02}", "quarter": f"{year} Q{last_month // 3}"}
    return Period(date(year, month, 1), last, labels.get(unit, str(year)))

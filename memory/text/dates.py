"""Dates in English text.

`periods_in` finds every period that a query may mean, so it is generous. `annotate_dates` finds
the one day or period that a speaker meant by "yesterday" or "by Friday", and writes it out.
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
# In a query, a date without a year may be in any of this many past years.
YEARS_BACK = 8
MOST_PERIODS = 40

FULL_MONTH = "|".join(MONTH_NAMES)
WEEKDAY = "|".join(WEEKDAYS)
MONTH = rf"(?P<month>{FULL_MONTH}|sept|{'|'.join(name[:3] for name in MONTH_NAMES)})\.?"
DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
YEAR = r"(?P<year>(?:19|20)\d\d)"
UNIT = "|".join(UNIT_DAYS)
COUNT = rf"\d{{1,3}}|an?|a couple of|{'|'.join(NUMBERS)}"

# Longest first: each match is taken out of the text before the next pattern is tried.
QUERY_DATES = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"\b{YEAR}[-/](?P<month>[01]?\d)[-/](?P<day>[0-3]?\d)(?!\d)",
        rf"(?:{YEAR}年)?(?P<month>[01]?\d)月(?:(?P<day>[0-3]?\d)[日号])?",
        rf"\b{DAY} (?:of )?{MONTH}(?:,? ?{YEAR})?\b",
        rf"\b{MONTH} {DAY}\b(?:,? ?{YEAR}\b)?",
        rf"\b{MONTH},? (?:of )?{YEAR}\b",
        rf"\b(?:in|during|of|last|this|early|late|mid)[ -](?P<month>{FULL_MONTH})\b",
        rf"\b(?:in|during|of|early|late|mid|spring|summer|autumn|fall|winter)[ -]{YEAR}\b",
    )
]
QUERY_AGO = re.compile(rf"\b(\d{{1,3}}|an?|one|two|three|four) ({UNIT})s? ago\b", re.ASCII)
QUERY_RELATIVE = re.compile(r"\b(today|yesterday|(this|last) (morning|night|week|month|year))\b")
QUERY_WEEKDAY = re.compile(rf"\b(?:on|last|this) ({WEEKDAY})\b")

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


def periods_in(query: str, today: date) -> list[Period]:
    text = " ".join(query.casefold().split())
    found = []
    for pattern in QUERY_DATES:
        for match in pattern.finditer(text):
            named = match.groupdict().get("year")
            for year in [int(named)] if named else range(today.year - YEARS_BACK, today.year + 1):
                with suppress(ValueError):
                    found.append(_calendar_period(match, year))
        text = pattern.sub(" ", text)
    if not found and 1900 < today.year < 9000:
        found = _recent_periods(text, today)
    return found[:MOST_PERIODS]


def without_dates(query: str) -> str:
    text = " ".join(query.casefold().split())
    for pattern in (*QUERY_DATES, QUERY_AGO, QUERY_WEEKDAY, QUERY_RELATIVE):
        text = pattern.sub(" ", text)
    return text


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
            day = _calendar_period(match, int(match["year"] or today.year)).first
            if not match["year"] and day != today and (day > today) != ahead:
                day = day.replace(year=day.year + (1 if ahead else -1))
            found.append(_day(day))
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


def _calendar_period(match: re.Match[str], year: int) -> Period:
    """The day, month or year that was matched. Raises ValueError if there is no such date."""
    month, day = match.groupdict().get("month"), match.groupdict().get("day")
    if month is None:
        return _period(date(year, 1, 1), 0, "year")
    names = [name[:3] for name in MONTH_NAMES]
    number = int(month) if month.isdigit() else names.index(month.lower()[:3]) + 1
    first = date(year, number, int(day or 1))
    return _day(first) if day else _period(first, 0, "month")


def _recent_periods(text: str, today: date) -> list[Period]:
    def days_back(first: int, last: int) -> Period:
        return Period(today - timedelta(first), today - timedelta(max(last, 0)))

    phrases = {
        "today|this morning": days_back(0, 0),
        "yesterday|last night": days_back(1, 1),
        "this week": days_back(today.weekday(), 0),
        "last week": _period(today, -1, "week"),
        "this month": _period(today, 0, "month"),
        "last month": _period(today, -1, "month"),
        "last year": _period(today, -1, "year"),
    }
    found = [period for words, period in phrases.items() if re.search(rf"\b({words})\b", text)]
    for count, unit in QUERY_AGO.findall(text):
        days, margin = _count(count) * UNIT_DAYS[unit], UNIT_DAYS[unit] // 2
        found.append(days_back(days + margin, days - margin))
    for name in QUERY_WEEKDAY.findall(text):
        days = (today.weekday() - WEEKDAYS.index(name)) % 7 or 7
        found.append(days_back(days, days))
    return found


def _relative_period(match: re.Match[str], today: date, ahead: bool) -> Period | None:
    part = {name: value.lower() for name, value in match.groupdict().items() if value}
    if "named" in part:
        return _counted(today, NAMED_DAYS[part["named"]], "day")
    if "ago" in part:
        return _counted(today, -_count(part["ago"]), part["ago_unit"])
    if "ahead" in part:
        return _counted(today, _count(part["ahead"]), part["ahead_unit"])
    if "step" in part:
        return _period(today, STEPS[part["step"]], part["unit"])
    if "ending" in part:
        return _day(_period(today, 0, part["ending"]).last)
    if "ordinal" in part:
        day = int(part["ordinal"])
        month = _period(today, int(day < today.day) if ahead else -int(day > today.day), "month")
        return _day(month.first.replace(day=day)) if 1 <= day <= month.last.day else None
    forward = (WEEKDAYS.index(part["weekday"]) - today.weekday()) % 7
    if part["lead"] == "last" or (part["lead"] in ("on", "this", "for") and not ahead):
        return _day(today - timedelta(-forward % 7 or (7 if part["lead"] == "last" else 0)))
    return _day(today + timedelta(forward or (7 if part["lead"] in ("next", "on") else 0)))


def _count(words: str) -> int:
    if words in NUMBERS:
        return NUMBERS.index(words) + 1
    return int(words) if words.isdigit() else 2 if "couple" in words else 1


def _day(day: date) -> Period:
    return Period(day, day, day.isoformat())


def _counted(today: date, count: int, unit: str) -> Period:
    if unit in ("day", "week"):
        return _day(today + timedelta(count * UNIT_DAYS[unit]))
    return _period(today, count, unit)


def _period(today: date, step: int, unit: str) -> Period:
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

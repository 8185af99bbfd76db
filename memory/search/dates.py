"""Find the days, months and years that a query names. Days are UTC days."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

MONTH_NAMES = [
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
]
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
# A date without a year may be in any of this many past years.
YEARS_BACK = 8
MOST_PERIODS = 40

FULL_MONTH = "|".join(MONTH_NAMES)
MONTH = rf"(?P<month>{FULL_MONTH}|sept|{'|'.join(name[:3] for name in MONTH_NAMES)})\.?"
DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
YEAR = r"(?P<year>(?:19|20)\d\d)"
# Longest first: each match is taken out of the text before the next pattern is tried.
CALENDAR_PATTERNS = [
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
AGO = re.compile(r"\b(\d{1,3}|an?|one|two|three|four) (day|week|month|year)s? ago\b", re.ASCII)
COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4}
RELATIVE = re.compile(r"\b(today|yesterday|(this|last) (morning|night|week|month|year))\b")
NAMED_WEEKDAY = re.compile(rf"\b(?:on|last|this) ({'|'.join(WEEKDAYS)})\b")


@dataclass(frozen=True)
class Period:
    first: date
    last: date


def periods_in(text: str, today: date) -> list[Period]:
    text = " ".join(text.casefold().split())
    found = []
    for pattern in CALENDAR_PATTERNS:
        for match in pattern.finditer(text):
            found += _calendar_periods(match.groupdict(), today)
        text = pattern.sub(" ", text)
    if not found and 1900 < today.year < 9000:
        found = _relative_periods(text, today)
    return found[:MOST_PERIODS]


def without_dates(text: str) -> str:
    text = " ".join(text.casefold().split())
    for pattern in (*CALENDAR_PATTERNS, AGO, NAMED_WEEKDAY, RELATIVE):
        text = pattern.sub(" ", text)
    return text


def _calendar_periods(parts: dict[str, str | None], today: date) -> list[Period]:
    named_year, month, day = parts.get("year"), parts.get("month"), parts.get("day")
    years = [int(named_year)] if named_year else range(today.year - YEARS_BACK, today.year + 1)
    found = []
    for year in years:
        try:
            if month is None:
                found.append(Period(date(year, 1, 1), date(year, 12, 31)))
            elif day is None:
                found.append(_month_of(date(year, _month_number(month), 1)))
            else:
                named = date(year, _month_number(month), int(day))
                found.append(Period(named, named))
        except (ValueError, OverflowError):
            continue
    return found


def _relative_periods(text: str, today: date) -> list[Period]:
    def days_back(first: int, last: int) -> Period:
        return Period(today - timedelta(first), today - timedelta(max(last, 0)))

    weekday = today.weekday()
    phrases = {
        "today|this morning": days_back(0, 0),
        "yesterday|last night": days_back(1, 1),
        "this week": days_back(weekday, 0),
        "last week": days_back(weekday + 7, weekday + 1),
        "this month": _month_of(today),
        "last month": _month_of(today - timedelta(today.day)),
        "last year": Period(date(today.year - 1, 1, 1), date(today.year - 1, 12, 31)),
    }
    found = [period for words, period in phrases.items() if re.search(rf"\b({words})\b", text)]
    for count, unit in AGO.findall(text):
        days = (COUNTS.get(count) or int(count)) * UNIT_DAYS[unit]
        found.append(days_back(days + UNIT_DAYS[unit] // 2, days - UNIT_DAYS[unit] // 2))
    for name in NAMED_WEEKDAY.findall(text):
        days = (weekday - WEEKDAYS.index(name)) % 7 or 7
        found.append(days_back(days, days))
    return found


def _month_number(month: str) -> int:
    return (
        int(month) if month.isdigit() else [name[:3] for name in MONTH_NAMES].index(month[:3]) + 1
    )


def _month_of(day: date) -> Period:
    first = day.replace(day=1)
    return Period(first, (first + timedelta(31)).replace(day=1) - timedelta(1))

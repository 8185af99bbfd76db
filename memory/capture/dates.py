"""Pin "yesterday" and "by Friday" to the calendar, counting from when they were said."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, timedelta

from memory.search.dates import DAY, MONTH, MONTH_NAMES, WEEKDAYS, YEAR

_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNT = rf"\d{{1,3}}|an?|a couple of|{'|'.join(_NUMBERS)}"
_UNIT = "day|week|month|year"
_NAMED_DAYS = {
    "the day before yesterday": -2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "this afternoon": 0,
    "this evening": 0,
    "end of day": 0,
    "the day after tomorrow": 2,
    "tomorrow": 1,
    "tmrw": 1,
}
_STEPS = {"last": -1, "this": 0, "next": 1}
_RELATIVE = re.compile(
    rf"\b(?:(?P<named>{'|'.join(_NAMED_DAYS)})"
    rf"|(?P<ago>{_COUNT}) (?P<ago_unit>{_UNIT})s? ago"
    rf"|(?<=\bin )(?P<ahead>{_COUNT}) (?P<ahead_unit>{_UNIT})s?"
    rf"|(?P<step>last|this|next) (?P<unit>weekend|week|month|quarter|year)"
    rf"|end of (?:the )?(?P<ending>week|month|quarter|year)"
    rf"|(?P<lead>last|this|next|on|by|before|until|due|for) (?P<weekday>{'|'.join(WEEKDAYS)})"
    r"|(?:by|on|before|until|due) the (?P<ordinal>[0-3]?\d)(?:st|nd|rd|th)"
    # Not "on the 3rd floor".
    r"(?=\s*$|[.,;!?)]| (?:and|at|or|so|to|for|because)\b)"
    r")\b(?!['’]s)",
    re.IGNORECASE | re.ASCII,
)
_CALENDAR = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"\b{YEAR}-(?P<month>[01]\d)-(?P<day>[0-3]\d)\b",
        rf"\b{DAY} (?:of )?{MONTH}(?:,? {YEAR})?\b",
        rf"\b{MONTH} {DAY}\b(?:,? {YEAR}\b)?",
    )
]
_CAPITALISED_WORD = re.compile(r" (?!I\b)[A-Z][a-z]+ [A-Z]")
_RECURS = re.compile(r"\b(?:every|each|always|never|usually)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Days:
    first: date
    last: date
    label: str


def pinned(text: str, today: date, *, ahead: bool) -> tuple[str, list[Days]]:
    """The text with a date after each relative one, and all the days that it names.

    `ahead` says which way "on Friday" looks.
    """
    found: list[Days] = []
    recurs = _RECURS.search(text)

    def pin(match: re.Match[str]) -> str:
        is_end = match[0].lower().startswith("until")
        is_habit = (match["weekday"] or match["ordinal"]) and recurs and not is_end
        is_duration = match["ahead"] and not ahead
        days = (
            None
            if is_habit or is_duration or _is_in_a_name(match)
            else _relative(match, today, ahead)
        )
        if days is None:
            return match[0]
        found.append(days)
        return f"{match[0]} ({days.label})"

    if not 1900 < today.year < 8000:
        return text, []
    written = [match for pattern in _CALENDAR for match in pattern.finditer(text)]
    result = _RELATIVE.sub(pin, text)
    return result, found + [days for match in written if (days := _written(match, today, ahead))]


def names_a_day(text: str) -> bool:
    """Whether it has a relative date, such as "yesterday" or "this week"."""
    return any(not _is_in_a_name(match) for match in _RELATIVE.finditer(text))


def _is_in_a_name(match: re.Match[str]) -> bool:
    """As in "USA Today": a capital in mid-sentence, or a capital on the word after it too."""
    if match["weekday"] or not match[0][0].isupper():
        return False
    before = match.string[max(match.start() - 2, 0) : match.start()]
    is_mid_sentence = before[:1].isalnum() or before.endswith(("'", '"', "“"))
    return is_mid_sentence or _CAPITALISED_WORD.match(match.string, match.end()) is not None


def _relative(match: re.Match[str], today: date, ahead: bool) -> Days | None:
    part = {name: value.lower() for name, value in match.groupdict().items() if value}
    if "named" in part:
        return _day(today + timedelta(_NAMED_DAYS[part["named"]]))
    if "ago" in part:
        return _counted(today, -_count(part["ago"]), part["ago_unit"])
    if "ahead" in part:
        return _counted(today, _count(part["ahead"]), part["ahead_unit"])
    if "step" in part:
        return _period(today, _STEPS[part["step"]], part["unit"])
    if "ending" in part:
        return _day(_period(today, 0, part["ending"]).last)
    if "ordinal" in part:
        return _day_of_month(today, int(part["ordinal"]), ahead)
    forward = (WEEKDAYS.index(part["weekday"]) - today.weekday()) % 7
    if part["lead"] == "last" or (part["lead"] in ("on", "this", "for") and not ahead):
        back = -forward % 7
        return _day(today - timedelta(back or (7 if part["lead"] == "last" else 0)))
    return _day(today + timedelta(forward or (7 if part["lead"] in ("next", "on") else 0)))


def _count(words: str) -> int:
    if words in _NUMBERS:
        return _NUMBERS.index(words) + 1
    return int(words) if words.isdigit() else 2 if "couple" in words else 1


def _day(day: date) -> Days:
    return Days(day, day, day.isoformat())


def _counted(today: date, count: int, unit: str) -> Days:
    if unit in ("day", "week"):
        return _day(today + timedelta(count * (7 if unit == "week" else 1)))
    return _period(today, count, unit)


def _period(today: date, step: int, unit: str) -> Days:
    if unit in ("week", "weekend"):
        monday = today + timedelta(7 * step - today.weekday())
        first = monday + timedelta(5 if unit == "weekend" else 0)
        return Days(first, monday + timedelta(6), f"{unit} of {first.isoformat()}")
    length = {"month": 1, "quarter": 3, "year": 12}[unit]
    months = ((today.year * 12 + today.month - 1) // length + step) * length
    year, month = months // 12, months % 12 + 1
    last_month = month + length - 1
    last = date(year, last_month, calendar.monthrange(year, last_month)[1])
    labels = {"month": f"{year}-{month:02}", "quarter": f"{year} Q{last_month // 3}"}
    return Days(date(year, month, 1), last, labels.get(unit, str(year)))


def _day_of_month(today: date, day: int, ahead: bool) -> Days | None:
    step = int(day < today.day) if ahead else -int(day > today.day)
    month = _period(today, step, "month")
    return _day(month.first.replace(day=day)) if 1 <= day <= month.last.day else None


def _written(match: re.Match[str], today: date, ahead: bool) -> Days | None:
    name = match["month"].lower()[:3]
    month = int(name) if name.isdigit() else [each[:3] for each in MONTH_NAMES].index(name) + 1
    try:
        day = date(int(match["year"] or today.year), month, int(match["day"]))
        if not match["year"] and day != today and (day > today) != ahead:
            day = day.replace(year=day.year + (1 if ahead else -1))
    except ValueError:
        return None
    return _day(day)

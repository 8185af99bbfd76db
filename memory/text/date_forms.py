"""The ways to write one day, week, month, quarter or year in a question."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from enum import IntEnum

from memory.text import dates
from memory.text.dates import Period, calendar_period, month_number, one_day
from memory.text.month_names import foreign_month

RECENT_DAYS = 14
DAYS_IN_A_MONTH = 365 / 12
# In characters, from one end of a range to the other.
RANGE_REACH = 20
# A number outside these years is more likely a port or a size.
FIRST_YEAR, YEARS_AHEAD = 1970, 15
COUNTS = {name: number for number, name in enumerate(dates.NUMBERS, start=1)} | {
    **{"eleven": 11, "twelve": 12, "fourteen": 14, "fifteen": 15, "twenty": 20, "thirty": 30},
    **{"sixty": 60, "ninety": 90, "few": 4, "several": 5, "couple": 2, "couple of": 2},
}
UNIT_DAYS = dates.UNIT_DAYS | {"fortnight": 14, "quarter": 91}
ORDINALS = {"first": 0, "second": 1, "third": 2, "fourth": 3, "last": -1, "final": -1}
ORDINALS |= {"1st": 0, "2nd": 1, "3rd": 2, "4th": 3}
THIRDS = {"early": 0, "beginning": 0, "start": 0, "mid": 1, "middle": 1, "late": 2, "end": 2}
# Their first months, in the north.
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 0}


class Needs(IntEnum):
    """What must come before some words for them to be a date."""

    NOTHING = 0
    # "for March", "from Q3"
    PREPOSITION = 1
    # "in Jan", "since 2024.01.15", but not "from Jan"
    TIME_PREPOSITION = 2


@dataclass(frozen=True)
class Written:
    end: int
    # Its period in a year, or ValueError. Only one that `repeats` each year uses the argument.
    at: Callable[[int], Period]
    repeats: bool = False
    needs: Needs = Needs.NOTHING
    is_relative: bool = False
    is_vague: bool = False
    is_range: bool = False
    # Days around it that the writer may also have had in mind.
    near: Callable[[int], Period] | None = None


Reader = Callable[[re.Match[str], date], Written]
_FORMS: list[tuple[re.Pattern[str], Reader]] = []


def pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.ASCII)


def _either(words: dict[str, int]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


COUNT = rf"(?P<count>\d{{1,4}}|(?:an? )?(?:{_either(COUNTS)})|an?)"
UNIT = rf"(?P<unit>{_either(UNIT_DAYS)})s?"
ANY_WORD = r"(?!since|during|from|before|after|until|between|and|for|year)(?u:\b[^\W\d_]{3,12}\b)"
THROUGH = r"(?: ?(?:-|–|—|\.\.) ?| (?:to|until|till|through|thru) )"
_ANY_MONTH = rf"{dates.FULL_MONTH}|sept|{'|'.join(name[:3] for name in dates.MONTH_NAMES)}"
_MONTH = rf"(?P<month>{_ANY_MONTH})"
_DAY, _YEAR = dates.DAY, dates.YEAR
_LAST_DAY = rf"(?:{THROUGH}|(?P<both> and | ?& ?))(?:the )?(?P<last>[0-3]?\d)(?:st|nd|rd|th)?"
_OF_YEAR = (
    rf"(?:(?:\.?,? ?|-|/| of | in )(?:{_YEAR}|['’](?P<short>\d\d)|(?P<step>last|this) year))?"
)
_WEEKDAY_FIRST = rf"(?:(?:{dates.WEEKDAY}),? )?(?:the )?"
# Not the start of a longer word, number, version or file name.
_ENDS = r"(?![\w%]|[./:]\w)"
_A_DAY_BEFORE = pattern(r"(?<!\S)(?:29|3[01]) $")
_DAY_AND_MONTH = pattern(r"(?<![\d/-])(\d\d?)[-/](\d\d?)[-/]\d\d")
_MORE_OF_A_NAME = pattern(r"-\w")
_MEASURE = pattern(
    r"(?:(?: to | and |-)\d+)? ?(?:ms|[kmgt]i?b|px|rpm|rps|usd|eur|(?:milli)?seconds"
    r"|(?:bit|byte|char|character|row|line"
    r"|token|word|request|user|item|record|file|step|test|case|time|day|hour|minute|dollar|euro)s"
    r")\b"
)
# What may follow a month or a season, but not the verb "may" or the "spring" of Spring Boot.
_AFTER_A_TIME = pattern(
    r"$|[^ ]| (?:\W|\d|(?:and|or|to|through|until|till|about|in|on|at|for|with|when|of|by|from"
    r"|this|last|what|who|which|did|was|were|we|i|the|please|regarding)\b)"
)


def written_at(text: str, start: int, today: date) -> Written | None:
    """The date that begins there."""
    for form, read in _FORMS:
        if match := form.match(text, start):
            try:
                written = read(match, today)
                # A leap year, which has every day.
                written.at(2024)
            except (ValueError, OverflowError):
                continue
            return written
    return None


def runs_on(text: str, end: int, today: date) -> bool:
    """Whether what ends there is the start of a name, such as 2026-07-14-backup."""
    return bool(_MORE_OF_A_NAME.match(text, end)) and not written_at(text, end + 1, today)


def count_of(words: str | None) -> int:
    words = (words or "a").lower().removeprefix("a ")
    return int(words) if words.isdigit() else COUNTS.get(words, 1)


def last_days(count: int, today: date) -> Period:
    """Today, and this many whole days before it."""
    return Period(today - timedelta(count), today)


def _form(*texts: str, ends: str = _ENDS) -> Callable[[Reader], Reader]:
    """The forms are tried in the order in which they are defined."""

    def register(read: Reader) -> Reader:
        _FORMS.extend((pattern(f"(?:{text}){ends}"), read) for text in texts)
        return read

    return register


def _year(match: re.Match[str], today: date) -> int | None:
    part = match.groupdict()
    if part.get("step"):
        return today.year + dates.STEPS[part["step"].lower()]
    if part.get("short"):
        year = 2000 + int(part["short"])
        return year if year <= today.year + YEARS_AHEAD else year - 100
    return int(part["year"]) if part.get("year") else None


def _in_a_year(
    match: re.Match[str], today: date, at: Callable[[int], Period], needs: Needs = Needs.NOTHING
) -> Written:
    """`needs` applies only if the year is left out."""
    year = _year(match, today)
    if year is None:
        return Written(match.end(), at, repeats=True, needs=needs)
    period = at(year)
    return Written(match.end(), lambda _: period)


def _relative(match: re.Match[str], period: Period, near: Period | None = None) -> Written:
    around = (lambda _: near) if near else None
    return Written(match.end(), lambda _: period, is_relative=True, near=around)


def _months(year: int, first: int, count: int) -> Period:
    january = date(year, 1, 1)
    begins, ends = (calendar_period(january, first + each, "month") for each in (-1, count - 2))
    return Period(begins.first, ends.last)


def _follows(words: str, match: re.Match[str]) -> bool:
    return match.string[max(match.start() - len(words), 0) : match.start()].lower() == words


def _month(match: re.Match[str]) -> int:
    is_verb = match["month"] == "may" and match.end("month") == match.end()
    if is_verb and not _AFTER_A_TIME.match(match.string, match.end("month")):
        raise ValueError("It is the verb.")
    return month_number(match["month"])


@_form(
    rf"{_YEAR}(?P<mark>[-/.])(?P<month>[01]?\d)(?P=mark)(?P<day>[0-3]?\d)(?:T[\d:.]+Z?)?",
    rf"(?P<day>[0-3]?\d)(?P<mark>[-/.])(?P<month>[0-3]?\d)(?P=mark){_YEAR}",
    r"(?P<day>[0-3]?\d)(?P<mark>/)(?P<month>[0-3]?\d)/(?P<short>\d\d)",
)
def _in_digits(match: re.Match[str], today: date) -> Written:
    month, day = int(match["month"]), int(match["day"])
    is_year_first = match.start("day") > match.start()
    needs = Needs.PREPOSITION if match.groupdict().get("short") else Needs.NOTHING
    if match["mark"] == ".":
        # Versions are written like this too, but seldom with leading zeros.
        is_padded = len(match["month"] + match["day"]) == 4
        if is_year_first and not is_padded:
            raise ValueError("It is a version.")
        needs = Needs.TIME_PREPOSITION if is_year_first or not is_padded else needs
    elif not is_year_first and month != day and not _is_day_first(match):
        month, day = day, month
    return replace(
        _in_a_year(match, today, lambda year: one_day(date(year, month, day))), needs=needs
    )


def _is_day_first(match: re.Match[str]) -> bool:
    """A number over 12 tells, in this date or at the other end of its range."""
    around = match.string[max(match.start() - RANGE_REACH, 0) : match.end() + RANGE_REACH]
    for pair in [(match["day"], match["month"]), *_DAY_AND_MONTH.findall(around)]:
        if max(map(int, pair)) > 12:
            return int(pair[0]) > 12
    raise ValueError("Either number may be the month.")


@_form(
    rf"(?:{_YEAR}[年년] ?)?(?P<month>[01]?\d)[月월](?: ?(?P<day>[0-3]?\d)[日号일])?",
    ends="",
)
@_form(
    rf"{_WEEKDAY_FIRST}{_DAY}(?:{_LAST_DAY})?(?:\.? ?| of |-){_MONTH}{_OF_YEAR}",
    rf"{_WEEKDAY_FIRST}{_MONTH}\.? (?:the )?{_DAY}"
    rf"(?:{_LAST_DAY}(?! (?:{_ANY_MONTH})\b))?{_OF_YEAR}",
)
def _days_of_a_month(match: re.Match[str], today: date) -> Written:
    part, month = match.groupdict(), _month(match)
    if not part["day"]:
        return _in_a_year(match, today, lambda year: _months(year, month, 1))
    first, last = int(part["day"]), int(part.get("last") or part["day"])
    is_between = _follows("between ", match)
    if first > last or (part.get("both") and last - first > 1 and not is_between):
        raise ValueError("It is no run of days.")
    if match.end("day") == match.end() and _MEASURE.match(match.string, match.end()):
        raise ValueError("It is an amount.")
    return _in_a_year(
        match, today, lambda year: Period(date(year, month, first), date(year, month, last))
    )


@_form(rf"{_MONTH}{_OF_YEAR}(?!['’]s)")
def _whole_month(match: re.Match[str], today: date) -> Written:
    month = _month(match)
    if _A_DAY_BEFORE.search(match.string, max(match.start() - 4, 0), match.start()):
        raise ValueError("It is a day that does not exist.")
    is_a_name = match["month"].lower() in ("jan", "mar", "jun", "dec", "oct", "sep")
    needs = Needs.TIME_PREPOSITION if is_a_name else Needs.PREPOSITION
    return _in_a_year(match, today, lambda year: _months(year, month, 1), needs)


@_form(
    rf"(?:{_DAY}(?:\.|er)? (?:de )?)?(?P<month>{ANY_WORD}) (?:de )?{_YEAR}",
    rf"{_DAY}(?:\. | de | (?![a-z]))(?P<month>{ANY_WORD})",
)
def _in_another_language(match: re.Match[str], today: date) -> Written:
    month, day = foreign_month(match["month"]), match["day"]
    if month is None or (match["month"].lower() in dates.MONTH_NAMES and not day):
        raise ValueError("It is no month of another language.")
    if not day:
        return _in_a_year(match, today, lambda year: _months(year, month, 1))
    return _in_a_year(match, today, lambda year: one_day(date(year, month, int(day))))


@_form(rf"{_YEAR}-(?P<month>[01]\d)(?!-\d\d?\b)", rf"(?P<month>[01]\d)/{_YEAR}")
def _month_in_digits(match: re.Match[str], today: date) -> Written:
    period = calendar_period(date(int(match["year"]), int(match["month"]), 1), 0, "month")
    return Written(match.end(), lambda _: period, needs=Needs.PREPOSITION)


@_form(
    rf"(?P<kind>[qh])(?P<number>[1-4]){_OF_YEAR}", rf"{_YEAR}[- ]?(?P<kind>[qh])(?P<number>[1-4])"
)
def _quarter_or_half(match: re.Match[str], today: date) -> Written:
    length, number = 3 if match["kind"] in "qQ" else 6, int(match["number"])
    if length * number > 12:
        raise ValueError("A year has two halves.")
    first = length * (number - 1) + 1
    needs = Needs.PREPOSITION if length == 3 else Needs.TIME_PREPOSITION
    return _in_a_year(match, today, lambda year: _months(year, first, length), needs)


@_form(rf"(?:the )?(?P<season>{_either(SEASONS)}){_OF_YEAR}")
def _season(match: re.Match[str], today: date) -> Written:
    first = SEASONS[match["season"].lower()]
    written = _in_a_year(match, today, lambda year: _months(year, first, 3), Needs.TIME_PREPOSITION)
    year = _year(match, today)
    if not (year or _AFTER_A_TIME.match(match.string, match.end())):
        raise ValueError("It is a part of a name.")
    # In the south it is other months.
    return replace(written, near=lambda _: _months(year, 1, 12)) if year else written


@_form(
    rf"(?:the )?(?P<third>{_either(THIRDS)})(?: of | in |[- ])",
    rf"(?:the )?(?P<place>{_either(ORDINALS)}) (?:{COUNT} )?"
    r"(?P<unit>half|quarter|month|week|day)s?(?: of| in|,)? ",
    r"(?:the )?week (?:of|starting|beginning|commencing) ",
    ends="",
)
def _part_of(match: re.Match[str], today: date) -> Written:
    """As in "early March" and "the first half of 2026"."""
    part = {name: value.lower() for name, value in match.groupdict().items() if value}
    is_nested = any(form.match(match.string, match.end()) for form in _PARTS)
    whole = None if is_nested else written_at(match.string, match.end(), today)
    if whole is None:
        raise ValueError("It is a part of something else.")
    at = whole.at
    # "Last week, 6 November" is no part of that day.
    if part and (at(2024).last - at(2024).first).days < 6:
        raise ValueError("A day has no parts.")

    def cut(year: int) -> Period:
        period = at(year)
        if not part:
            return calendar_period(period.first, 0, "week")
        if "third" in part:
            return _share(period, THIRDS[part["third"]], 3)
        place = ORDINALS[part["place"]]
        if part["unit"] in ("half", "quarter"):
            return _share(period, place, 2 if part["unit"] == "half" else 4)
        return _run(period, place, count_of(part.get("count")), part["unit"])

    return replace(whole, at=cut, needs=Needs.NOTHING, near=at)


_PARTS = [form for form, read in _FORMS if read is _part_of]


def _share(period: Period, place: int, parts: int) -> Period:
    """One of its equal parts, in whole months if it divides into them."""
    if place >= parts:
        raise ValueError("It has no such part.")
    place %= parts
    days = (period.last - period.first).days + 1
    months = round(days / DAYS_IN_A_MONTH)
    if period.first.day == 1 and months and months % parts == 0:
        length = months // parts
        return _months(period.first.year, period.first.month + place * length, length)
    first, after = (period.first + timedelta(days * each // parts) for each in (place, place + 1))
    return Period(first, after - timedelta(1))


def _run(period: Period, place: int, count: int, unit: str) -> Period:
    """Its first, second or last `count` days, weeks or months."""
    if unit == "month":
        edge = period.first if place >= 0 else period.last + timedelta(1)
        run = _months(edge.year, edge.month + place * count, count)
    else:
        length = timedelta(count * UNIT_DAYS[unit])
        first = (period.first if place >= 0 else period.last + timedelta(1)) + place * length
        run = Period(first, first + length - timedelta(1))
    if not period.first <= run.first <= run.last <= period.last:
        raise ValueError("It has no such part.")
    return run


@_form(r"the (?P<place>first|second|third|fourth|1st|2nd|3rd|4th) quarter(?! of)")
def _quarter_in_words(match: re.Match[str], today: date) -> Written:
    first = 3 * ORDINALS[match["place"].lower()] + 1
    return _in_a_year(match, today, lambda year: _months(year, first, 3))


@_form(rf"(?:the year )?{_YEAR}(?:[年년]|(?![\w%]|[./:,]\w))", ends="")
def _whole_year(match: re.Match[str], today: date) -> Written:
    year = int(match["year"])
    if not FIRST_YEAR <= year <= today.year + YEARS_AHEAD:
        raise ValueError("It is another number.")
    if _MEASURE.match(match.string, match.end()):
        raise ValueError("It is an amount.")
    needs = Needs.PREPOSITION if match[0].isdigit() else Needs.NOTHING
    return Written(match.end(), lambda _: _months(year, 1, 12), needs=needs)


@_form(rf"(?:(?:the |this )?past|the last|last|(?:the )?previous) (?:{COUNT} ?)?(?:hours?|hrs?|h)")
def _last_hours(match: re.Match[str], today: date) -> Written:
    hours = count_of(match["count"])
    return _relative(match, replace(last_days(-(-hours // 24), today), hours=hours))


@_form(
    r"(?:(?:so far|earlier) )?(?P<step>this|last|(?:the )?(?:current|previous|prior)) "
    r"(?P<unit>weekend|week|month|quarter|year)(?: so far)?",
    r"(?P<step>the) (?P<unit>weekend)",
    r"(?P<unit>week|month|quarter|year)[- ]to[- ]date(?P<step>)",
)
def _this_or_last(match: re.Match[str], today: date) -> Written:
    step, unit = match["step"].lower(), match["unit"].lower()
    is_before = step.endswith(("last", "previous", "prior"))
    period = calendar_period(today, -is_before, unit)
    if period.first > today and step == "the":
        period = calendar_period(today, -1, unit)
    written = _relative(match, period)
    return replace(written, needs=Needs.PREPOSITION) if step == "the" else written


@_form(r"the (?P<unit>week|month|quarter|year)(?: (?P<before>before last))?")
def _the_unit(match: re.Match[str], today: date) -> Written:
    if not match["before"] and not _follows(" of ", match):
        raise ValueError('It is a date only as in "the start of the month".')
    written = _relative(
        match, calendar_period(today, -2 if match["before"] else 0, match["unit"].lower())
    )
    return written if match["before"] else replace(written, needs=Needs.TIME_PREPOSITION)


@_form(
    rf"(?:(?:the |this |these )?(?:past|last)|(?:the )?previous) (?:{COUNT}[ -])?{UNIT}(?! of\b)",
    r"(?:the )?(?:past|last) (?P<count>\d{1,3})(?P<unit>d)",
)
def _rolling(match: re.Match[str], today: date) -> Written:
    unit = (UNIT_DAYS | {"d": 1, "month": DAYS_IN_A_MONTH})[match["unit"].lower()]
    is_plural = not match["count"] and match[0][-1] in "sS"
    count = COUNTS["few"] if is_plural else count_of(match["count"])
    return _relative(match, last_days(round(count * unit), today))


@_form(rf"{COUNT} {UNIT} ago")
def _ago(match: re.Match[str], today: date) -> Written:
    count, unit = count_of(match["count"]), match["unit"].lower()
    day = today - timedelta(count * UNIT_DAYS[unit])
    if match["count"].lower().endswith(("few", "several")):
        reach = timedelta(2 * UNIT_DAYS[unit])
        return _relative(match, Period(day - reach, day + reach))
    if unit == "day":
        return _relative(match, one_day(day))
    margin = timedelta(UNIT_DAYS[unit] // 2)
    is_in_weeks = unit in ("week", "fortnight")
    period = (
        calendar_period(day, 0, "week") if is_in_weeks else calendar_period(today, -count, unit)
    )
    return _relative(match, period, near=Period(day - margin, day + margin))


@_form(
    "(?:earlier )?(?P<name>"
    + "|".join(name for name, days in dates.NAMED_DAYS.items() if days <= 0 and "end" not in name)
    + ")(?: (?:morning|afternoon|evening))?"
)
def _named_day(match: re.Match[str], today: date) -> Written:
    return _relative(match, one_day(today + timedelta(dates.NAMED_DAYS[match["name"].lower()])))


@_form(
    rf"(?:(?P<step>last|this|this past) )?(?P<weekday>{dates.WEEKDAY})(?P<week> (?:of )?last week)?"
)
def _weekday(match: re.Match[str], today: date) -> Written:
    back = today.weekday() - dates.WEEKDAYS.index(match["weekday"].lower())
    step = (match["step"] or "").lower()
    before = one_day(today - timedelta(back + 7 if match["week"] else back % 7 or 7))
    is_today = not back and not match["week"] and step in ("", "this")
    written = _relative(match, one_day(today) if is_today else before, near=before)
    return written if step or match["week"] else replace(written, needs=Needs.PREPOSITION)


@_form(r"(?P<step>last|this past|this) (?=[a-z])", ends="")
def _last_of_its_name(match: re.Match[str], today: date) -> Written:
    """As in "last May" and "this summer"."""
    is_named = _NAME_OF_MONTHS.match(match.string, match.end())
    named = written_at(match.string, match.end(), today) if is_named else None
    if named is None or not named.repeats:
        raise ValueError("It is no month or season.")
    period = named.at(today.year)
    if match["step"].lower() != "this" and period.last >= today:
        period = named.at(today.year - 1)
    return Written(named.end, lambda _: period, is_relative=True)


_NAME_OF_MONTHS = pattern(rf"(?:{dates.FULL_MONTH}|{_either(SEASONS)}|q[1-4])\b")


@_form("recently|lately")
def _recently(match: re.Match[str], today: date) -> Written:
    return replace(_relative(match, last_days(RECENT_DAYS, today)), is_vague=True)

"""The periods that questions name."""

import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from memory.text.dates import Period
from memory.text.periods import bounds, day_bounds, mentions_in, next_named, without

# A Wednesday.
TODAY = date(2027, 1, 6)
PHRASES = """
between 2026-07-14 and 2026-07-15 | 2026-07-14 2026-07-15
2026-07-14..2026-07-20 | 2026-07-14 2026-07-20
from 2026-07-20 to 2026-07-14 | 2026-07-14 2026-07-20
on 2026-07-14T10:00:00Z | 2026-07-14 2026-07-14
14-15 July | 2026-07-14 2026-07-15
on 14 and 15 July | 2026-07-14 2026-07-15
July 14–20, 2025 | 2025-07-14 2025-07-20
between 3 and 9 May | 2026-05-03 2026-05-09
between July 14 and 20 | 2026-07-14 2026-07-20
from the 3rd to the 9th of May 2024 | 2024-05-03 2024-05-09
between August 11 and August 15 2023 | 2023-08-11 2023-08-15
from 28 December to 3 January | 2026-12-28 2027-01-03
28 Dec - 3 Jan 2025 | 2024-12-28 2025-01-03
from November 2024 through February | 2024-11-01 2025-02-28
Jan-Mar 2026 | 2026-01-01 2026-03-31
from Jan to Mar | 2027-01-01 2027-03-31
between 2023 and 2024 | 2023-01-01 2024-12-31
in 2023-2024 | 2023-01-01 2024-12-31
from Monday to Friday | 2026-12-28 2027-01-01
from 1 December until yesterday | 2026-12-01 2027-01-05
between Q2 and Q3 2025 | 2025-04-01 2025-09-30
since March | 2026-03-01 2027-01-06
since Monday | 2027-01-04 2027-01-06
since the start of the year | 2027-01-01 2027-01-06
from June onwards | 2026-06-01 2027-01-06
after 14 July 2026 | 2026-07-15 2027-01-06
after March and before June | 2026-04-01 2026-05-31
before 2026 | 1900-01-01 2025-12-31
until March 2025 | 1900-01-01 2025-03-31
up to and including 3 May | 1900-01-01 2026-05-03
in the week before 16 November 2023 | 2023-11-09 2023-11-15
on the Sunday before October 25, 2022 | 2022-10-23 2022-10-23
in Q1 2025 | 2025-01-01 2025-03-31
2025-Q2 | 2025-04-01 2025-06-30
Q3 '24 | 2024-07-01 2024-09-30
in Q4 | 2026-10-01 2026-12-31
in Q1 last year | 2026-01-01 2026-03-31
last quarter | 2026-10-01 2026-12-31
in the previous quarter | 2026-10-01 2026-12-31
in the second quarter | 2026-04-01 2026-06-30
in the last quarter of 2025 | 2025-10-01 2025-12-31
first half of 2026 | 2026-01-01 2026-06-30
in H2 2025 | 2025-07-01 2025-12-31
in the second half of September | 2026-09-16 2026-09-30
early March | 2026-03-01 2026-03-10
in mid-March 2025 | 2025-03-11 2025-03-20
late 2025 | 2025-09-01 2025-12-31
the end of last month | 2026-12-21 2026-12-31
in the second week of November | 2026-11-08 2026-11-14
in the last two months of 2025 | 2025-11-01 2025-12-31
in the week of 14 July | 2026-07-13 2026-07-19
in summer 2025 | 2025-06-01 2025-08-31
last May | 2026-05-01 2026-05-31
in may | 2026-05-01 2026-05-31
in 2026-07 | 2026-07-01 2026-07-31
on 29 February | 2024-02-29 2024-02-29
on Tuesday, 14 July | 2026-07-14 2026-07-14
from the last 7 days | 2026-12-30 2027-01-06
the past two weeks | 2026-12-23 2027-01-06
over the last few days | 2027-01-02 2027-01-06
this week | 2027-01-04 2027-01-10
last week | 2026-12-28 2027-01-03
the week before last | 2026-12-21 2026-12-27
over the weekend | 2027-01-02 2027-01-03
on Tuesday last week | 2026-12-29 2026-12-29
two months ago | 2026-11-01 2026-11-30
the day before yesterday | 2027-01-04 2027-01-04
14.07.2026 | 2026-07-14 2026-07-14
on 3.4.2026 | 2026-04-03 2026-04-03
14/07/2026 | 2026-07-14 2026-07-14
from 01/07/2026 to 20/07/2026 | 2026-07-01 2026-07-20
in the past 12 months | 2026-01-06 2027-01-06
7/14/2026 | 2026-07-14 2026-07-14
on 14/07/26 | 2026-07-14 2026-07-14
14-Jul-2026 | 2026-07-14 2026-07-14
2026/7/4 | 2026-07-04 2026-07-04
2023年5月8日 | 2023-05-08 2023-05-08
14. März 2026 | 2026-03-14 2026-03-14
3 de mayo de 2025 | 2025-05-03 2025-05-03
juillet 2026 | 2026-07-01 2026-07-31
14 июля | 2026-07-14 2026-07-14
июле 2025 | 2025-07-01 2025-07-31
14 Ιουλίου 2026 | 2026-07-14 2026-07-14
2023년 5월 | 2023-05-01 2023-05-31
"""
NO_DATES = """
we may march on; step 3 may fail; this may break; signing in may fail; May I deploy?
31 February 2023; 2023-19-39; 03/04/2026; port 2023; listen on 2019; ports between 2000 and 2010
version 10.11.2024; upgrade from 2024.1.15 to 2024.2.1; in 1.2.3; v2024.01.15; on 10.0.0.12
PROJ-2024; in #2024; CVE-2024-12-01; ticket 2024-07; backup-2026-07-14.sql; 2026-07-14-backup
in 2000 ms; from 2000 to 2010 requests; in 2048; a message from Jan; the H1 tag; Q3 results
the last day of the sprint; the first half of the file; the end of the road; June's laptop
in spring boot; the last 7 commits; the second quarter of the screen
"""


@pytest.mark.parametrize("line", PHRASES.strip().splitlines())
def test_a_phrase_is_one_period(line):
    phrase, days = line.split(" | ")
    text = f"What happened {phrase}?"
    (mention,) = mentions_in(text, TODAY)
    assert mention.readings[0] == Period(*map(date.fromisoformat, days.split()))
    assert without([mention], text).split() == ["What", "happened", "?"]


@pytest.mark.parametrize("text", NO_DATES.strip().replace("\n", "; ").split("; "))
def test_other_words_and_numbers_are_no_period(text):
    assert mentions_in(text, TODAY) == []


def test_listed_months_share_their_year_and_leave_out_those_between():
    found = [one.readings for one in mentions_in("in March and July 2024", TODAY)]
    assert [(one.first.year, one.first.month, one.last.month) for (one,) in found] == [
        (2024, 3, 3),
        (2024, 7, 7),
    ]


def test_only_a_date_of_the_calendar_lies_ahead():
    assert next_named("It expires after March.", TODAY).first == date(2027, 3, 1)
    assert next_named("Logs of the last 7 days expire.", TODAY) is None


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Paris", date(2026, 3, 29), 23),
        ("Europe/Paris", date(2026, 10, 25), 25),
        # Here the clocks change at midnight.
        ("America/Santiago", date(2024, 4, 6), 25),
        ("America/Santiago", date(2024, 9, 8), 23),
    ],
)
def test_a_day_is_as_long_as_its_clocks_say(zone, day, hours):
    first, last = day_bounds(day, ZoneInfo(zone))
    assert last - first == timedelta(hours=hours, microseconds=-1)


def test_the_last_hours_are_not_whole_days():
    before = datetime.now(UTC)
    (mention,) = mentions_in("in the last 3 hours", before.date())
    since, _ = bounds(mention.readings[0], UTC)
    assert before <= since + timedelta(hours=3) <= datetime.now(UTC)


def test_any_mix_of_these_words_is_read():
    words = [*PHRASES.replace("|", "").split(), "0", "9999", "years", "hours", "İ", "29", "Feb"]
    chooser = random.Random(1)
    for _ in range(3000):
        today = date.fromordinal(chooser.randrange(date(1901, 1, 1).toordinal(), 3_000_000))
        for mention in mentions_in(" ".join(chooser.choices(words, k=7)), today):
            for period in mention.readings + mention.near:
                first, last = bounds(period, ZoneInfo("Pacific/Kiritimati"))
                assert first < last

"""Recall with a period in the query, in a small store and through the retrievers."""

from datetime import date, timedelta

import pytest
from django.utils import timezone

from memory.search.query import read_query
from tests.cast import BILLING, settle
from tests.search.helpers import found, recall

SCANNER, BAY, COLD_ROOM = (
    "Replaced the dock scanner.",
    "Repainted bay four.",
    "Opened the cold room.",
)
GUARD, LEASE = "Hired a night guard.", "Signed the forklift lease."
REPORT = "The Q1 2021 report is in the finance folder."


def note(client, text, at):
    client.remember(text, occurred_at=at, verbatim=True)


@pytest.fixture
def ada(cast):
    now = timezone.now()
    for text, at in {
        SCANNER: "2022-07-14T10:00:00Z",
        BAY: "2022-07-15T10:00:00Z",
        GUARD: "2020-07-14T10:00:00Z",
        COLD_ROOM: "2021-02-10T10:00:00Z",
        REPORT: "2021-04-20T10:00:00Z",
        "The newsletter went out.": "2022-03-08T10:00:00Z",
        "The release was delayed by 7 days.": (now - timedelta(9)).isoformat(),
        LEASE: (now - timedelta(2)).isoformat(),
    }.items():
        note(cast.ada, text, at)
    settle()
    return cast.ada


def test_a_period_alone_gives_its_records_and_no_others(ada, either_size):
    for query, expected in {
        "what happened between 2022-07-14 and 2022-07-15?": {SCANNER, BAY},
        "what happened on 2022-07-14": {SCANNER},
        "What did we do in Q1 2021?": {COLD_ROOM},
        "anything from the last 7 days?": {LEASE},
        "what's new in the past 60 hours": {LEASE},
        "what changed before 2021": {GUARD},
        "what happened in February 2021 or July 2020": {COLD_ROOM, GUARD},
        "what happened in 2019": set(),
        "Что произошло 14 июля 2022 года?": {SCANNER},
        # A date alone may also be a name.
        "Q1 2021": {COLD_ROOM, REPORT},
    }.items():
        assert set(found(ada, query)) == expected, query


@pytest.mark.parametrize(
    ("query", "is_only_a_period"),
    [
        ("Was ist am 14.07.2022 passiert?", True),
        ("Τι έγινε στις 14 Ιουλίου 2022;", True),
        ("¿Qué pasó el 14 de julio de 2022?", True),
        ("Que s'est-il passé le 14 juillet 2022 ?", True),
        ("Apa yang terjadi pada 14 Juli 2022?", True),
        ("Cosa è successo il 14 luglio 2022?", True),
        ("Wat is er op 14 juli 2022 gebeurd?", True),
        ("Co się stało 14 lipca 2022 roku?", True),
        ("O que aconteceu em 14 de julho de 2022?", True),
        ("Ce s-a întâmplat pe 14 iulie 2022?", True),
        ("Vad hände den 14 juli 2022?", True),
        ("14 Temmuz 2022 tarihinde ne oldu?", True),
        ("Що сталося 14 липня 2022 року?", True),
        ("2022年7月14日发生了什么", True),
        ("2022年7月14日に何がありましたか", True),
        ("Was ist am 14.07.2022 mit dem Scanner passiert?", False),
        ("Что случилось со сканером 14 июля 2022?", False),
        ("2022年7月14日扫描仪发生了什么", False),
    ],
)
def test_a_question_in_another_language_may_name_only_a_period(query, is_only_a_period):
    when = read_query(query, date(2023, 1, 1)).when
    assert when.spans
    assert bool(when.only) == is_only_a_period


def test_a_date_with_no_year_is_the_latest_that_has_records(cast):
    year = timezone.now().year
    note(cast.ada, SCANNER, f"{year - 2}-07-14T10:00:00Z")
    note(cast.ada, GUARD, f"{year - 3}-07-14T10:00:00Z")
    assert found(cast.ada, "what happened on 14-15 July") == [SCANNER]


def test_a_period_covers_messages_and_documents(cast, either_size):
    said = [
        {"role": "user", "content": text, "at": at}
        for text, at in ((BAY, "2022-07-15T10:00:00Z"), (GUARD, "2022-07-16T10:00:00Z"))
    ]
    cast.ada.post(
        "/conversations/yard/messages", {"scope": BILLING, "messages": said, "extract": False}
    )
    cast.ada.post("/documents", {"scope": BILLING, "title": "Dock", "text": SCANNER})
    settle()
    assert found(cast.ada, "what was said 14-15 July 2022?", sources=["message"]) == [BAY]
    assert found(cast.ada, "anything this week or last week?", sources=["message", "document"]) == [
        SCANNER
    ]


def test_a_subject_prefers_its_period_and_is_still_found_later(ada, either_size):
    later = "The dock scanner that we put in last month keeps jamming."
    note(ada, later, "2022-08-20T10:00:00Z")
    settle()
    assert found(ada, "dock scanner in mid-July 2022")[:2] == [SCANNER, later]


def test_what_is_to_come_is_found_where_it_was_written_down(ada):
    plan = f"The audit happens on 15 March {timezone.now().year + 1}."
    ada.remember(plan, verbatim=True)
    results = recall(ada, f"what happens on 15 March {timezone.now().year + 1}?")["results"]
    assert results[0]["text"] == plan

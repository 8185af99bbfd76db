"""Reading a question needs no database and no model."""

import random
from datetime import date

import pytest

from memory.ask.candidates import best_excerpt, missing_terms
from memory.ask.changes import Change
from memory.ask.question import read_question
from memory.ask.synonyms import Swap, swaps
from memory.search.terms import terms
from memory.text.periods import period_in

THURSDAY = date(2026, 12, 31)


@pytest.mark.parametrize(
    ("phrase", "first", "last"),
    [
        ("today", "2026-12-31", "2026-12-31"),
        ("yesterday", "2026-12-30", "2026-12-30"),
        ("this week", "2026-12-28", "2026-12-31"),
        ("last week", "2026-12-21", "2026-12-27"),
        ("in the last 7 days", "2026-12-24", "2026-12-31"),
        ("over the past two weeks", "2026-12-17", "2026-12-31"),
        ("in the last couple of days", "2026-12-29", "2026-12-31"),
        ("in the past 24 hours", "2026-12-30", "2026-12-31"),
        ("in the past month", "2026-12-01", "2026-12-31"),
        ("last month", "2026-11-01", "2026-11-30"),
        ("in March", "2026-03-01", "2026-03-31"),
        ("in sept", "2026-09-01", "2026-09-30"),
        ("last May", "2026-05-01", "2026-05-31"),
        ("last December", "2025-12-01", "2025-12-31"),
        ("in February 2024", "2024-02-01", "2024-02-29"),
        ("on 3 May", "2026-05-03", "2026-05-03"),
        ("on 2026-02-01", "2026-02-01", "2026-02-01"),
        ("on Monday", "2026-12-28", "2026-12-28"),
        ("since Tuesday", "2026-12-29", "2026-12-31"),
        ("three days ago", "2026-12-28", "2026-12-28"),
        ("two weeks ago", "2026-12-14", "2026-12-20"),
        ("between November and February", "2025-11-01", "2026-02-28"),
        ("in Q3", "2026-07-01", "2026-09-30"),
        ("in 2025", "2025-01-01", "2025-12-31"),
    ],
)
def test_a_phrase_means_one_period(phrase, first, last):
    period, rest = period_in(f"What changed {phrase}?", THURSDAY)
    assert (str(period.first), str(period.last)) == (first, last)
    assert rest.split() == ["What", "changed", "?"]


@pytest.mark.parametrize("text", ["May we use 2048 bits?", "What changed on 31 February?"])
def test_other_words_and_impossible_days_are_no_period(text):
    assert period_in(text, THURSDAY) == (None, text)


@pytest.mark.parametrize(
    ("text", "changes", "topic"),
    [
        ("What's new?", (), ""),
        ("What did we turn down last week?", (Change.TURNED_DOWN,), ""),
        ("Which rules were lifted in May?", (Change.LIFTED,), ""),
        ("What was decided about refunds this month?", (Change.DECIDED,), "refunds"),
    ],
)
def test_a_question_about_changes_names_their_kind_and_subject(text, changes, topic):
    question = read_question(text, THURSDAY)
    assert question.period
    assert (question.changes, question.topic) == (changes, topic)


@pytest.mark.parametrize(
    "text",
    [
        "What caused the outage in May?",
        "Why did we decide on Go in May?",
        "Can I deploy on Friday?",
    ],
)
def test_a_date_alone_does_not_ask_for_changes(text):
    assert read_question(text, THURSDAY).period is None


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("Who is Grace Hopper?", "Grace Hopper"),
        ("tell me about the ledger", "ledger"),
        ("pay-gate", "pay-gate"),
        ("What is the rate limit?", ""),
        ("What is Ledger's port?", ""),
    ],
)
def test_a_name_is_told_from_a_value(text, topic):
    assert read_question(text, THURSDAY).topic == topic


def test_any_mix_of_words_about_time_is_read():
    words = """what changed in on since between and the last past this may sept friday q4 0 31 999
        2026 2026-13-45 days weeks years quarter weekend ago couple of a 's İ ？"""
    chooser = random.Random(1)
    for _ in range(3000):
        period = read_question(" ".join(chooser.choices(words.split(), k=6)), THURSDAY).period
        assert period is None or period.first <= period.last


def test_a_synonym_explains_a_word_and_another_attribute_does_not():
    text = "The gateway has two replicas."
    assert swaps("How many instances?", {"instanc"}, text) == [Swap("instances", "replicas")]
    assert swaps("Which port?", {"port"}, text) == []


def test_an_excerpt_is_never_a_question_or_served_context():
    wanted = {"ledger", "port"}
    assert best_excerpt("Which port has the ledger?", wanted) == (0, "")
    assert (
        best_excerpt("<teamlore-context>The ledger port is 1.</teamlore-context>", wanted)[1] == ""
    )
    passage = "Lunch was long. " * 40 + "The ledger port is 8.1."
    assert best_excerpt(passage, wanted) == (640, "The ledger port is 8.1.")


@pytest.mark.parametrize(
    ("asked", "said", "is_same"),
    [
        ("Mongo", "MongoDB", True),
        ("MongoDB", "Mongo", True),
        ("PostgreSQL", "Postgres", True),
        ("Datadog", "data", False),
        ("Buildkite", "build", False),
    ],
)
def test_a_short_form_is_the_same_name_and_a_word_that_begins_it_is_not(asked, said, is_same):
    assert (not missing_terms(terms(asked), said)) == is_same

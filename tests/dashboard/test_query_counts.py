from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memory.kinds import Kind
from memory.models import Memory
from memory.write.drafts import Draft, Origin
from memory.write.remember import remember_many
from tests.cast import BILLING, as_if_committed
from tests.dashboard import site
from tests.dashboard.visitors import Visitor

pytestmark = pytest.mark.slow
MOST_QUERIES = 45
MOST_FOR_AN_ANSWER = 16
# Recall reads a small index whole. A large one takes it a fixed three statements more.
# The search page recalls twice: once for its answer, and once for its hits.
SEARCHING = {"search": 6, "trace": 3, "question": 3}


def fill(cast, total):
    """Of every kind, by several authors, some proposed and some long faded."""
    writers = [cast.ada.actor, cast.triage.actor, cast.helper.actor]
    while (held := Memory.objects.count()) < total:
        drafts = [
            Draft(
                scope=BILLING,
                text=f"Ledger note {number}",
                kind=Kind.values[number % len(Kind.values)],
                entities=["Ledger", f"Account {number % 200}"],
                occurred_at=cast.billing.created_at.replace(year=2020 + number % 6, day=1),
                origin=Origin(propose=number % 20 == 0),
            )
            for number in range(held, min(held + max(total // 10, 20), total))
        ]
        remember_many(actor=writers[0], drafts=drafts)
        writers.append(writers.pop(0))
    as_if_committed()
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def count_queries(visitor, world):
    counts = {}
    for name in site.PAGES:
        with CaptureQueriesContext(connection) as queries:
            visitor.get(site.address(name, world)).getvalue()
        counts[name] = len(queries)
    return counts


# It comes first, since `furnished` keeps its own organisation until the module ends.
@pytest.mark.django_db
def test_no_type_of_question_takes_more_queries_with_more_memories(cast, monkeypatch):
    # Or the token's use would be noted again in whichever request came a minute later.
    monkeypatch.setattr("agents.authentication.LAST_USE_PRECISION", timedelta(days=1))
    questions = [
        *("What changed in 2025?", "What changed about the Ledger in 2025?", "What is the Ledger?"),
        *("Which tasks are open?", "Who owns the Ledger?", "Is there a Ledger note 7?"),
    ]

    def counts():
        found = {}
        for question in questions:
            with CaptureQueriesContext(connection) as queries:
                cast.ada.post("/ask", {"question": question})
            found[question] = len(queries)
        return found

    fill(cast, 100)
    counts()
    few = counts()
    fill(cast, 1000)
    # Naming an answer's author takes a query that declining does not.
    assert {text: n for text, n in counts().items() if n > few[text] + 1} == {}
    assert max(few.values()) <= MOST_FOR_AN_ANSWER


@pytest.mark.django_db
def test_no_page_makes_more_queries_of_its_own_with_10_000_memories_than_with_100(furnished):
    cast, world = furnished
    visitor = Visitor(cast.ada)
    fill(cast, 100)
    # The first visit fills the caches of the process.
    count_queries(visitor, world)
    few = count_queries(visitor, world)
    fill(cast, 10_000)
    expected = {name: count + SEARCHING.get(name, 0) for name, count in few.items()}
    many = count_queries(visitor, world)
    # A briefing makes fewer if none of the lines that it now shows has a linked memory.
    expected |= {name: min(many[name], few[name]) for name in ("overview", "digest")}
    assert many == expected
    assert {name: count for name, count in few.items() if count > MOST_QUERIES} == {}

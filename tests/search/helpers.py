"""What the recall tests share."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from tests.cast import BILLING, as_if_committed

TEAM_NOTES = [
    "We chose Postgres 16 for the invoices service",
    "Ann is allergic to peanuts",
    "The office closes at six on Fridays",
    "Refunds above 500 euros need a second approver",
    "The mobile app is released every other Tuesday",
    "Customer emails are sent through the Lisbon relay",
]


def recall(caller, query, **fields):
    return caller.post("/recall", {"query": query, **fields}, status=200)


def found(caller, query, **fields):
    return [result["text"] for result in recall(caller, query, **fields)["results"]]


def remember_all(caller, texts, scope=BILLING, **fields):
    body = [{"scope": scope, "text": text, **fields} for text in texts]
    return caller.post("/memories", body)["results"]


def days_ago(days):
    return (timezone.now() - timedelta(days)).isoformat()


def comparable(reply):
    """All of a reply but its trace. The clock moves scores in the last digit at most."""
    return [
        {**result, "score": pytest.approx(result["score"], abs=1.1e-4)}
        for result in reply["results"]
    ]


def break_column(name):
    """A real fault in the index, which the test's transaction undoes."""
    as_if_committed()
    with connection.cursor() as cursor:
        cursor.execute(f"ALTER TABLE memory_indexentry RENAME {name} TO broken_{name}")

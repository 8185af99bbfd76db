"""What a read asks of the database. Each statement is a round trip, so none is added unnoticed."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from memory.search import query_embedding
from tests.cast import BILLING

TABLE = re.compile(r"(?:FROM|INTO) \"?([a-z]+_\w+)")
RIGHTS = ["memory_memoryprincipalgrant", "permissions_link"]


def steps_of(caller, path, body, monkeypatch):
    """The first table of each statement, and when the query was handed to the embedder."""
    steps = []

    def note(execute, sql, *rest):
        steps.extend(TABLE.findall(sql)[:1])
        return execute(sql, *rest)

    def submit(pool, work, *arguments):
        steps.extend(["embedding"] if work is query_embedding.embed_query else [])
        return really_submit(pool, work, *arguments)

    caller.post(path, body)
    really_submit = ThreadPoolExecutor.submit
    monkeypatch.setattr(ThreadPoolExecutor, "submit", submit)
    with connection.execute_wrapper(note):
        caller.post(path, body)
    return steps


def test_a_recall_of_messages_takes_seven_statements(cast, monkeypatch):
    said = [{"role": "user", "content": f"Crate {number} holds bolts"} for number in range(30)]
    cast.ada.post("/conversations/c/messages", {"scope": BILLING, "messages": said})
    body = {"query": "crate of bolts", "scopes": [BILLING], "sources": ["message"]}
    assert steps_of(cast.ada, "/recall", body, monkeypatch) == [
        *("agents_token", "embedding", *RIGHTS, "permissions_event"),
        *("memory_indexentry", "memory_citation", "memory_trace"),
    ]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/recall", {"query": "Where do the bolts go?", "hints": True}),
        ("/context", {"task": "Pack the bolts", "scope": BILLING}),
    ],
)
def test_the_query_is_embedded_once_while_rights_are_read(cast, monkeypatch, path, body):
    steps = steps_of(cast.ada, path, body, monkeypatch)
    assert (steps[:2], steps.count("embedding")) == (["agents_token", "embedding"], 1)

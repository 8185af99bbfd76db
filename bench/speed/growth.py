"""From 10,000 to 100,000 memories: how recall slows, and what approximation loses."""

import argparse
from statistics import mean
from unittest.mock import patch

from bench.recall.datasets import Chat
from bench.recall.offline import Cache
from bench.speed import corpus
from bench.speed.store import PAGE, Store, ask_all
from bench.speed.timing import p95_ms, spread
from memory import access
from memory.search import pipeline, retrievers
from memory.search.filters import Filters
from permissions.actor import Actor
from permissions.models import Scope
from tests.server import Server

PROJECTS = 100
PROJECT_SIZE = 1000
CHECKED_EXACTLY = 60


def run(server: Server, chats: list[Chat], arguments: argparse.Namespace) -> None:
    store = Store(server)
    memories = corpus.memories(chats, PROJECTS * PROJECT_SIZE, Cache(arguments.cache))
    questions = corpus.questions(chats)
    p95s = []
    for projects in (PROJECTS // 10, PROJECTS):
        for number in range(len(store.projects), projects):
            store.add_project(memories[number * PROJECT_SIZE :][:PROJECT_SIZE])
        store.come_to_rest()
        seconds, _ = ask_all(store.reader_of(store.projects), questions)
        p95s.append(p95_ms(seconds))
        print(f"{projects * PROJECT_SIZE:,} memories, all visible: {spread(seconds)}", flush=True)
    print(f"p95 grew {p95s[1] / p95s[0]:.2f} times")

    questions = questions[:CHECKED_EXACTLY]
    for percent in (100, 10, 1):
        scopes = store.projects[: PROJECTS * percent // 100]
        seconds, pages = ask_all(store.reader_of(scopes), questions)
        pairs = list(zip(pages, exact_pages(store, scopes, questions), strict=True))
        short = sum(len(page) < len(exact) for page, exact in pairs)
        share = mean(len(set(page) & set(exact)) / len(exact) for page, exact in pairs if exact)
        print(
            f"{percent}% visible: {spread(seconds)}; {short} of {len(pages)} pages are shorter "
            f"than the exact one; {share:.3f} of the exact top ten",
            flush=True,
        )


def exact_pages(store: Store, scopes: list[Scope], questions: list[str]) -> list[list[str]]:
    """The same ranking over every visible row, with no retriever, sample or vector index."""
    actor = Actor.of(store.admin)
    filters = Filters(scope_filter=access.scope_filter(actor, [scope.label for scope in scopes]))
    with patch.object(retrievers, "READ_ALL", 10**9):
        found = [
            pipeline.find(actor=actor, query=q, filters=filters, limit=PAGE) for q in questions
        ]
    return [[str(hit.id) for hit in each.hits] for each in found]

"""Fills a server's database with many memories, and times recall on it.

Memories go straight into the tables, with their vectors, so that a run takes minutes.
"""

import hashlib
import time
from collections.abc import Sequence
from datetime import timedelta

import httpx
import numpy as np
from django.db import connection, transaction
from django.utils import timezone

from memory.inference import get_embedder
from memory.models import Authority, Memory
from memory.search import entries, index, vector_index
from memory.search.vectors import embedder_code, halfvec
from permissions import projects
from permissions.actor import Actor
from permissions.models import Principal, Scope
from tests.server import Server, eventually

PAGE = 10


class Store:
    def __init__(self, server: Server) -> None:
        self.team = server.organisation()
        self.admin = Principal.objects.get(organisation__slug=self.team.org)
        self.projects: list[Scope] = []

    def new_project(self) -> Scope:
        slug = f"p{len(self.projects)}"
        self.projects.append(projects.create(actor=Actor.of(self.admin), slug=slug))
        return self.projects[-1]

    def add_project(self, contents: list[tuple[str, np.ndarray]]) -> None:
        self.add_memories(self.new_project(), contents)

    def add_memories(
        self, scope: Scope, contents: list[tuple[str, np.ndarray]], subjects: Sequence[str] = ()
    ) -> None:
        now = timezone.now()
        memories = [
            Memory(
                scope=scope,
                subject=subjects[number] if subjects else "",
                author=self.admin,
                text=text,
                content_hash=hashlib.sha256(text.encode()).hexdigest(),
                authority=Authority.CONFIRMED,
                importance=0.5,
                confidence=1.0,
                occurred_at=now - timedelta(hours=number),
            )
            for number, (text, _) in enumerate(contents)
        ]
        code = embedder_code(get_embedder())
        made = [
            entry | {"embedder": code, "vector": halfvec(vector)}
            for memory, (_, vector) in zip(memories, contents, strict=True)
            for entry in entries.memory_entries(memory)
        ]
        with transaction.atomic():
            Memory.objects.bulk_create(memories)
            index.replace([memory.id for memory in memories], made)

    def come_to_rest(self) -> None:
        """Do what autovacuum would within minutes, and let the worker build its vector index."""
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
            code = embedder_code(get_embedder())
            eventually(lambda: time.sleep(1) or not vector_index.wanted(cursor, code), seconds=3600)
            cursor.execute("CHECKPOINT")

    def reader_of(self, scopes: list[Scope]) -> httpx.Client:
        """A client whose token reaches these projects and no others."""
        body = {"scopes": [scope.label for scope in scopes]} if scopes != self.projects else {}
        token = self.team.post("/tokens", body)["token"]
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.Client(base_url=self.team.url, headers=headers, timeout=120, trust_env=False)


def ask_all(
    reader: httpx.Client, questions: list[str], **fields: object
) -> tuple[list[float], list[list[str]]]:
    """Give each question's time, and the ids that it found."""
    seconds, pages = [], []
    for question in questions[:5] + questions:
        started = time.perf_counter()
        response = reader.post("/api/v1/recall", json={"query": question, "limit": PAGE, **fields})
        seconds.append(time.perf_counter() - started)
        reply = response.raise_for_status().json()
        if reply["mode"] != "hybrid":
            raise RuntimeError(f"Recall fell back to {reply['mode']}.")
        pages.append([result["id"] for result in reply["results"]])
    # The first few only warm the caches.
    return seconds[-len(questions) :], pages[-len(questions) :]

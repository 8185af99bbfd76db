"""Clients that keep writing through a fault, and the check of what they were told."""

import itertools
import threading
import time
from collections import Counter

import httpx

from tests.server import eventually

SCOPE = "org"
INDEXED = """
    SELECT record_id::text FROM memory_indexentry
    WHERE record_id = ANY(%s::uuid[]) AND length(terms) > 0 AND vector IS NOT NULL
"""


class Writers:
    """Each retries its write, under one idempotency key, until it is acknowledged."""

    def __init__(self, team, *, count=4, urls=None):
        self.team = team
        self.acknowledged = {}
        self.failures = []
        self._numbers = itertools.count()
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._write, args=[url], daemon=True)
            for url in itertools.islice(itertools.cycle(urls or [team.url]), count)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        self.make_progress()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join(120)
            assert not thread.is_alive(), f"a write never succeeded: {self.failures[-3:]}"

    def make_progress(self, writes=12):
        wanted = len(self.acknowledged) + writes
        eventually(lambda: len(self.acknowledged) >= wanted)

    def _write(self, url):
        with httpx.Client(
            base_url=url, headers=self.team.headers, timeout=60, trust_env=False
        ) as http:
            while not self._stopping.wait(0.05):
                crate = f"CRATE-{next(self._numbers)}"
                while not self._attempt(http, crate):
                    time.sleep(0.1)

    def _attempt(self, http, crate):
        text = f"The lighthouse keeper signed for {crate}."
        try:
            reply = http.post(
                "/api/v1/memories",
                json={"scope": SCOPE, "text": text},
                headers={"Idempotency-Key": crate},
            )
        except httpx.TransportError as error:
            self.failures.append(type(error).__name__)
            return False
        if reply.is_success:
            self.acknowledged[reply.json()["id"]] = text
        else:
            self.failures.append(reply.status_code)
        return reply.is_success


def everything(team, path, **filters):
    rows = []
    while True:
        page = team.http.get(path, params={"limit": 200, **filters}).raise_for_status().json()
        rows += page["results"]
        if not page["next"]:
            return rows
        filters["cursor"] = page["next"]


def stored(team):
    return {row["id"]: row["text"] for row in everything(team, "/api/v1/memories", scope=SCOPE)}


def assert_each_exists_once(server, team, acknowledged):
    """With its event, its keyword rows and its vector."""
    team.settle()
    once = Counter(list(acknowledged))
    assert stored(team) == acknowledged
    assert len(set(acknowledged.values())) == len(acknowledged)
    events = everything(team, "/api/v1/events")
    assert Counter(each["object"] for each in events if each["type"] == "memory.created") == once
    assert Counter(row for (row,) in server.sql(INDEXED, [list(acknowledged)])) == once

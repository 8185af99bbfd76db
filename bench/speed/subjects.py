"""One subject's recall and context: alone, and among 10,000 subjects in the same project.

A second server holds the one subject alone, and the two take turns on each question, so that a
busy machine slows both alike.
"""

import argparse
import time
from collections import defaultdict

import httpx

from bench.recall.datasets import Chat
from bench.recall.offline import Cache
from bench.speed import corpus
from bench.speed.store import Store
from bench.speed.timing import median_ms, p95_ms, spread
from memory.models import Memory
from tests.server import Server

SUBJECTS = 10_000
EACH = 20
GENERAL = 200
# The other subjects' memories are drawn from this many distinct ones.
DISTINCT = 20_000
AT_ONCE = 250
WARM_UP = 5


def run(server: Server, chats: list[Chat], arguments: argparse.Namespace) -> None:
    store = Store(server)
    memories = corpus.memories(chats, GENERAL + DISTINCT, Cache(arguments.cache))
    general, theirs = memories[:GENERAL], memories[GENERAL:]
    scope = store.new_project()
    store.add_memories(scope, general)
    store.add_memories(scope, theirs[:EACH], ["0"] * EACH)
    file = store.team.http.get("/api/v1/export", params={"scope": scope.label}).content
    for first in range(1, SUBJECTS, AT_ONCE):
        places = range(first * EACH, min(first + AT_ONCE, SUBJECTS) * EACH)
        contents = [theirs[place % DISTINCT] for place in places]
        store.add_memories(scope, contents, [str(place // EACH) for place in places])
    store.come_to_rest()
    print(f"{SUBJECTS:,} subjects and {Memory.objects.count():,} memories", flush=True)

    with Server() as other:
        team = other.organisation()
        team.project(scope.slug)
        team.http.post(f"/api/v1/import?scope={scope.label}", content=file).raise_for_status()
        team.settle()
        for call in ("recall", "context"):
            _compare(call, scope.label, team.http, store.team.http, corpus.questions(chats))


def _compare(
    call: str, scope: str, alone: httpx.Client, among: httpx.Client, questions: list[str]
) -> None:
    seconds = defaultdict(list)
    for number, question in enumerate(questions[:WARM_UP] + questions):
        turns = [
            ("alone", alone, 0),
            ("among all", among, 0),
            ("among all, another subject each time", among, 1 + number * 47 % (SUBJECTS - 1)),
        ]
        for turn in range(len(turns)):
            # A server keeps the vector of a question that it has just been asked.
            setting, client, subject = turns[(number + turn) % len(turns)]
            asked = f"{question} ({turn})"
            body = (
                {"query": asked, "scopes": [scope]}
                if call == "recall"
                else {"task": asked, "scope": scope}
            )
            started = time.perf_counter()
            response = client.post(f"/api/v1/{call}", json={**body, "subject": str(subject)})
            seconds[setting].append(time.perf_counter() - started)
            if (mode := response.raise_for_status().json()["mode"]) != "hybrid":
                raise RuntimeError(f"Search fell back to {mode}.")
    base = seconds["alone"][WARM_UP:]
    for setting, times in seconds.items():
        median, p95 = (of(times[WARM_UP:]) / of(base) for of in (median_ms, p95_ms))
        ratios = f"{median:.2f} and {p95:.2f} times that alone"
        print(f"{call}, {setting}: {spread(times[WARM_UP:])}; {ratios}", flush=True)

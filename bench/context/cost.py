"""A context against a fast recall, called in turn on one store as it grows."""

import argparse
import random
import time
from datetime import UTC, datetime
from statistics import median

from django.db import connection
from django.test.utils import CaptureQueriesContext, override_settings

from bench.capture.extract import read_items
from bench.context.background import SIZE, background, on_the_subject
from bench.context.important import DATA, store
from bench.context.team import Team

SIZES = (500, 2_000, 8_000)
ROUNDS = 2
# As a store grows, its facts and decisions pile up. Its rules and open work do so far less.
PILING_UP = ("fact", "decision")


def run(team: Team, arguments: argparse.Namespace) -> None:
    tasks = [case["task"] for case in read_items(DATA / "important.test.jsonl")]
    scope = team.project("cost")
    first = background(datetime.now(UTC)) + on_the_subject("the budget")
    store(team, scope, first)
    piling = [memory for memory in first if memory.get("kind", "fact") in PILING_UP]
    draw = random.Random(3)
    for held, size in zip((SIZE, *SIZES), SIZES, strict=False):
        for start in range(held, size, SIZE):
            more = draw.choices(piling, k=SIZE)
            numbered = enumerate(more, start)
            store(team, scope, [one | {"text": f"{one['text']} ({at})"} for at, one in numbered])
        team.embed()
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")
        print(f"{size:>6,} memories: {compare(team, scope, tasks)}", flush=True)


def compare(team: Team, scope: str, tasks: list[str]) -> str:
    def recall(task: str) -> None:
        team.post("/recall", {"query": task, "scopes": [scope]})

    def untraced(task: str) -> None:
        with override_settings(TEAMLORE_TRACE_DAYS=0):
            recall(task)

    calls = (recall, lambda task: team.context(scope, task), untraced)
    seconds: list[list[float]] = [[] for _ in calls]
    for task in tasks * ROUNDS:
        for call, times in zip(calls, seconds, strict=True):
            started = time.perf_counter()
            call(task)
            times.append(time.perf_counter() - started)
    of_recall, of_context, of_untraced = (1000 * median(times) for times in seconds)
    queries = []
    for task in tasks:
        with CaptureQueriesContext(connection) as captured:
            team.context(scope, task)
        queries.append(len(captured))
    return (
        f"context {of_context:.1f} ms, recall {of_recall:.1f} ms ({of_untraced:.1f} untraced), "
        f"ratio {of_context / of_recall:.2f}, at most {max(queries)} queries"
    )

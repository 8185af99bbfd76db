"""Each job's first run on a project that has had none, at a tenth of the writes and at all."""

import time
import tracemalloc
from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from bench.year import story
from bench.year.story import DAYS
from bench.year.team import Team

JOBS = ("summarize", "decay", "reindex", "extract")


def run(writes: int, seed: int) -> None:
    sizes = (writes // 10, writes)
    teams = []
    for size in sizes:
        teams.append(Team(f"size-{size}", timezone.now() - timedelta(days=DAYS)))
        teams[-1].write([replace(write, project="fast") for write in story.year(size, seed)])
    print(
        f"| Job | Seconds at {sizes[0]:,} | At {sizes[1]:,} | Ratio | Peak MB | At {sizes[1]:,} |"
    )
    print("|---|---|---|---|---|---|")
    for name in JOBS:
        small, large = (_seconds(team, name) for team in teams)
        peaks = " | ".join(f"{_peak_megabytes(team, name):.1f}" for team in teams)
        print(f"| {name} | {small:.2f} | {large:.2f} | {large / small:.1f} | {peaks} |", flush=True)


def _seconds(team: Team, name: str) -> float:
    """Rolled back, so that each measurement starts from the same store."""
    with transaction.atomic():
        started = time.perf_counter()
        team.run_job(name, ["fast"])
        seconds = time.perf_counter() - started
        transaction.set_rollback(True)
    return seconds


def _peak_megabytes(team: Team, name: str) -> float:
    """In a run of its own, since tracing slows it."""
    tracemalloc.start()
    _seconds(team, name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6

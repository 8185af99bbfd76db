"""The background tasks. Their pending work is kept in Postgres.

A write wakes a task by name, and Celery beat wakes them all, so a lost wake-up only delays it.
"""

from collections.abc import Callable
from dataclasses import dataclass

from lorecore.long_work import longest_lock_wait
from memory.capture.careful import endpoint as careful_reader
from memory.capture.quick import task as quick_reader
from memory.contention import without_waiting
from memory.rules import vectors as rule_vectors
from memory.search import embedding
from memory.upkeep import runner
from memory.write.reconcile import task as reconciler
from permissions.models import Organisation


@dataclass(frozen=True)
class BackgroundTask:
    # Does one slice of the work whose turn it is, and returns its size. Workers may race.
    run: Callable[[], int]
    pending: Callable[[Organisation], int]


BACKGROUND_TASKS: dict[str, BackgroundTask] = {
    "embed": BackgroundTask(embedding.embed_slice, embedding.pending_count),
    "rules": BackgroundTask(rule_vectors.store_pending, rule_vectors.pending_count),
    "extract": BackgroundTask(
        without_waiting(quick_reader.read_pending), quick_reader.pending_count
    ),
    # It waits longer, since giving up loses an answer that was paid for.
    "readings": BackgroundTask(
        without_waiting(careful_reader.read_pending, at_most=longest_lock_wait()),
        careful_reader.pending_count,
    ),
    "reconcile": BackgroundTask(
        without_waiting(reconciler.reconcile_pending), reconciler.pending_count
    ),
    "jobs": BackgroundTask(without_waiting(runner.run_pending), runner.pending_count),
}


def pending(organisation: Organisation) -> dict[str, int]:
    return {name: task.pending(organisation) for name, task in BACKGROUND_TASKS.items()}

"""Background work that is waiting in Postgres.

A write wakes a chore by name, and beat sweeps them all, so a lost wake-up only delays it.
"""

from collections.abc import Callable
from dataclasses import dataclass

from memory import wakeups
from memory.capture import job as quick_reader
from memory.capture.careful import endpoint as careful_reader
from memory.recall import index
from memory.recall.check import vectors as rule_vectors
from memory.upkeep import runner
from memory.write.reconcile import job as reconciler
from permissions.models import Organisation

EMBEDDING_BATCH = 256


@dataclass(frozen=True)
class Chore:
    # Does one bounded batch, safely beside other workers, and says how much it did.
    run: Callable[[], int]
    pending: Callable[[Organisation], int]


def embed() -> int:
    embedded = index.embed_pending(EMBEDDING_BATCH)
    if embedded:
        # A memory is reconciled only once it has its vector.
        wakeups.after_commit("reconcile")
        wakeups.after_commit("rules")
    return embedded


CHORES: dict[str, Chore] = {
    "embed": Chore(embed, index.pending_count),
    "rules": Chore(rule_vectors.store_pending, rule_vectors.pending_count),
    "extract": Chore(quick_reader.read_pending, quick_reader.pending_count),
    "readings": Chore(careful_reader.read_pending, careful_reader.pending_count),
    "reconcile": Chore(reconciler.reconcile_pending, reconciler.pending_count),
    "jobs": Chore(runner.run_pending, runner.pending_count),
}


def pending(organisation: Organisation) -> dict[str, int]:
    return {name: chore.pending(organisation) for name, chore in CHORES.items()}

"""The `reindex` job: makes a scope's search index again from its records."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import QuerySet

from memory import access, wakeups
from memory.kinds import SUMMARY_KINDS
from memory.models import Memory
from memory.search import index
from memory.upkeep.run import BATCH, Run
from memory.write import copies, locks
from permissions.actor import Actor


def work(run: Run) -> Iterator[None]:
    if not run.dry_run:
        yield from _carry_verdicts(run)
        yield from _rebuild(run)
    # Private and restricted records are indexed too, and are left out of the counts.
    reader = run.actor()
    run.count("memories", access.memories(reader).filter(scope=run.scope).count())
    run.count("messages", access.messages(reader).count())
    run.count("documents", access.documents(reader).count())
    yield


def _carry_verdicts(run: Run) -> Iterator[None]:
    """Apply archiving and restriction to copies, for changes made by an earlier release."""
    system = run.actor(system=True)
    changed = access.memories(system).filter(scope=run.scope, version__gt=1)
    for batch in run.batches("verdicts", changed.exclude(kind__in=SUMMARY_KINDS).only("id")):
        _follow(system, run, changed.filter(id__in=[memory.id for memory in batch]))
        yield


@transaction.atomic
def _follow(system: Actor, run: Run, memories: QuerySet[Memory]) -> None:
    locks.lock_scopes([run.scope.id])
    copies.follow(system, list(memories.filter(restricted=True)), {"restricted": True})
    copies.follow_in_messages(system, list(memories.filter(restricted=False)))


def _rebuild(run: Run) -> Iterator[None]:
    system = run.actor(system=True)
    stages: dict[str, QuerySet] = {
        "memories": access.memories(system).filter(scope=run.scope),
        "messages": access.messages(system),
        "documents": access.documents(system),
    }
    for stage, records in stages.items():
        # One document may be megabytes long.
        for batch in run.batches(stage, records.only("id"), 1 if stage == "documents" else BATCH):
            index.renew(records.filter(id__in=[record.id for record in batch]))
            wakeups.after_commit("embed")
            yield
    index.drop_strays(run.scope, stages.values())

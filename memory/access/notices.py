"""What notices need of a memory's history, and the counts that are shown about them."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from lorecore.statements import array, fetch
from memory.access.rights import role_on
from memory.models import HeldMemory, Memory, NoticeCount, Revision
from permissions.actor import Actor
from permissions.roles import Role

# A session counts as live for this long after its last call.
LIVE_FOR = timedelta(hours=1)
SUCCESSORS = """
    WITH RECURSIVE chain (id) AS (
        SELECT unnest(%(ids)s::uuid[])
        UNION
        SELECT superseded_by_id FROM chain JOIN memory_memory USING (id)
        WHERE superseded_by_id IS NOT NULL
    )
    SELECT id FROM chain
"""


class LogEntry(NamedTuple):
    """A revision without its text or its author."""

    id: int
    version: int
    action: str
    job: str
    session: UUID | None
    at: datetime


def with_successors(memory_ids: Collection[UUID]) -> list[UUID]:
    """These ids and those of all that replaced them, to be put through the gate."""
    return [key for (key,) in fetch(SUCCESSORS, {"ids": array(memory_ids)})]


def revision_logs(shown: Collection[Memory]) -> dict[UUID, list[LogEntry]]:
    """For memories that have passed the gate, oldest first. It covers history that is hidden."""
    logs = defaultdict(list)
    rows = Revision.objects.filter(memory__in=[memory.id for memory in shown]).order_by("version")
    for memory_id, *entry in rows.values_list("memory", *LogEntry._fields):
        logs[memory_id].append(LogEntry(*entry))
    return logs


def snapshots(entries: Mapping[UUID, LogEntry]) -> dict[UUID, dict[str, Any]]:
    """Only for comparing. To show one, get it from `revisions_of`."""
    rows = Revision.objects.filter(id__in=[entry.id for entry in entries.values()])
    return dict(rows.values_list("memory", "snapshot"))


def live_holders(actor: Actor, memory: Memory) -> int | None:
    """How many live sessions were handed the memory. Only its writers are told."""
    if role_on(actor, memory) < Role.WRITER:
        return None
    since = timezone.now() - LIVE_FOR
    return HeldMemory.objects.filter(memory_id=memory.id, session__seen_at__gt=since).count()


def notice_counts(actor: Actor) -> QuerySet[NoticeCount]:
    return NoticeCount.objects.filter(scope__in=list(actor.roles))

"""The steps that every change to a stored memory shares."""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from lorecore.errors import Conflict
from memory import access
from memory.models import Edge, EdgeType, Memory, Status
from memory.write import copies, held_tasks, journal, locks
from memory.write.erasure import blanking
from permissions.actor import Actor
from permissions.roles import Role

# A summary of a memory is out of date, or too widely seen, once one of these changes.
SUMMARISED = frozenset(
    {"text", "reason", "body", "kind", "restricted", "superseded_by", "valid_until", "paths"}
)


def checkout(actor: Actor, memory_id: UUID | str, *, need: Role = Role.WRITER) -> Memory:
    """Authorise, take the scope's lock, and read the memory as it is under that lock."""
    locks.lock_scopes([access.get_memory(actor, memory_id).scope_id])
    memory = access.get_memory(actor, memory_id)
    is_own_proposal = not memory.published and memory.author == actor.principal
    access.require_role(
        actor, memory, Role.CONTRIBUTOR if is_own_proposal and need == Role.WRITER else need
    )
    if memory.scope.archived_at and need < Role.ADMIN:
        raise Conflict(f"{memory.scope} is archived, so it takes no writes.", code="scope_archived")
    return memory


def require_status(memory: Memory, allowed: Iterable[str], to: str) -> None:
    if memory.status not in allowed:
        raise Conflict(
            f"This memory is {memory.status}, so it cannot be {to}.", code="wrong_status"
        )


def require_version(memory: Memory, version: int | None) -> None:
    """`version` is the one that the caller last read. None skips the check."""
    if version not in (None, memory.version):
        raise Conflict(
            "This memory was changed while you were reading it: it is at version "
            f"{memory.version}, not {version}. Read it again.",
            code="stale_version",
        )


def commit(memory: Memory, *, actor: Actor, action: str, **changes: Any) -> Memory:
    """Store a change as the next version, with the event `memory.<action>`."""
    commit_many([memory], actor=actor, action=action, **changes)
    return memory


def commit_many(memories: Sequence[Memory], *, actor: Actor, action: str, **changes: Any) -> None:
    held_tasks.before_change(actor, memories, changes)
    journal.update(actor, memories, action, changes)
    if changes.keys() & {"text", "paths"}:
        # Unlink now, or lifting a rule would also lift one that no longer says the same.
        restatement_edges(memories).delete()
    # A summary stays valid when its source fades, but not when the source is archived or resolved.
    has_faded = actor.principal is None and action == "archived"
    has_ended = changes.get("status") in (Status.ARCHIVED, Status.RESOLVED) and not has_faded
    if has_ended or SUMMARISED & changes.keys():
        blanking.withdraw_summaries_of(actor, memories)
    if not has_faded:
        copies.follow(actor, memories, changes)


def restatement_edges(memories: Sequence[Memory]) -> QuerySet[Edge]:
    at_either_end = Q(source__in=memories) | Q(target__in=memories)
    return Edge.objects.filter(at_either_end, type=EdgeType.RESTATES)

"""Stores the results of comparisons, and unlinks restatements."""

from collections.abc import Sequence
from uuid import UUID

from django.db import transaction

from memory import access
from memory.models import Edge, EdgeType, Memory
from memory.write import authority, locks, supersession
from memory.write.commit import checkout, restatement_edges
from memory.write.reconcile import neighbours, pairs, policy
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience


@transaction.atomic
def store(*, actor: Actor, memory: Memory, found: Sequence[tuple[Memory, pairs.Relation]]) -> None:
    """Judging ran without the lock, so this skips any memory whose version has changed since."""
    locks.lock_scopes([memory.scope_id])
    if not access.memories(actor).filter(id=memory.id, version=memory.version).exists():
        return
    mark_reconciled(actor=actor, memories=[memory])
    outcomes = [
        (other, policy.outcome(relation, memory=memory, other=other)) for other, relation in found
    ]
    # A statement that would end several different ones is more likely misread than right.
    ended = [other for other, outcome in outcomes if outcome == "replaces"]
    are_one = Edge.objects.filter(type=EdgeType.RESTATES, source__in=ended, target__in=ended)
    ends_several = len(ended) > 1 and are_one.count() < len(ended) - 1
    for other, outcome in outcomes:
        current = neighbours.peers(actor, memory).filter(id=other.id, version=other.version)
        if outcome == "compatible" or not neighbours.is_comparable(memory) or not current.exists():
            continue
        older, newer = policy.in_order(other, memory)
        if outcome == "restates":
            supersession.link(newer, EdgeType.RESTATES, [older])
            events.record(actor, "memory.linked", Audience.MEMORY, [newer])
        elif outcome == "replaces" and not ends_several:
            supersession.replace_or_contest(actor, new=newer, old=older)
        else:
            supersession.contest(actor, newer, older)


@transaction.atomic
def mark_reconciled(*, actor: Actor, memories: Sequence[Memory]) -> None:
    """A memory that has changed since it was read stays pending."""
    locks.lock_scopes(memory.scope_id for memory in memories)
    for version in {memory.version for memory in memories}:
        ids = [memory.id for memory in memories if memory.version == version]
        access.memories(actor).filter(id__in=ids, version=version).update(unreconciled=False)
    for memory in memories:
        memory.unreconciled = False


@transaction.atomic
def unlink(*, actor: Actor, memory_id: UUID | str) -> Memory:
    """Remove the links that mark a memory as a restatement of others."""
    memory = checkout(actor, memory_id)
    authority.require(actor, memory, "unlink")
    visible = access.memories(actor).values("id")
    removed, _ = restatement_edges([memory]).filter(source__in=visible, target__in=visible).delete()
    if removed:
        events.record(actor, "memory.unlinked", Audience.MEMORY, [memory])
    return memory

"""Supersession, conflicts and other edges between memories. The caller holds the scope's lock."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Q, QuerySet

from lorecore import limits
from lorecore.errors import Invalid
from memory import access
from memory.kinds import RULES
from memory.models import Edge, EdgeType, Memory, Status
from memory.write import authority, held_tasks
from memory.write.commit import commit, require_status
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience
from permissions.roles import Role


def link(source: Memory, type: EdgeType, targets: Sequence[Memory]) -> None:
    if any(target.subject != source.subject for target in targets):
        raise Invalid(f"{type}: a memory can be linked only to others of the same subject.")
    edges = [Edge(source=source, type=type, target=one) for one in targets if one != source]
    Edge.objects.bulk_create(edges, ignore_conflicts=True)


def fetch(actor: Actor, field: str, ids: Sequence[UUID | str]) -> list[Memory]:
    limits.check_size(field, len(ids), limits.LIST_ITEMS, "items")
    return [access.get_memory(actor, memory_id) for memory_id in dict.fromkeys(ids)]


def fetch_replaced(actor: Actor, memory: Memory, ids: Sequence[UUID | str]) -> list[Memory]:
    """The memories that `memory` names in `supersedes`, if it may name them."""
    targets = [target for target in fetch(actor, "supersedes", ids) if target != memory]
    for target in targets:
        if target.subject != memory.subject:
            raise Invalid("supersedes: a memory replaces only one of the same subject.")
        if memory.published:
            access.require_role(actor, target, Role.WRITER)
        same_readers = not (memory.restricted or target.restricted) or (
            access.same_audience(actor, memory).filter(id=target.id).exists()
        )
        if target.scope_id != memory.scope_id or not same_readers:
            raise Invalid("supersedes: a memory replaces only one with the same scope and readers.")
        if target.superseded_by_id != memory.id:
            require_status(target, [Status.ACTIVE], "superseded")
    if memory.published:
        held_tasks.require_not_held(actor, targets)
    return targets


def take_effect(actor: Actor, memory: Memory, replaced: Sequence[Memory] = ()) -> None:
    """Call when a memory becomes active. It replaces those it names, and takes over its key."""
    for old in replaced:
        replace_or_contest(actor, new=memory, old=old)
    if memory.key:
        _take_slot(actor, memory)


def replace_or_contest(
    actor: Actor, *, new: Memory, old: Memory, on_word_of: Memory | None = None
) -> None:
    if old.status != Status.ACTIVE:
        return
    if authority.outranks(on_word_of or new, old) and not held_tasks.held_against(actor, [old]):
        supersede(actor, new=new, old=old)
    else:
        contest(actor, new, old)


def supersede(actor: Actor, *, new: Memory, old: Memory) -> None:
    # A value that came back took effect when it was repeated.
    began = new.occurred_at if new.occurred_at >= old.occurred_at else new.said_at
    link(new, EdgeType.SUPERSEDES, [old])
    conflict_edges([new, old]).delete()
    commit(
        old,
        actor=actor,
        action="superseded",
        status=Status.SUPERSEDED,
        superseded_by=new,
        ended_at=max(began, old.occurred_at),
    )


def contest(actor: Actor, new: Memory, old: Memory) -> None:
    """Both stay active, each in the other's `conflicts_with`, until somebody settles it."""
    if not conflict_edges([new, old]).exists():
        link(new, EdgeType.CONTRADICTS, [old])
        events.record(actor, "memory.conflicted", Audience.MEMORY, [new, old])


def conflict_edges(among: Sequence[Memory]) -> QuerySet[Edge]:
    return Edge.objects.filter(type=EdgeType.CONTRADICTS, source__in=among, target__in=among)


def linked_by(type: EdgeType, memories: Sequence[Memory]) -> Q:
    """Matches the memories linked to these by an edge of this type, in either direction."""
    edges = Edge.objects.filter(type=type)
    targets = edges.filter(source__in=memories).values("target")
    sources = edges.filter(target__in=memories).values("source")
    return Q(id__in=targets) | Q(id__in=sources)


def opponents(actor: Actor, memory: Memory) -> QuerySet[Memory]:
    return access.memories(actor).filter(
        linked_by(EdgeType.CONTRADICTS, [memory]), status=Status.ACTIVE
    )


def restatements(actor: Actor, rule: Memory) -> list[Memory]:
    """The rules that restate this one, directly or through others, and share its status.

    Only rules count, since two tasks in similar words may be two pieces of work.
    """
    if rule.kind not in RULES:
        return []
    peers = access.same_audience(actor, rule).select_related("scope")
    peers = peers.filter(kind=rule.kind, status=rule.status, ended_at=rule.ended_at)
    found, newest = [rule], [rule]
    while newest:
        linked = linked_by(EdgeType.RESTATES, newest)
        newest = [one for one in peers.filter(linked) if one not in found]
        found += newest
    return found[1:]


def current_successor(actor: Actor, memory: Memory) -> Memory | None:
    """The active memory at the end of its chain of successors."""
    passed = {memory.id}
    while (next_id := memory.superseded_by_id) and next_id not in passed:
        passed.add(next_id)
        successor = access.memories(actor).filter(id=next_id).first()
        if successor is None or successor.status == Status.ACTIVE:
            return successor
        memory = successor
    return None


def in_slot(actor: Actor, memory: Memory) -> QuerySet[Memory]:
    return access.same_audience(actor, memory).filter(key=memory.key)


def _take_slot(actor: Actor, memory: Memory) -> None:
    rivals = list(in_slot(actor, memory).filter(status=Status.ACTIVE).order_by("occurred_at"))
    for rival in rivals:
        if rival.said_at > memory.said_at and authority.outranks(rival, memory):
            _file_in_the_past(actor, memory, rival)
            return
    for rival in rivals:
        if rival.said_at > memory.said_at:
            contest(actor, memory, rival)
        else:
            replace_or_contest(actor, new=memory, old=rival)


def _file_in_the_past(actor: Actor, memory: Memory, current: Memory) -> None:
    """A value that arrives late goes between its neighbours in time, so that `as_of` finds it."""
    past = in_slot(actor, memory).filter(status=Status.SUPERSEDED).order_by("occurred_at")
    successor = past.filter(occurred_at__gt=memory.occurred_at).first() or current
    before = past.filter(occurred_at__lte=memory.occurred_at, ended_at__gt=memory.occurred_at)
    for predecessor in before:
        if authority.outranks(memory, predecessor):
            Edge.objects.filter(type=EdgeType.SUPERSEDES, target=predecessor).delete()
            supersede(actor, new=memory, old=predecessor)
    supersede(actor, new=successor, old=memory)

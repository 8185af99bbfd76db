"""The edges and citations that an actor sees: only those whose two ends it sees."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from django.db.models import Q, QuerySet

from memory.access.records import conversation_filter, memories, messages
from memory.access.scopes import ScopeFilter
from memory.models import Citation, Edge, EdgeType, Memory, Status
from permissions.actor import Actor


def edges(actor: Actor, scope_filter: ScopeFilter | None = None) -> QuerySet[Edge]:
    visible = memories(actor, scope_filter)
    return Edge.objects.filter(source__in=visible, target__in=visible)


def citations(actor: Actor, scope_filter: ScopeFilter | None = None) -> QuerySet[Citation]:
    return Citation.objects.filter(
        memory__in=memories(actor, scope_filter), message__in=messages(actor, scope_filter)
    )


def citations_of(actor: Actor, shown: Sequence[Memory]) -> QuerySet[Citation]:
    """A cheaper `citations`, for memories that have passed the gate already."""
    visible = conversation_filter(actor, prefix="message__conversation__")
    return Citation.objects.filter(visible, memory__in=shown, message__erased=False)


def related_ids(actor: Actor, shown: Sequence[Memory]) -> dict[UUID, dict[str, list[str]]]:
    """For memories that have passed the gate: the visible ones that each points to, by edge type.

    A conflict counts in both directions while the other memory is active, and `superseded_by`
    counts as a type. Most memories have no edges, so rights are checked only once some are found.
    """
    ids = [memory.id for memory in shown]
    rows = Edge.objects.filter(Q(source__in=ids) | Q(target__in=ids, type=EdgeType.CONTRADICTS))
    pointers = [(one.id, "superseded_by", one.superseded_by_id) for one in shown]
    for source, type, target in rows.order_by("id").values_list("source", "type", "target"):
        pointers.append((source, type, target))
        if type == EdgeType.CONTRADICTS:
            pointers.append((target, type, source))
    related: dict[UUID, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    if others := {other for _, _, other in pointers if other}:
        status = dict(memories(actor).filter(id__in=others).values_list("id", "status"))
        for owner, type, other in pointers:
            if other in status and (type != EdgeType.CONTRADICTS or status[other] == Status.ACTIVE):
                related[owner][type].append(str(other))
    return related

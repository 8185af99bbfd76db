"""The edges and citations that an actor sees: only those whose two ends it sees."""

from django.db.models import QuerySet

from memory.access.records import memories, messages
from memory.access.scopes import ScopeFilter
from memory.models import Citation, Edge
from permissions.actor import Actor


def edges(actor: Actor, scope_filter: ScopeFilter | None = None) -> QuerySet[Edge]:
    visible = memories(actor, scope_filter)
    return Edge.objects.filter(source__in=visible, target__in=visible)


def citations(actor: Actor, scope_filter: ScopeFilter | None = None) -> QuerySet[Citation]:
    return Citation.objects.filter(
        memory__in=memories(actor, scope_filter), message__in=messages(actor, scope_filter)
    )

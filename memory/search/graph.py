"""Entities and their relations, computed from the memories that the caller sees."""

from typing import NamedTuple

from django.db.models import QuerySet

from memory import access
from memory.access import ScopeFilter
from memory.models import Memory
from memory.models.memories import in_force
from memory.search import store
from memory.text.entities import entity_key, entity_names
from permissions.actor import Actor


class Entity(NamedTuple):
    key: str
    # As its newest memory spells it.
    name: str
    memory_count: int


def entities(
    actor: Actor, scope_filter: ScopeFilter | None, *, after: str = "", limit: int
) -> list[Entity]:
    """In the order of their keys."""
    rule = access.memory_filter(actor, scope_filter) & in_force()
    rows = store.entity_counts(rule, after=after, limit=limit)
    named = access.memories(actor, scope_filter).filter(in_force()).only("entities", "relation")
    newest = named.in_bulk([row[2] for row in rows])
    return [
        Entity(key, spelling(key, newest[id]) if id in newest else key, count)
        for key, count, id in rows
    ]


def memories_about(actor: Actor, scope_filter: ScopeFilter | None, name: str) -> QuerySet[Memory]:
    return access.memories(actor, scope_filter).filter(
        in_force(), entity_keys__contains=[entity_key(name)]
    )


def spelling(key: str, memory: Memory) -> str:
    names = entity_names(memory.entities, memory.relation)
    return next((name for name in names if entity_key(name) == key), key)

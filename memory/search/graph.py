"""Entities and their relations, computed from the memories that the caller sees."""

from typing import NamedTuple

from django.db import connection
from django.db.models import QuerySet

from memory import access
from memory.access import ScopeFilter
from memory.models import Memory
from memory.models.memories import in_force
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
    named = _current(actor, scope_filter).exclude(entity_keys=[])
    if not named.exists():
        return []
    inner, parameters = named.values("id", "entity_keys", "created_at").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(
            f"""
            SELECT name, count(*), (array_agg(id ORDER BY created_at DESC))[1]
            FROM ({inner}) AS visible, unnest(entity_keys) AS name
            WHERE name > %s GROUP BY name ORDER BY name LIMIT %s
            """,
            [*parameters, after, limit],
        )
        rows = cursor.fetchall()
    newest = named.only("entities", "relation").in_bulk([row[2] for row in rows])
    return [
        Entity(key, spelling(key, newest[id]) if id in newest else key, count)
        for key, count, id in rows
    ]


def memories_about(actor: Actor, scope_filter: ScopeFilter | None, name: str) -> QuerySet[Memory]:
    return _current(actor, scope_filter).filter(entity_keys__contains=[entity_key(name)])


def spelling(key: str, memory: Memory) -> str:
    names = entity_names(memory.entities, memory.relation)
    return next((name for name in names if entity_key(name) == key), key)


def _current(actor: Actor, scope_filter: ScopeFilter | None) -> QuerySet[Memory]:
    return access.memories(actor, scope_filter).filter(in_force())

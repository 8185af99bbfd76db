"""Search results' records, fetched by id through the gate.

Every search does this, and the ORM takes longer to build the query than Postgres takes to run it.
"""

from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

from django.db.models import Q

from lorecore.statements import array, columns, fetch, instance
from memory.access.records import memory_filter, message_filter
from memory.access.scopes import ScopeFilter
from memory.access.sql import condition
from memory.access.withheld import SPANS, Span
from memory.models import Conversation, Memory, Message
from permissions.actor import Actor
from permissions.models import Scope

# One id at a time, or the prepared plan might start from a large scope instead of from the ids.
MEMORIES = f"""
    SELECT {columns(Memory, "memory")}, {columns(Scope, "scope")}
    FROM unnest(%(ids)s::uuid[]) AS wanted (key), LATERAL (
        SELECT * FROM memory_memory WHERE id = wanted.key AND {{gate}} OFFSET 0
    ) AS memory, LATERAL (
        SELECT * FROM permissions_scope WHERE id = memory.scope_id OFFSET 0
    ) AS scope
"""
MESSAGES = f"""
    SELECT found.*, {SPANS} FROM unnest(%(ids)s::uuid[]) AS wanted (key), LATERAL (
        SELECT {columns(Message, "message")}, {columns(Conversation, "conversation")}
        FROM memory_message AS message
        JOIN memory_conversation AS conversation ON conversation.id = message.conversation_id
        WHERE message.id = wanted.key AND {{gate}} OFFSET 0
    ) AS found
"""


def memories_by_id(
    actor: Actor, scope_filter: ScopeFilter | None, ids: Iterable[UUID]
) -> list[Memory]:
    """Those of `memories` that have these ids, each with its scope."""
    rows = _load(MEMORIES, memory_filter(actor, scope_filter), ids, Memory, "scope")
    return [memory for memory, _ in rows]


def messages_by_id(
    actor: Actor, scope_filter: ScopeFilter | None, ids: Iterable[UUID]
) -> list[tuple[Message, list[Span]]]:
    """Those of `messages` that have these ids, each with its conversation and withheld spans."""
    rows = _load(MESSAGES, message_filter(actor, scope_filter), ids, Message, "conversation")
    return [(message, [Span(*span) for span in row[-1]]) for message, row in rows]


def _load(
    query: str, rule: Q, ids: Iterable[UUID], model: Any, parent_field: str
) -> Iterator[tuple[Any, tuple]]:
    gate = condition(rule)
    values = gate.values | {"ids": array(set(ids))}
    parent_model = model._meta.get_field(parent_field).related_model
    width, parent_width = (len(each._meta.concrete_fields) for each in (model, parent_model))
    parents = {}
    for row in fetch(query.format(gate=gate.text), values, prepare=True):
        record = instance(model, row[:width])
        key = getattr(record, f"{parent_field}_id")
        if key not in parents:
            parents[key] = instance(parent_model, row[width : width + parent_width])
        setattr(record, parent_field, parents[key])
        yield record, row

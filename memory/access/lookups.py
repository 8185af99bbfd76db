"""Search results' records, fetched by id through the gate.

Every search does this, and the ORM takes longer to build the query than Postgres takes to run it.
"""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db.models import Q

from lorecore.statements import array, columns, fetch, instance
from memory.access.records import memory_filter, message_filter
from memory.access.scopes import ScopeFilter
from memory.access.sql import condition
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
    SELECT found.* FROM unnest(%(ids)s::uuid[]) AS wanted (key), LATERAL (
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
    return _load(MEMORIES, memory_filter(actor, scope_filter), ids, Memory, "scope")


def messages_by_id(
    actor: Actor, scope_filter: ScopeFilter | None, ids: Iterable[UUID]
) -> list[Message]:
    """Those of `messages` that have these ids, each with its conversation."""
    return _load(MESSAGES, message_filter(actor, scope_filter), ids, Message, "conversation")


def _load(query: str, rule: Q, ids: Iterable[UUID], model: Any, parent_field: str) -> list:
    gate = condition(rule)
    values = gate.values | {"ids": array(set(ids))}
    width = len(model._meta.concrete_fields)
    parent_model = model._meta.get_field(parent_field).related_model
    parents, records = {}, []
    for row in fetch(query.format(gate=gate.text), values, prepare=True):
        record = instance(model, row[:width])
        key = getattr(record, f"{parent_field}_id")
        if key not in parents:
            parents[key] = instance(parent_model, row[width:])
        setattr(record, parent_field, parents[key])
        records.append(record)
    return records

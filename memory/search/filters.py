"""Which entries a search may read: the gate's own rules, and then the caller's filters."""

import functools
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Q, QuerySet

from lorecore.statements import array
from memory import access
from memory.access import ScopeFilter
from memory.kinds import Kind
from memory.models import IndexEntry, Status
from memory.search.entries import DOCUMENT, MESSAGE
from permissions.actor import Actor

MEMORY = "memory"
SOURCES = (MEMORY, MESSAGE, DOCUMENT)
# A kept plan goes through a list of values for each row, where a new one would hash them.
MOST_PLAIN_VALUES = 60

Clause = tuple[str, list[Any]]


@dataclass(frozen=True)
class Filters:
    # From `access.scope_filter`. None covers all that the actor sees.
    scope_filter: ScopeFilter | None = None
    sources: Collection[str] = SOURCES
    # Of memories. None is every kind.
    kinds: Collection[str] | None = None
    since: datetime | None = None
    until: datetime | None = None
    as_of: datetime | None = None
    archived: bool = False
    # Any further condition on Memory, or on Message.
    memories: Q | None = None
    messages: Q | None = None

    @property
    def statuses(self) -> list[str]:
        ended = [Status.SUPERSEDED, Status.RESOLVED] if self.as_of else []
        faded = [Status.ARCHIVED] if self.archived else []
        return [status.value for status in (Status.ACTIVE, *ended, *faded)]


@dataclass(frozen=True)
class Visible:
    """A WHERE clause over memory_indexentry."""

    sql: str
    values: list[Any]
    scope_ids: list[UUID]
    # Those whose entries it may hold, with "" for the general ones. Empty if they are not known.
    subjects: list[str]
    # Whether one plan serves whatever its values are.
    is_plain: bool


def visible_entries(actor: Actor, filters: Filters, now: datetime) -> Visible:
    scope_filter = filters.scope_filter
    scope_ids = _scopes_touched(actor, scope_filter)
    kinds: list[str] = []
    branches: list[Clause] = [("false", [])]
    audience = _compiled(access.conversation_filter(actor, scope_filter))
    if MEMORY in filters.sources:
        kinds += map(str, Kind.values if filters.kinds is None else filters.kinds)
        branches.append(_memories(actor, filters, filters.as_of or now))
    if MESSAGE in filters.sources:
        kinds.append(MESSAGE)
        clauses = [("kind = 'message'", []), audience]
        if filters.messages is not None:
            clauses.append(_among(access.messages(actor, scope_filter).filter(filters.messages)))
        branches.append(_joined("AND", clauses))
    if DOCUMENT in filters.sources:
        kinds.append(DOCUMENT)
        branches.append(_joined("AND", [("kind = 'document'", []), audience]))
    # The first clause says nothing new, but it is the one that an index can serve.
    clauses = [("scope_id = ANY(%s) AND kind = ANY(%s)", [array(scope_ids), array(kinds)])]
    subjects = _subjects_touched(actor)
    if subjects:
        clauses.append(("subject = ANY(%s)", [array(subjects)]))
    clauses.append(_joined("OR", branches))
    if filters.since:
        clauses.append(("occurred_at >= %s", [filters.since]))
    if filters.until:
        clauses.append(("occurred_at <= %s", [filters.until]))
    if filters.as_of:
        clauses.append(("coalesce(valid_from, occurred_at) <= %s", [filters.as_of]))
    sql, values = _joined("AND", clauses)
    narrowing = (filters.since, filters.until, filters.as_of, filters.memories, filters.messages)
    is_plain = len(values) <= MOST_PLAIN_VALUES and not any(narrowing)
    return Visible(sql, values, scope_ids, subjects, is_plain)


def _memories(actor: Actor, filters: Filters, moment: datetime) -> Clause:
    clauses = [
        _compiled(access.memory_filter(actor, filters.scope_filter, id_field="record_id")),
        ("published AND status = ANY(%s)", [array(filters.statuses)]),
        ("valid_from IS NULL OR valid_from <= %s", [moment]),
        ("valid_until IS NULL OR valid_until > %s", [moment]),
    ]
    if filters.as_of:
        clauses.append(("ended_at IS NULL OR ended_at > %s", [moment]))
    if filters.memories is not None:
        clauses.append(
            _among(access.memories(actor, filters.scope_filter).filter(filters.memories))
        )
    return _joined("AND", clauses)


def _subjects_touched(actor: Actor) -> list[str]:
    if actor.subject:
        return ["", actor.subject]
    return [] if actor.every_subject or actor.system else ["", *sorted(actor.other_subjects)]


def _scopes_touched(actor: Actor, scope_filter: ScopeFilter | None) -> list[UUID]:
    if scope_filter is not None:
        return sorted({*scope_filter.scope_ids, *scope_filter.linked})
    seen = access.effective_permissions(actor)
    return sorted({*seen.roles, *seen.linked, *seen.granted_scope_ids})


@functools.lru_cache(maxsize=256)
def _compiled(condition: Q) -> Clause:
    """Cached by the rule's own value, so a change of rights is a different key."""
    query = IndexEntry.objects.filter(condition).query
    try:
        sql, values = query.get_compiler(connection=connection).compile(query.where)
    except EmptyResultSet:
        return "false", []
    return sql, list(values)


def _among(records: QuerySet) -> Clause:
    try:
        sql, values = records.values("id").query.get_compiler(connection=connection).as_sql()
    except EmptyResultSet:
        return "false", []
    return f"record_id IN ({sql})", list(values)


def _joined(word: str, clauses: list[Clause]) -> Clause:
    sql = f" {word} ".join(f"({text})" for text, _ in clauses)
    return sql, [value for _, values in clauses for value in values]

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

from memory import access
from memory.access import Reach
from memory.kinds import Kind
from memory.models import IndexEntry, Status
from memory.recall.entries import DOCUMENT, MESSAGE
from permissions.actor import Actor
from permissions.statements import array

MEMORY = "memory"
SOURCES = (MEMORY, MESSAGE, DOCUMENT)
# A kept plan goes through a list of values for each row, where a new one would hash them.
MOST_PLAIN_VALUES = 60

Clause = tuple[str, list[Any]]


@dataclass(frozen=True)
class Filters:
    # From `access.reach`. None covers all that the actor sees.
    reach: Reach | None = None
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
    reach = filters.reach
    scope_ids = _scopes_touched(actor, reach)
    kinds: list[str] = []
    branches: list[Clause] = [("false", [])]
    audience = _compiled(access.conversation_filter(actor, reach))
    if MEMORY in filters.sources:
        kinds += map(str, Kind.values if filters.kinds is None else filters.kinds)
        branches.append(_memories(actor, filters, filters.as_of or now))
    if MESSAGE in filters.sources:
        kinds.append(MESSAGE)
        clauses = [("kind = 'message'", []), audience]
        if filters.messages is not None:
            clauses.append(_among(access.messages(actor, reach).filter(filters.messages)))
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
        _compiled(access.memory_filter(actor, filters.reach, id_field="record_id")),
        ("published AND status = ANY(%s)", [array(filters.statuses)]),
        ("valid_from IS NULL OR valid_from <= %s", [moment]),
        ("valid_until IS NULL OR valid_until > %s", [moment]),
    ]
    if filters.as_of:
        clauses.append(("ended_at IS NULL OR ended_at > %s", [moment]))
    if filters.memories is not None:
        clauses.append(_among(access.memories(actor, filters.reach).filter(filters.memories)))
    return _joined("AND", clauses)


def _subjects_touched(actor: Actor) -> list[str]:
    if actor.subject:
        return ["", actor.subject]
    return [] if actor.every_subject or actor.custodian else ["", *sorted(actor.other_subjects)]


def _scopes_touched(actor: Actor, reach: Reach | None) -> list[UUID]:
    if reach is not None:
        return sorted({*reach.scope_ids, *reach.linked})
    seen = access.sight(actor)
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

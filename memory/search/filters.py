"""Which entries a search may read: the gate's own rules, and then the caller's filters."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_
from uuid import UUID

from django.db.models import Q

from memory import access
from memory.access import ScopeFilter
from memory.kinds import Kind
from memory.models import Status
from memory.models.memories import within_window
from memory.search.entries import DOCUMENT, MESSAGE
from permissions.actor import Actor

MEMORY = "memory"
SOURCES = (MEMORY, MESSAGE, DOCUMENT)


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
    # The first and last moments of periods. If there are any, a record must lie in one.
    periods: Collection[tuple[datetime, datetime]] = ()
    archived: bool = False
    # Also what has been superseded or resolved.
    ended: bool = False
    # Any further condition on Memory.
    memories: Q | None = None

    @property
    def statuses(self) -> list[str]:
        ended = [Status.SUPERSEDED, Status.RESOLVED] if self.as_of or self.ended else []
        archived = [Status.ARCHIVED] if self.archived else []
        return [status.value for status in (Status.ACTIVE, *ended, *archived)]

    def memory_condition(self, now: datetime) -> Q:
        """The statuses, kinds and times that were asked for. It suits memories and the index."""
        wanted = Q(published=True, status__in=self.statuses) & within_window(self.as_of or now)
        if self.kinds is not None:
            wanted &= Q(kind__in=self.kinds)
        if self.as_of:
            wanted &= ~Q(valid_from=None) | Q(occurred_at__lte=self.as_of)
            wanted &= Q(ended_at=None) | Q(ended_at__gt=self.as_of)
        return wanted

    def time_condition(self, field: str, *, is_memory: bool = False) -> Q:
        """The times that were asked for. A memory's `as_of` is in `memory_condition`."""
        bounds = [("gte", self.since), ("lte", self.until), ("lte", not is_memory and self.as_of)]
        spans = (Q((f"{field}__gte", a), (f"{field}__lte", b)) for a, b in self.periods)
        limits = Q(*((f"{field}__{lookup}", bound) for lookup, bound in bounds if bound))
        return limits & reduce(or_, spans, Q())


def entry_filter(actor: Actor, filters: Filters, now: datetime) -> Q:
    """The index entries that the actor sees and that pass the filters."""
    scope_filter = filters.scope_filter
    kinds = [source for source in (MESSAGE, DOCUMENT) if source in filters.sources]
    branches = []
    if kinds:
        passages = Q(kind__in=kinds) & access.conversation_filter(actor, scope_filter)
        branches.append(passages & filters.time_condition("occurred_at"))
    if MEMORY in filters.sources:
        kinds = [*kinds, *(Kind.values if filters.kinds is None else filters.kinds)]
        memories = access.memory_filter(actor, scope_filter, id_field="record_id")
        if filters.memories is not None:
            matching = access.memories(actor, scope_filter).filter(filters.memories)
            memories &= Q(record_id__in=matching.values("id"))
        branches.append(memories & filters.memory_condition(now))
    # The branches imply the scopes and subjects, but Postgres needs them here to use an index.
    indexed = Q(scope_id__in=scopes_covered(actor, scope_filter), kind__in=kinds)
    if subjects := subjects_covered(actor):
        indexed &= Q(subject__in=subjects)
    return (
        indexed & filters.time_condition("occurred_at", is_memory=True) & reduce(or_, branches, Q())
    )


def subjects_covered(actor: Actor) -> list[str]:
    if actor.subject:
        return ["", actor.subject]
    return [] if actor.every_subject or actor.system else ["", *sorted(actor.other_subjects)]


def scopes_covered(actor: Actor, scope_filter: ScopeFilter | None) -> list[UUID]:
    if scope_filter is not None:
        return sorted({*scope_filter.scope_ids, *scope_filter.linked})
    permissions = access.effective_permissions(actor)
    return sorted({*permissions.roles, *permissions.linked, *permissions.granted_scope_ids})

"""The traces and evaluation cases that an actor sees."""

from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from memory.access.records import documents, memories, messages
from memory.access.scopes import ScopeFilter
from memory.models import Case, Expectation, Trace
from permissions.actor import Actor
from permissions.directory import one
from permissions.names import as_ids


def oldest_trace_kept() -> datetime:
    return timezone.now() - timedelta(days=settings.TEAMLORE_TRACE_DAYS)


def traces(actor: Actor) -> QuerySet[Trace]:
    """A person's own and their agents'. An agent's own, made in the same capacity and for the
    same owner. The records that they list must pass the gate again."""
    principal = actor.principal
    if principal is None:
        return Trace.objects.none()
    found = Trace.objects.filter(
        person_id=principal.owner_id or principal.id, created_at__gt=oldest_trace_kept()
    )
    if not actor.every_subject:
        found = found.filter(subject=actor.subject)
    if not principal.is_person:
        found = found.filter(author=principal, acting_for=actor.acting_for)
    if actor.limits.scope_ids is not None:
        found = found.filter(scope_ids__contained_by=list(actor.limits.scope_ids))
    return found


def get_trace(actor: Actor, trace_id: UUID | str) -> Trace:
    found = traces(actor).select_related("author", "acting_for").filter(id__in=as_ids(trace_id))
    return one(found, "such trace")


def cases(actor: Actor, scope_filter: ScopeFilter | None = None) -> QuerySet[Case]:
    """A query says something about its answers, so a case is hidden if any of them is."""
    hidden = Expectation.objects.filter(case=OuterRef("id"))
    for visible in (memories(actor), messages(actor), documents(actor)):
        hidden = hidden.filter(~Exists(visible.filter(id=OuterRef("record_id"))))
    scope_ids = [
        key for key in actor.roles if scope_filter is None or key in scope_filter.scope_ids
    ]
    return Case.objects.filter(~Exists(hidden), scope_id__in=scope_ids)


def get_case(actor: Actor, case_id: UUID | str) -> Case:
    found = cases(actor).select_related("scope", "author").filter(id__in=as_ids(case_id))
    return one(found, "such case")

"""Recording events. Call these inside the transaction that makes the change."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction

from lorecore import long_work, wakeups
from permissions.actor import Actor
from permissions.models import Audience, Event, Principal, Scope
from permissions.names import as_ids


def record(actor: Actor, type: str, audience: Audience, rows: Sequence[Any], **detail: Any) -> None:
    """One event for each memory, conversation or document."""
    common = {"type": type, "audience": audience, "detail": detail}
    _store(actor, [Event(scope_id=row.scope_id, object_id=row.id, **common) for row in rows])


def audit(
    actor: Actor,
    type: str,
    scope: Scope,
    object_id: UUID,
    *,
    recipient: Principal | None = None,
    **detail: Any,
) -> None:
    """A change of members, rights or policy, for those who manage the scope."""
    event = Event(
        type=type,
        audience=Audience.ADMIN,
        scope=scope,
        object_id=object_id,
        recipient=recipient,
        detail=detail,
    )
    _store(actor, [event])


def resync(actor: Actor, principals: Iterable[Principal]) -> None:
    """Tell these principals that their rights changed."""
    _store(
        actor,
        [Event(type="resync", audience=Audience.RECIPIENT, recipient=one) for one in principals],
    )


def resync_scope(actor: Actor, scope: Scope) -> None:
    """Tell a scope's readers that what they see in it changed in a way no other event shows."""
    _store(actor, [Event(type="resync", audience=Audience.SCOPE, scope=scope)])


def latest_about(member: Principal, type: str) -> Event | None:
    """For rules that depend on an account's history. Do not show it: it has not passed the gate."""
    log = Event.objects.filter(organisation=member.organisation_id, type=type, object_id=member.id)
    return log.order_by("at").last()


def sequence_of(actor: Actor, event_id: str) -> int | None:
    """A cursor's place in the log. It stays valid even if its event has become hidden since."""
    log = Event.objects.filter(organisation=actor.organisation, id__in=as_ids(event_id))
    return log.values_list("sequence", flat=True).first()


def _store(actor: Actor, events: list[Event]) -> None:
    if not events:
        return
    for event in events:
        event.organisation = actor.organisation
        event.author, event.acting_for, event.job = actor.principal, actor.acting_for, actor.job
    Event.objects.bulk_create(events)
    long_work.note_write()
    transaction.on_commit(partial(wakeups.wake_sockets, actor.organisation.id), robust=True)

"""Recording events. Call these inside the transaction that makes the change."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction

from lorecore import wakeups
from permissions.actor import Actor
from permissions.models import Event, Principal, Scope, Subject


def record(actor: Actor, type: str, subject: Subject, rows: Sequence[Any], **detail: Any) -> None:
    """One event for each memory, conversation or document."""
    common = {"type": type, "subject": subject, "detail": detail}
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
        subject=Subject.ADMIN,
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
        [Event(type="resync", subject=Subject.RECIPIENT, recipient=one) for one in principals],
    )


def resync_scope(actor: Actor, scope: Scope) -> None:
    """Tell a scope's readers that what they see in it changed in a way no other event shows."""
    _store(actor, [Event(type="resync", subject=Subject.SCOPE, scope=scope)])


def _store(actor: Actor, events: list[Event]) -> None:
    if not events:
        return
    for event in events:
        event.organisation = actor.organisation
        event.author, event.acting_for, event.job = actor.principal, actor.acting_for, actor.job
    Event.objects.bulk_create(events)
    transaction.on_commit(partial(wakeups.wake_sockets, actor.organisation.id), robust=True)

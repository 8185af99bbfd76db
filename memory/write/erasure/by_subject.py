"""Erasing an end user. Their rows are deleted, since even a tombstone would hold their id."""

from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Max, Q, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from lorecore.errors import Invalid
from memory import access
from memory.access.subjects import pseudonym
from memory.models import Case, IndexEntry, Status, Trace
from memory.write import locks
from memory.write.drafts import check_subject
from memory.write.erasure import blanking, erase, sizing
from memory.write.erasure.values.places import tokens
from permissions import events, people
from permissions.actor import Actor
from permissions.models import Event, Scope, ScopeKind
from permissions.roles import Role

ERASED = "subject.erased"


class Receipt(NamedTuple):
    memories: int
    conversations: int
    messages: int
    documents: int
    traces: int
    # The object of its `erasure.completed` event. None for a preview.
    id: UUID | None


@transaction.atomic
def erase_subject(
    *, actor: Actor, scope: str | None, subject: str, dry_run: bool = False
) -> Receipt:
    """Delete all of the subject's records in this scope, whoever wrote them or may read them."""
    target = access.get_scope(actor, scope, need=Role.ADMIN)
    if not check_subject(subject):
        raise Invalid("subject: this may not be blank.")
    sizing.move_if_large(Q(scope_id=target.id, subject=subject))
    system = blanking.system_actor([target])
    if not dry_run:
        locks.lock_scopes([target.id])
    memories = access.memories(system).filter(scope=target, subject=subject)
    conversations = access.conversations(system, erased=True).filter(subject=subject)
    documents = access.documents(system, erased=True).filter(subject=subject)
    traces = Trace.objects.filter(subject=subject, scope_ids__contains=[target.id])
    if not dry_run:
        # Block new messages. Row locks are used, since advisory locks could fill the lock table.
        list(conversations.select_for_update().values_list("id"))
    counts: dict[str, Any] = {
        "memories": memories.exclude(status=Status.ERASED).count(),
        "conversations": conversations.filter(erased_at=None).count(),
        "messages": access.messages(system).filter(conversation__subject=subject).count(),
        "documents": documents.filter(erased_at=None).count(),
        "traces": traces.count(),
    }
    if dry_run:
        return Receipt(**counts, id=None)
    # Before subjects had a column, their memories could be promoted.
    copies = blanking.derived_from(list(memories.only("id"))).exclude(id__in=memories)
    erase.erase_checked_out(system, list(copies))
    entries = IndexEntry.objects.filter(scope_id=target.id, subject=subject)
    Case.objects.filter(expectations__record_id__in=entries.values("record_id")).delete()
    for rows in (traces, entries, memories.only("id"), conversations, documents.only("id")):
        rows.delete()
    _end_tokens(actor, target, subject)
    receipt = uuid4()
    events.audit(actor, ERASED, target, pseudonym(target, subject))
    events.audit(actor, "erasure.completed", target, receipt, by="subject", **counts)
    return Receipt(**counts, id=receipt)


def _end_tokens(actor: Actor, scope: Scope, subject: str) -> None:
    """Revoke the subject's tokens for this scope. In `org`, the same id may be somebody else."""
    serves = Q(default_scope=scope)
    if scope.kind != ScopeKind.ORG:
        serves |= Q(scope_ids__contains=[scope.id])
    bound = tokens().filter(serves, subject=subject)
    org = people.org_scope(actor.organisation)
    for token in bound.filter(revoked_at=None).select_related("principal", "person"):
        details = {"recipient": token.person, "principal": token.principal.label}
        events.audit(actor, "token.revoked", org, token.id, **details)
    ended = Coalesce("revoked_at", Value(timezone.now()))
    bound.update(revoked_at=ended, name="", subject=str(pseudonym(scope, subject)))


def erasures_in(scope: Scope) -> dict[UUID | None, datetime]:
    """When each subject was last erased, by pseudonym, so that no import brings them back."""
    log = Event.objects.filter(organisation=scope.organisation_id, scope=scope, type=ERASED)
    return dict(log.values_list("object_id").annotate(Max("at")))

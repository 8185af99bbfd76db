"""Subjects (end users): which one a record belongs to, and the list of a scope's subjects."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple
from uuid import UUID, uuid5

from django.db.models import Count, Max, Q, QuerySet

from lorecore.errors import Invalid
from memory.access import records
from memory.models import Conversation, Document, Memory, Status
from memory.models.sources import SUBJECT_LABEL, key_or_erased
from permissions.actor import Actor
from permissions.models import Scope
from permissions.names import as_ids

Record = type[Memory] | type[Conversation] | type[Document]


class Owner(NamedTuple):
    subject: str
    scope: Scope
    # The caller wrote the record, or an agent did for them.
    by_caller: bool


class SubjectRow(NamedTuple):
    id: str
    memory_count: int
    conversation_count: int
    document_count: int
    updated_at: datetime


def pseudonym(scope: Scope, subject: str) -> UUID:
    """What the audit trail calls a subject. Unlike the id, it may outlast an erasure."""
    return uuid5(scope.id, subject)


def with_labelled_subject(actor: Actor, labels: Mapping[str, str] | None) -> Actor:
    """A filter on the label `user_id` names that subject."""
    return actor.including([labels[SUBJECT_LABEL]] if labels and SUBJECT_LABEL in labels else [])


def owner_of(actor: Actor, model: Record, record_id: UUID | str) -> Owner | None:
    """None for a general record. This grants no access: the record must still pass the gate."""
    ids = as_ids(record_id)
    if actor.subject or not ids:
        return None
    rows = model.objects.filter(id__in=ids, scope_id__in=list(actor.roles))
    row = rows.exclude(subject="").values_list("subject", "scope", "author", "acting_for").first()
    if row is None:
        return None
    subject, scope_id, *writers = row
    by_caller = actor.principal is not None and actor.principal.id in writers
    return Owner(subject, actor.assignments.scopes[scope_id], by_caller)


def about_conversation(actor: Actor, key_or_id: UUID | str) -> Actor:
    """The caller's own conversation keeps the subject that it began with, named again or not."""
    if actor.subject:
        return actor
    named = Q(key__in=key_or_erased(actor.principal, str(key_or_id))) | Q(id__in=as_ids(key_or_id))
    own = Conversation.objects.filter(named, author=actor.principal, scope_id__in=list(actor.roles))
    subjects = list(own.order_by("subject").values_list("subject", flat=True).distinct()[:2])
    if len(subjects) > 1 and subjects[0]:
        raise Invalid(
            "subject: name one, since you have used this key for several.", code="ambiguous_subject"
        )
    return actor.about(subjects[0] if subjects else None)


def subjects_in(
    actor: Actor, scope: Scope, *, after: str = "", containing: str = "", limit: int
) -> list[SubjectRow]:
    """In the order of their ids, each with how much of theirs the actor sees."""
    theirs = Q(scope=scope, subject__gt=after, subject__icontains=containing)
    tables: tuple[tuple[QuerySet, str], ...] = (
        (records.memories(actor).filter(theirs).exclude(status=Status.ERASED), "updated_at"),
        (records.conversations(actor).filter(theirs), "updated_at"),
        (records.documents(actor).filter(theirs), "created_at"),
    )
    first, *rest = (
        rows.order_by("subject").values_list("subject").distinct()[:limit] for rows, _ in tables
    )
    ids = [subject for (subject,) in first.union(*rest).order_by("subject")[:limit]]
    counts: dict[str, list[int]] = {subject: [0, 0, 0] for subject in ids}
    latest: dict[str, datetime] = {}
    for place, (rows, time) in enumerate(tables):
        grouped = rows.filter(subject__in=ids).values_list("subject")
        for subject, count, at in grouped.annotate(Count("id"), Max(time)):
            counts[subject][place] = count
            latest[subject] = max(at, latest.get(subject, at))
    return [
        SubjectRow(subject, memories, conversations, documents, latest[subject])
        for subject, (memories, conversations, documents) in counts.items()
        if subject in latest
    ]

"""Writes out what the caller sees of one scope, a batch at a time."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Model, Q, QuerySet, Sum, TextField
from django.db.models.functions import Cast, Coalesce, Length
from django.utils import timezone

from lorecore import long_work
from lorecore.long_work import Line
from memory import access
from memory.access import withheld
from memory.access.subjects import pseudonym
from memory.access.tasks import task_notes
from memory.models import Conversation, Document, IndexEntry, Memory, Revision, Status
from memory.portability import FORMAT, VERSION
from memory.portability.mem0_users import looks_like_a_users
from memory.write.drafts import COLUMNS
from memory.write.entities import were_given
from permissions import events
from permissions.actor import Actor
from permissions.models import Scope
from permissions.roles import Role

JSON_LINES = "application/x-ndjson"
BATCH = 200
# In characters. With a longer history, a memory's line could pass the limits of an import.
LONGEST_INLINE_HISTORY = 500_000
# Changing these needs a new format version.
MEMORY_FIELDS = (
    *COLUMNS,
    *("status", "published", "version", "authority", "correction", "provenance", "signals"),
    *("ended_at", "created_at", "updated_at", "last_used_at", "use_count"),
)
CONVERSATION_FIELDS = ("key", "shared", "created_at")
MESSAGE_FIELDS = ("external_id", "role", "name", "content", "at")
OPTIONAL_DOCUMENT_FIELDS = {"format": "markdown", "key": "", "source_url": "", "read_until": 0}

Row = dict[str, Any]
Record = TypeVar("Record", bound=Model)


def begin(actor: Actor, scope: Scope) -> Iterator[bytes]:
    """Log the export and return its lines. An admin's has all subjects, unless one is named."""
    passages = IndexEntry.objects.filter(scope_id=scope.id)
    passages = passages.filter(subject=actor.subject) if actor.subject else passages
    long_work.move_if_over(Line.EXPORT, passages, long_work.MOST_PASSAGES)
    exported = pseudonym(scope, actor.subject) if actor.subject else scope.id
    events.audit(actor, "export.started", scope, exported)
    if actor.role_on(scope) == Role.ADMIN:
        actor = actor.across_subjects()
    return (json.dumps(row, default=_as_text).encode() + b"\n" for row in rows(actor, scope))


def _as_text(value: Any) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)


def rows(actor: Actor, scope: Scope) -> Iterator[Row]:
    """The export's rows. Each follows the rows that it refers to, except a memory's successor.

    If the actor has a subject, only that subject's records are included.
    """
    wanted = Q(scope=scope, subject=actor.subject) if actor.subject else Q(scope=scope)
    conversations = access.conversations(actor).filter(wanted)
    documents = access.documents(actor).filter(wanted).select_related("author", "acting_for")
    memories = access.memories(actor).filter(wanted).exclude(status=Status.ERASED)
    yield {"format": FORMAT, "version": VERSION, "scope": scope.label, "at": timezone.now()}
    for (conversation,) in _batches(conversations.select_related("author", "acting_for"), 1):
        yield from _conversation(actor, conversation)
    for (document,) in _batches(documents, 1):
        yield _document(document)
    for batch in _batches(memories.select_related("author", "acting_for"), BATCH):
        yield from _memories(actor, batch, memories)
    between = access.edges(actor).filter(source__in=memories, target__in=memories)
    # An imported edge is as old as its import, which would clear these flags.
    flagged = access.changed_causes(actor).filter(source__in=memories)
    since = dict(flagged.values_list("id", Coalesce("reviewed_at", "created_at")))
    for edges in _batches(between, BATCH):
        for edge in edges:
            ends = {"source": edge.source_id, "target": edge.target_id}
            flag = {"since": since[edge.id]} if edge.id in since else {}
            yield {"type": "edge", "relation": edge.type, **ends, **flag}
    yield {"type": "end"}


def _conversation(actor: Actor, conversation: Conversation) -> Iterator[Row]:
    yield _row("conversation", conversation, CONVERSATION_FIELDS) | _authors(conversation)
    for batch in _batches(access.messages(actor).filter(conversation=conversation), 50, "position"):
        for message in withheld.as_transcript(actor, batch):
            row = _row("message", message, MESSAGE_FIELDS) | {"conversation": conversation.id}
            yield row | ({"unreadable": True} if message.unreadable else {})


def _document(document: Document) -> Row:
    row = _row("document", document, ("title", "text", "created_at")) | _authors(document)
    for name, default in OPTIONAL_DOCUMENT_FIELDS.items():
        if getattr(document, name) != default:
            row[name] = getattr(document, name)
    return row


def _memories(actor: Actor, batch: list[Memory], exported: QuerySet[Memory]) -> Iterator[Row]:
    history: dict[UUID, list[Row]] = defaultdict(list)
    revisions = access.revisions_of(actor, batch).select_related("author", "acting_for")
    long = _with_long_history(revisions)
    versions = {memory.id: memory.version for memory in batch}
    inline = ~Q(memory__in=long)
    for memory_id in long:
        inline |= Q(memory=memory_id, version=versions[memory_id])
    for revision in revisions.filter(inline).order_by("version"):
        # A later version was written after the memory was read, and is no part of its past.
        if revision.version <= versions[revision.memory_id]:
            history[revision.memory_id].append(_revision(revision))
    passages: dict[UUID, list[Row]] = defaultdict(list)
    cited = access.citations(actor).filter(memory__in=batch)
    for citation in cited.order_by("id"):
        span = {"start": citation.start, "end": citation.end}
        passages[citation.memory_id].append({"message": citation.message_id, **span})
    from_documents: dict[UUID, Row] = defaultdict(dict)
    for one in access.document_citations_of(actor, batch):
        passage = {"document": one.document_id, "start": one.start, "end": one.end}
        from_documents[one.memory_id].setdefault("document_passages", []).append(passage)
    successors = exported.filter(id__in=[memory.superseded_by_id for memory in batch])
    visible = set(successors.values_list("id", flat=True))
    for memory in batch:
        yield (
            _row("memory", memory, MEMORY_FIELDS)
            | _authors(memory)
            | {
                "superseded_by": memory.superseded_by_id
                if memory.superseded_by_id in visible
                else None,
                "history": history[memory.id],
                "passages": passages[memory.id],
                **from_documents[memory.id],
                **_entities_given(memory),
            }
        )
    for memory_id in long:
        earlier = revisions.filter(memory=memory_id, version__lt=versions[memory_id])
        for some in _batches(earlier, 50, "version"):
            yield from ({"type": "revision", "memory": memory_id} | _revision(one) for one in some)
    for notes in _batches(task_notes(actor, batch).select_related("author", "acting_for"), BATCH):
        for note in notes:
            row = _row("task_note", note, ("version", "text", "is_result", "at"))
            yield row | {"memory": note.memory_id} | _authors(note)


def _entities_given(memory: Memory) -> Row:
    """It is written only where an import could not tell."""
    is_plain = memory.entities_given == were_given(memory.entities, memory.provenance)
    return {} if is_plain else {"entities_given": memory.entities_given}


def _with_long_history(revisions: QuerySet[Revision]) -> list[UUID]:
    around_snapshot = 100
    size = Sum(Length(Cast("snapshot", TextField())) + around_snapshot)
    sizes = revisions.values("memory").annotate(size=size).filter(size__gt=LONGEST_INLINE_HISTORY)
    return [row["memory"] for row in sizes.order_by("memory")]


def _revision(revision: Revision) -> Row:
    fields = {name: getattr(revision, name) for name in ("version", "action", "at", "snapshot")}
    return fields | _authors(revision)


def _row(type: str, record: Any, fields: tuple[str, ...]) -> Row:
    row = {"type": type, "id": record.id, **{name: getattr(record, name) for name in fields}}
    if getattr(record, "subject", "") or looks_like_a_users(row):
        row["subject"] = record.subject or None
    return row


def _authors(record: Any) -> Row:
    """The original authors, however many imports the record has been through."""
    own = {"author": record.author_label, "acting_for": record.acting_for_label}
    return record.first_author or own


def _batches(records: QuerySet[Record], size: int, order: str = "pk") -> Iterator[list[Record]]:
    after = Q()
    while batch := list(records.filter(after).order_by(order)[:size]):
        yield batch
        after = Q(**{f"{order}__gt": getattr(batch[-1], order)})

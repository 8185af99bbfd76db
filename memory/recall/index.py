"""Keeps the search index in step. The write path calls these inside its own transaction.

Keywords are searchable when that commits. Vectors follow, from `embed_pending`.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet

from memory import access
from memory.models import Conversation, Document, IndexEntry, Memory, Message, Status
from memory.recall import entries
from memory.recall.embedding import embed_pending, pending_count
from memory.recall.entries import Entry, Record
from permissions.actor import Actor
from permissions.models import Scope

__all__ = [
    "add_document",
    "add_memories",
    "add_messages",
    "embed_pending",
    "pending_count",
    "rebuild",
    "remove",
]

REBUILD_BATCH = 500
DEFAULTS = {
    field.attname: field.get_default()
    for field in IndexEntry._meta.concrete_fields
    if not field.primary_key
}
COLUMNS = ", ".join(f'"{name}"' for name in DEFAULTS)


def add_memories(memories: Iterable[Memory]) -> None:
    """Insert or replace. An erased memory is removed, and an unchanged text keeps its vector."""
    latest = {memory.id: memory for memory in memories}
    kept = [memory for memory in latest.values() if memory.status != Status.ERASED]
    replace(list(latest), [entry for memory in kept for entry in entries.memory_entries(memory)])


def add_messages(conversation: Conversation, messages: Iterable[Message]) -> None:
    """Insert or replace. An erased or blank message is removed."""
    latest = {message.id: message for message in messages}
    kept = [message for message in latest.values() if not message.erased]
    made = [entry for message in kept for entry in entries.message_entries(conversation, message)]
    replace(list(latest), made)


def add_document(document: Document) -> None:
    replace([document.id], [] if document.erased_at else entries.document_entries(document))


def remove(
    *,
    memories: Iterable[Memory | UUID] = (),
    messages: Iterable[Message | UUID] = (),
    documents: Iterable[Document | UUID] = (),
) -> None:
    given: list[Record | UUID] = [*memories, *messages, *documents]
    replace([each if isinstance(each, UUID) else each.id for each in given], [])


def rebuild(scope: Scope) -> int:
    """Make a scope's entries again from its records, a batch at a time. Gives their number.

    Search goes on meanwhile, and vectors that are still right are kept.
    """
    actor = Actor.for_job("reindex", scope, custodian=True)
    memories = access.memories(actor).filter(scope=scope)
    _in_batches(memories, add_memories)
    _in_batches(access.documents(actor), lambda batch: add_document(batch[0]), size=1)
    for conversation in access.conversations(actor).select_related("person"):
        messages = access.messages(actor).filter(conversation=conversation)
        _in_batches(messages, partial(add_messages, conversation))
    stored = IndexEntry.objects.filter(scope_id=scope.id)
    orphans = stored
    for records in (memories, access.messages(actor), access.documents(actor)):
        orphans = orphans.exclude(Exists(records.filter(id=OuterRef("record_id"))))
    orphans.delete()
    return stored.count()


def _in_batches(
    records: QuerySet, add: Callable[[list[Any]], None], *, size: int = REBUILD_BATCH
) -> None:
    ids = list(records.order_by("id").values_list("id", flat=True))
    for at in range(0, len(ids), size):
        with transaction.atomic():
            # A locked record is being written, and that write indexes it.
            free = records.select_for_update(of=["self"], no_key=True, skip_locked=True)
            if batch := list(free.filter(id__in=ids[at : at + size])):
                add(batch)


def replace(record_ids: Sequence[UUID], made: Sequence[Entry]) -> None:
    """New entries get new ids, so a vector that is being made for an old text finds no row."""
    if not record_ids:
        return
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        cursor.execute(
            "DELETE FROM memory_indexentry WHERE record_id = ANY(%s) "
            "RETURNING digest, embedder, CASE WHEN %s THEN vector::text END",
            [list(record_ids), bool(made)],
        )
        vectors = {
            digest: {"embedder": embedder, "vector": vector}
            for digest, embedder, vector in cursor.fetchall()
            if vector
        }
        if not made:
            return
        statement = f"COPY memory_indexentry ({COLUMNS}) FROM STDIN"
        with connection.wrap_database_errors, cursor.copy(statement) as copy:
            for entry in made:
                row = DEFAULTS | entry | vectors.get(entry["digest"], {})
                codes = [entries.scope_mark(entry["scope_id"]), *entry["terms"]]
                row["terms"] = " ".join(map(entries.lexeme, codes))
                copy.write_row(tuple(row.values()))

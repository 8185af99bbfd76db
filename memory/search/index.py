"""Keeps the search index up to date. The write path calls these inside its own transaction.

Keywords are searchable when that commits. Vectors follow, from `embed_pending`.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet

from memory.access import withheld
from memory.models import Conversation, Document, IndexEntry, Memory, Message, Status
from memory.search import entries
from memory.search.embedding import embed_pending, pending_count  # noqa: F401
from memory.search.entries import Entry, Record
from permissions.models import Scope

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
    """Insert or replace. An erased or blank message is removed, and so is a withheld passage."""
    latest = {message.id: message for message in messages}
    kept = withheld.as_searched(message for message in latest.values() if not message.erased)
    made = [entry for message in kept for entry in entries.message_entries(conversation, message)]
    replace(list(latest), made)


def add_stored_messages(messages: Sequence[Message]) -> None:
    """The same for messages of any conversations, which the caller has loaded with them."""
    kept = withheld.as_searched(message for message in messages if not message.erased)
    made = [entry for one in kept for entry in entries.message_entries(one.conversation, one)]
    replace([message.id for message in messages], made)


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


@transaction.atomic
def renew(records: QuerySet) -> None:
    """Make these records' entries again. Vectors that are still right are kept."""
    # A locked record is being written, and that write indexes it.
    free = records.select_for_update(of=["self"], no_key=True, skip_locked=True)
    if records.model is Memory:
        add_memories(free)
    elif records.model is Document:
        for document in free:
            add_document(document)
    else:
        ordered = free.select_related("conversation__person").order_by("conversation_id")
        for conversation, messages in groupby(ordered, key=lambda message: message.conversation):
            add_messages(conversation, messages)


def drop_strays(scope: Scope, records: Iterable[QuerySet]) -> None:
    """Remove the scope's entries that belong to none of these records."""
    strays = IndexEntry.objects.filter(scope_id=scope.id)
    for rows in records:
        strays = strays.exclude(Exists(rows.filter(id=OuterRef("record_id"))))
    strays.delete()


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
                codes = [entries.scope_term(row["scope_id"], row["subject"]), *entry["terms"]]
                row["terms"] = " ".join(map(entries.lexeme, codes))
                copy.write_row(tuple(row.values()))

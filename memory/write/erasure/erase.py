"""Erases memories, conversations and documents, leaving a tombstone with no content."""

from collections.abc import Collection, Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from lorecore.errors import Conflict, Forbidden
from memory import access
from memory.models import (
    Citation,
    Conversation,
    Document,
    DocumentCitation,
    Edge,
    EdgeType,
    Memory,
    Message,
    Reading,
    Status,
)
from memory.search import index
from memory.write import locks
from memory.write.commit import checkout, require_version
from memory.write.erasure import blanking, checkpoints, keys, saved_queries, sizing
from memory.write.erasure.document_citations import read_only_from
from memory.write.erasure.passages import blank_passages
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience
from permissions.roles import Role

BATCH = 500


@transaction.atomic
def erase(*, actor: Actor, memory_id: UUID | str, version: int | None = None) -> Memory:
    memory = checkout(actor, memory_id, need=Role.ADMIN)
    if memory.status != Status.ERASED:
        require_version(memory, version)
        erase_checked_out(actor, [memory])
    return memory


def erase_checked_out(
    actor: Actor, memories: Sequence[Memory], *, sparing: Collection[int] = ()
) -> None:
    """Erase these memories, everything derived from them, and the passages that they cite.

    The caller has authorised and locked them. `sparing` holds the ids of citations to leave alone.
    """
    while memories:
        saved_queries.forget_memories(actor, memories)
        blanking.blank(actor, memories)
        blank_passages(actor, memories, sparing)
        blanking.withdraw_summaries_of(actor, memories)
        # A summary erased together with its source was not withdrawn above, so restore its details.
        among = Edge.objects.filter(
            type=EdgeType.DERIVED_FROM, source__in=memories, target__in=memories
        )
        blanking.unfold(actor, among.values("source"))
        memories = list(blanking.derived_from(memories))


@transaction.atomic
def erase_conversation(
    *, actor: Actor, key_or_id: UUID | str, message_count: int | None = None
) -> Conversation:
    """Erase its messages, episodes and checkpoints. Memories extracted from it stay.

    `message_count` is the one that the caller last read. None skips the check.
    """
    conversation = access.get_conversation(actor, key_or_id)
    is_own = actor.principal in (conversation.author, conversation.person)
    role = actor.role_on(conversation.scope)
    if role < Role.ADMIN and not (is_own and actor.limits.role >= Role.CONTRIBUTOR):
        raise Forbidden("Only its author, its person or an admin may erase a conversation.")
    blank_conversations(actor, Conversation.objects.filter(id=conversation.id))
    conversation.refresh_from_db(fields=["key", "stamp", "erased_at", "message_count"])
    # Checked last, because only now is it locked. Raising rolls the erasure back.
    if message_count not in (None, conversation.message_count):
        raise Conflict(
            "This conversation has grown since you read it, so nothing was erased.",
            code="stale_version",
        )
    return conversation


@transaction.atomic
def erase_document(*, actor: Actor, document_id: UUID | str) -> None:
    document = access.get_document(actor, document_id)
    is_own = actor.principal in (document.author, document.acting_for)
    if actor.role_on(document.scope) < (Role.WRITER if is_own else Role.ADMIN):
        raise Forbidden("Only its author or an admin may erase a document.")
    if not actor.is_person:
        # An agent may not even archive these, so they stay and only lose their source.
        locks.lock_scopes([document.scope_id])
        vouched = Q(memory__vouched_by__isnull=False) | Q(memory__pinned=True)
        DocumentCitation.objects.filter(vouched, document=document).delete()
    blank_documents(actor, Document.objects.filter(id=document.id))


def blank_conversations(actor: Actor, conversations: QuerySet[Conversation]) -> None:
    """The caller has authorised this."""
    ids = list(conversations.values_list("id", flat=True))
    sizing.move_if_large(Q(thread_id__in=ids, status=""))
    homes = checkpoints.saved_with(actor.organisation, ids).values_list("scope", flat=True)
    # Scopes are always locked first. This also stops an episode being made meanwhile.
    locks.lock_scopes({*conversations.values_list("scope", flat=True), *homes})
    for start in range(0, len(ids), BATCH):
        batch = Conversation.objects.filter(id__in=ids[start : start + BATCH])
        lock_conversations(batch)
        _blank_batch(actor, list(batch.select_related("scope")))


def lock_conversations(conversations: QuerySet[Conversation]) -> None:
    """Block new messages. It uses row locks, since advisory locks could fill the lock table."""
    rows = conversations.order_by("id").select_for_update(no_key=True, of=["self"])
    list(rows.values_list("id"))


def _blank_batch(actor: Actor, conversations: list[Conversation]) -> None:
    ids = [conversation.id for conversation in conversations]
    messages = Message.objects.filter(conversation__in=ids)
    saved_queries.forget_conversations(actor, conversations)
    blanking.withdraw(actor, blanking.citing(messages))
    saved = checkpoints.saved_with(actor.organisation, ids)
    saved = blanking.lock_memories(Q(id__in=saved), saved.values("scope"))
    saved_queries.forget_memories(actor, list(saved.select_related("scope")))
    blanking.withdraw(actor, saved)
    index.remove(messages=list(messages.values_list("id", flat=True)))
    Citation.objects.filter(message__in=messages).delete()
    messages.update(content="", name="", erased=True, unread=False, awaits_reading=False)
    keys.forget_message_ids(messages)
    for conversation in conversations:
        keys.forget_key(conversation)
    Conversation.objects.filter(id__in=ids).update(stamp={}, erased_at=timezone.now())
    newly_erased = [conversation for conversation in conversations if not conversation.erased_at]
    events.record(actor, "conversation.erased", Audience.CONVERSATION, newly_erased)


def blank_documents(actor: Actor, documents: QuerySet[Document]) -> None:
    """Erase them and the memories that were read from them. The caller has authorised this."""
    sizing.move_if_large(Q(record_id__in=documents.values("id")))
    # Without the lock, a concurrent erasure by value could write the rest of the text back.
    locks.lock_scopes(documents.values_list("scope", flat=True))
    rows = Document.objects.filter(id__in=list(documents.values_list("id", flat=True)))
    saved_queries.forget_documents(actor, rows)
    erased = list(rows.only("scope", "key"))
    noted = read_only_from(document.id for document in erased)
    erase_checked_out(actor, list(blanking.lock_memories(noted, rows.values("scope"))))
    for document in erased:
        keys.forget_document_key(document)
    empty_documents(erased)
    events.record(actor, "document.erased", Audience.DOCUMENT, erased)


def empty_documents(documents: Sequence[Document], **also: str) -> None:
    """Leave only their rows, which their events need."""
    DocumentCitation.objects.filter(document__in=documents).delete()
    Reading.objects.filter(document__in=documents).delete()
    Document.objects.filter(id__in=[document.id for document in documents]).update(
        **dict.fromkeys(("title", "text", "source_url", "file_hash"), ""),
        section_starts=[],
        section_labels=[],
        awaits_reading=False,
        erased_at=timezone.now(),
        **also,
    )
    # After the update, which waits for a replacement that is still indexing its text.
    index.remove(documents=documents)

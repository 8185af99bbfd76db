"""Erasure. It cannot be undone, and leaves only a tombstone with no content."""

import re
from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Greatest
from django.utils import timezone

from memory import access, wakeups
from memory.kinds import Kind
from memory.models import Citation, Conversation, Document, Edge, EdgeType, Memory, Message, Status
from memory.recall import index
from memory.write import blanking, locks, queries
from memory.write.blanking import MARK
from memory.write.commit import checkout
from permissions import events
from permissions.actor import Actor
from permissions.errors import Forbidden
from permissions.models import Subject
from permissions.roles import Role

# A shorter passage, such as "No.", may mean something else where it comes again.
SHORTEST_REPEAT = 12


@transaction.atomic
def erase(*, actor: Actor, memory_id: UUID | str) -> Memory:
    memory = checkout(actor, memory_id, need=Role.ADMIN)
    if memory.status != Status.ERASED:
        erase_checked_out(actor, [memory])
    return memory


def erase_checked_out(actor: Actor, memories: Sequence[Memory]) -> None:
    """These, all that was derived from them, and the passages that they were taken from."""
    while memories:
        queries.forget_memories(memories)
        blanking.blank(actor, memories)
        _blank_passages(actor, memories)
        blanking.withdraw_digests_of(actor, memories)
        # A summary that was erased along with a source is no longer there to be withdrawn.
        among = Edge.objects.filter(
            type=EdgeType.DERIVED_FROM, source__in=memories, target__in=memories
        )
        blanking.unfold(actor, among.values("source"))
        memories = list(blanking.derived_from(memories))


@transaction.atomic
def erase_conversation(*, actor: Actor, key_or_id: UUID | str) -> Conversation:
    """Its words, episodes and checkpoints go. What was extracted is the scope's, and stays."""
    conversation = access.get_conversation(actor, key_or_id)
    is_own = actor.principal in (conversation.author, conversation.person)
    role = actor.role_on(conversation.scope)
    if role < Role.ADMIN and not (is_own and actor.limits.role >= Role.CONTRIBUTOR):
        raise Forbidden("Only its author, its person or an admin may erase a conversation.")
    blank_conversation(actor, conversation)
    return conversation


@transaction.atomic
def erase_document(*, actor: Actor, document_id: UUID | str) -> None:
    document = access.get_document(actor, document_id)
    is_own = actor.principal in (document.author, document.acting_for)
    if actor.role_on(document.scope) < (Role.WRITER if is_own else Role.ADMIN):
        raise Forbidden("Only its author or an admin may erase a document.")
    blank_document(actor, document)


def blank_conversation(actor: Actor, conversation: Conversation) -> None:
    """The caller has authorised this."""
    is_checkpoint = Q(
        scope__organisation=conversation.scope.organisation_id,
        kind=Kind.EPISODE,
        provenance__form="checkpoint",
        key__endswith=f"/{conversation.id}",
    )
    own_scope_ids = Memory.objects.filter(is_checkpoint).values_list("scope", flat=True)
    # The scopes' locks come first everywhere, and keep an episode from being made meanwhile.
    locks.lock_scopes([conversation.scope_id, *own_scope_ids])
    locks.lock(conversation.id.bytes)
    messages = conversation.messages.all()
    queries.forget_conversation(conversation)
    blanking.withdraw(actor, blanking.citing(messages))
    blanking.withdraw(actor, blanking.in_custody(is_checkpoint, own_scope_ids))
    index.remove(messages=list(messages.values_list("id", flat=True)))
    Citation.objects.filter(message__conversation=conversation).delete()
    messages.update(content="", name="", erased=True, unread=False)
    conversation.stamp, conversation.erased_at = {}, timezone.now()
    conversation.save(update_fields=["stamp", "erased_at"])
    events.record(actor, "conversation.erased", Subject.CONVERSATION, [conversation])


def blank_document(actor: Actor, document: Document) -> None:
    """The caller has authorised this."""
    # Otherwise an erasure by value that has read the text would store the rest of it again.
    locks.lock_scopes([document.scope_id])
    queries.forget_document(document)
    index.remove(documents=[document])
    document.title, document.text, document.erased_at = "", "", timezone.now()
    document.save(update_fields=["title", "text", "erased_at"])
    events.record(actor, "document.erased", Subject.DOCUMENT, [document])


def blank_span(message: Message, start: int, end: int) -> None:
    """Citations of the text that follows move with it. `store_blanked` ends the work."""
    if start >= end:
        return
    message.content = message.content[:start] + MARK + message.content[end:]
    shift = len(MARK) - (end - start)
    for edge in ("start", "end"):
        moved = message.citations.filter(**{f"{edge}__gt": start})
        moved.update(**{edge: Greatest(F(edge) + shift, start + len(MARK))})


def store_blanked(actor: Actor, message: Message) -> None:
    message.save(update_fields=["content", "name"])
    index.add_messages(message.conversation, [message])
    blanking.withdraw(actor, blanking.citing([message]))
    wakeups.after_commit("embed")


def locked(messages: QuerySet[Message]) -> QuerySet[Message]:
    related = messages.select_related("conversation").order_by("id")
    return related.select_for_update(no_key=True, of=["self"])


def _blank_passages(actor: Actor, memories: Sequence[Memory]) -> None:
    """Otherwise the words would still be found, and extraction would bring the memory back."""
    cited = Citation.objects.filter(memory__in=memories)
    for message in locked(Message.objects.filter(id__in=cited.values("message"))):
        # One at a time, because each blank moves the passages that follow it.
        while citation := cited.filter(message=message).first():
            citation.delete()
            words = message.content[citation.start : citation.end]
            blank_span(message, citation.start, citation.end)
            # A citation names only the first place where its words stand.
            if len(words) >= SHORTEST_REPEAT:
                for repeat in reversed(list(re.finditer(re.escape(words), message.content))):
                    blank_span(message, *repeat.span())
        store_blanked(actor, message)

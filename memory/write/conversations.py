"""Keeping conversations word for word."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from lorecore import limits, long_work
from lorecore.cleaning import clean
from lorecore.errors import Conflict, Forbidden, NotFound
from lorecore.long_work import Line
from memory import access, queues, wakeups
from memory.models import Conversation, Message, MessageRole
from memory.models.sources import key_or_erased
from memory.search import index
from memory.text import attempts, private
from memory.write import feedback, locks
from memory.write.drafts import check_not_future, check_subject, prepare
from memory.write.erasure import keys
from memory.write.redaction import redact
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience
from permissions.roles import Role

# Messages that are older than this when they arrive, or longer in all, are bulk.
LIVE_FOR = timedelta(hours=1)
MOST_LIVE_CHARACTERS = 200_000


@dataclass(frozen=True, kw_only=True)
class MessageDraft:
    role: str
    content: str
    id: str = ""
    name: str = ""
    at: datetime | None = None


class Added(NamedTuple):
    conversation: Conversation
    messages: list[Message]
    skipped: int


def add_messages(
    *,
    actor: Actor,
    key: str,
    messages: Sequence[MessageDraft],
    scope: str | None = None,
    shared: bool | None = None,
    extract: bool = True,
    own_words: bool = False,
    stamp: Mapping[str, Any] | None = None,
) -> Added:
    """Append to the caller's conversation. The first call fixes its scope and who sees it.

    It belongs to the actor's subject, if there is one. Each subject has its own set of keys.
    """
    check_subject(actor.subject)
    limits.check_size("conversation key", len(key), limits.CONVERSATION_KEY)
    limits.check_size("messages", len(messages), limits.MESSAGES_PER_CALL, "items")
    long_work.move_if(Line.WRITE, lambda: _is_long(messages))
    rows = [build(actor, at, _as_asked(at, draft), extract) for at, draft in enumerate(messages)]
    with transaction.atomic():
        conversation = _open(actor, clean(key), scope, shared)
        locks.lock(conversation.id.bytes)
        try:
            conversation.refresh_from_db(fields=["message_count", "erased_at"])
        except Conversation.DoesNotExist:
            raise Conflict("The subject has just been erased.", code="erased") from None
        if own_words and not conversation.own_words:
            conversation.own_words = True
            conversation.save(update_fields=["own_words"])
        if stamp:
            conversation.stamp = prepare(stamp)
            conversation.save(update_fields=["stamp"])
        new = unknown(conversation, rows)
        if new:
            if conversation.erased_at:
                keys.restore_key(conversation, clean(key))
            append(actor, conversation, new)
    feedback.mark_cited(actor=actor, messages=new)
    return Added(conversation, new, len(rows) - len(new))


def require_may_add(actor: Actor, conversation: Conversation) -> None:
    if (conversation.author, conversation.acting_for) != (actor.principal, actor.acting_for):
        raise Forbidden("Only a conversation's author may add to it or request a reading.")
    need = Role.WRITER if conversation.shared else Role.CONTRIBUTOR
    access.get_scope(actor, conversation.scope.label, need=need)
    access.require_own_subject(actor, conversation)


def _is_long(messages: Sequence[MessageDraft]) -> bool:
    characters = sum(len(message.content) for message in messages)
    # A hook sends few messages, and gives up before a process for long requests could start.
    most = limits.MESSAGE if len(messages) <= queues.MOST_LIVE else long_work.MOST_CHARACTERS
    return len(messages) > long_work.MOST_MESSAGES or characters > most


def _as_asked(place: int, draft: MessageDraft) -> MessageDraft:
    """Remove private text, before anything is stored or indexed."""
    limits.check_size(f"messages[{place}].content", len(draft.content), limits.MESSAGE)
    is_user = draft.role == MessageRole.USER
    content = private.without_private(draft.content, to_the_end=is_user)
    return replace(draft, content=private.as_asked(content) if is_user else content)


def build(actor: Actor, place: int, draft: MessageDraft, extract: bool) -> Message:
    limits.check_size(f"messages[{place}].content", len(draft.content), limits.MESSAGE)
    limits.check_size(f"messages[{place}].id", len(draft.id), limits.CONVERSATION_KEY)
    limits.check_size(f"messages[{place}].name", len(draft.name), limits.NAME)
    name, content = redact(draft.name), redact(draft.content)
    # Check again: the redaction mark can be longer than the secret that it replaces.
    limits.check_size(f"messages[{place}].content", len(content), limits.MESSAGE)
    limits.check_size(f"messages[{place}].name", len(name), limits.NAME)
    check_not_future(f"messages[{place}].at", draft.at)
    is_spoken = draft.role in (MessageRole.USER, MessageRole.ASSISTANT)
    return Message(
        external_id=clean(draft.id),
        role=draft.role,
        name=name,
        content=content,
        at=draft.at.astimezone(UTC) if draft.at else timezone.now(),
        utc_offset=((draft.at and draft.at.utcoffset()) or timedelta()) // timedelta(minutes=1),
        extract=extract,
        unread=extract,
        awaits_reading=extract and (is_spoken or attempts.is_attempt(draft.role, name)),
        # Capture later runs with these limits, bound to the same subject.
        sender_limits=replace(actor.limits, subject=actor.subject).as_json()
        | ({"session": actor.session} if actor.session else {}),
    )


def _open(actor: Actor, key: str, scope: str | None, shared: bool | None) -> Conversation:
    try:
        conversation = access.get_conversation(actor, key, erased=True)
    except NotFound:
        conversation = _start(actor, key, scope, bool(shared))
    if conversation.subject != actor.subject:
        if str(conversation.id) == key:
            raise Conflict("subject: this conversation has none.", code="subject_fixed")
        conversation = _start(actor, key, scope, bool(shared))
    if conversation.author != actor.principal:
        raise Forbidden("Only a conversation's author may add to it.")
    if conversation.acting_for != actor.acting_for:
        # The agent used this key in its other capacity: for its person, or on its own account.
        own_key = conversation.key if str(conversation.id) == key else key
        conversation = _start(actor, own_key, scope, bool(shared))
    need = Role.WRITER if conversation.shared else Role.CONTRIBUTOR
    if access.get_scope(actor, scope or conversation.scope.label, need=need) != conversation.scope:
        raise Conflict("scope: this conversation began in another scope.", code="scope_fixed")
    if shared not in (None, conversation.shared):
        began = "shared" if conversation.shared else "private"
        raise Conflict(f"shared: this conversation began as {began}.", code="audience_fixed")
    return conversation


def _start(actor: Actor, key: str, scope: str | None, shared: bool) -> Conversation:
    if actor.principal is None:
        raise Forbidden("A job cannot start a conversation.")
    target = access.get_scope(actor, scope, need=Role.WRITER if shared else Role.CONTRIBUTOR)
    conversation, _ = Conversation.objects.get_or_create(
        author=actor.principal,
        key=key,
        subject=actor.subject,
        person=actor.person or actor.principal.owner,
        autonomous_agent=None if actor.person else actor.principal,
        defaults={"scope": target, "shared": shared, "acting_for": actor.acting_for},
    )
    return conversation


def unknown(conversation: Conversation, rows: list[Message]) -> list[Message]:
    """The rows whose ids are new. Erased messages keep hashes of their ids, so they are not new."""
    ids = {one.external_id: key_or_erased(conversation, one.external_id) for one in rows}
    stored = conversation.messages.filter(external_id__in=list(chain(*ids.values())))
    known = set(stored.exclude(external_id="").values_list("external_id", flat=True))
    new = []
    for row in rows:
        if not row.external_id or known.isdisjoint(ids[row.external_id]):
            new.append(row)
            known.add(row.external_id)
    return new


def append(actor: Actor, conversation: Conversation, messages: list[Message]) -> None:
    bulk = _is_bulk(conversation, messages)
    for position, message in enumerate(messages, start=conversation.message_count):
        message.queued_in, message.bulk = conversation.scope_id, bulk
        message.conversation = conversation
        message.position = position
    Message.objects.bulk_create(messages)
    conversation.message_count += len(messages)
    conversation.updated_at = timezone.now()
    conversation.erased_at = None
    conversation.save(update_fields=["message_count", "updated_at", "erased_at"])
    index.add_messages(conversation, messages)
    events.record(actor, "conversation.updated", Audience.CONVERSATION, [conversation])
    wakeups.after_commit("embed")
    if messages[0].unread:
        wakeups.after_commit("extract")


def _is_bulk(conversation: Conversation, messages: list[Message]) -> bool:
    """A conversation is read in order, so its unread messages count with the new ones."""
    room = queues.MOST_LIVE - len(messages)
    unread = conversation.messages.filter(unread=True)
    return (
        room < 0
        or max(message.at for message in messages) < timezone.now() - LIVE_FOR
        or sum(len(message.content) for message in messages) > MOST_LIVE_CHARACTERS
        or (conversation.message_count > room and unread[room:].exists())
    )

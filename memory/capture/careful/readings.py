"""Leases an excerpt of a conversation to a careful reader, and files its answer.

Each waiting message has a flag, which is cleared in the transaction that files the answer. If a
reader dies, its excerpt is leased again when the lease expires.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Q, QuerySet

from lorecore.errors import Conflict
from memory import access
from memory.capture import filing
from memory.capture.careful import documents, leases
from memory.capture.careful.answers import AnswerFiler
from memory.capture.careful.evidence import Verifier
from memory.capture.careful.excerpt import Excerpt, excerpt_of, input_of, memories_for
from memory.capture.careful.leases import Lease
from memory.inference.prompts.extraction import Answer
from memory.models import Conversation, Message, MessageRole, Reading
from memory.write import conversations as written
from memory.write import locks
from memory.write.sessions import sending_session
from permissions.actor import Actor, Limits
from permissions.names import as_ids
from permissions.roles import Role


def own(actor: Actor, conversations: QuerySet[Conversation]) -> QuerySet[Conversation]:
    """The conversations that the actor began, while acting for the same person as now."""
    return conversations.filter(author=actor.principal, acting_for=actor.acting_for)


def waiting(actor: Actor, conversations: QuerySet[Conversation]) -> QuerySet[Conversation]:
    return conversations.filter(id__in=_waiting_messages(actor).values("conversation"))


def waiting_turns(actor: Actor, conversations: Sequence[Conversation]) -> dict[UUID, int]:
    """The user's unread turns, for each of these that waits for the careful reader."""
    unread = _waiting_messages(actor).filter(conversation__in=conversations).values("conversation")
    counted = unread.annotate(turns=Count("id", filter=Q(role=MessageRole.USER)))
    return dict(counted.values_list("conversation", "turns"))


def lease(
    *,
    actor: Actor,
    conversation: Conversation,
    start: int | None = None,
    characters: int = leases.CHARACTERS,
) -> Lease | None:
    """The next unread excerpt, or with `start` the excerpt from there on, read or not."""
    written.require_may_add(actor, conversation)
    if not conversation.scope.outside_models:
        return None
    messages = access.messages(actor).filter(conversation=conversation, extract=True)
    while not leases.is_leased(conversation=conversation):
        unread = Q(awaits_reading=True) if start is None else Q(position__gte=start)
        excerpt = excerpt_of(actor, conversation, messages.filter(unread), characters)
        if not excerpt.covered:
            return None
        if excerpt.turns:
            return _lease(_narrowed(actor, excerpt), excerpt, characters, start is not None)
        # Nothing in it may be shown, so skip it without calling a reader.
        messages.filter(id__in=[each.id for each in excerpt.covered]).update(awaits_reading=False)
        start = None if start is None else excerpt.covered[-1].position + 1
    return None


def release(*, actor: Actor, reading_id: UUID | str) -> None:
    _get(actor, reading_id)[1].delete()


@contextmanager
def released_if_stale(actor: Actor, reading_id: UUID | str) -> Iterator[None]:
    """Release a stale lease, so that it can be retaken. Use it outside the answer's transaction."""
    try:
        yield
    except Conflict as conflict:
        if conflict.code == "stale_reading":
            release(actor=actor, reading_id=reading_id)
        raise


@transaction.atomic
def answer(
    *, actor: Actor, reading_id: UUID | str, answer: Answer, reader: str = ""
) -> filing.Outcome:
    actor, reading = _get(actor, reading_id)
    conversation, reader = reading.conversation, reader or "scribe"
    if conversation is None:
        return documents.answer(actor=actor, reading=reading, answer=answer, reader=reader)
    locks.lock_scopes(scope.id for scope in filing.scopes_written(actor, conversation))
    leases.consume(reading)
    messages = access.messages(actor).filter(conversation=conversation, id__in=reading.messages)
    list(messages.order_by("id").select_for_update(no_key=True, of=["self"]).values_list("id"))
    excerpt = excerpt_of(actor, conversation, messages, reading.characters)
    if excerpt.content_hash != reading.content_hash:
        raise Conflict("These messages have changed. Ask for a new reading.", code="stale_reading")
    actor = _narrowed(actor, excerpt)
    memories = leases.memories_shown(actor, reading)
    provenance = {"reader": "careful", "extractor": reader}
    filer = filing.Filing(actor, conversation, excerpt.shown, provenance)
    verifier = Verifier(excerpt.turns, memories.values(), excerpt.earlier)
    AnswerFiler(filer, verifier, memories).file(answer, rereading=reading.rereading)
    messages.update(awaits_reading=False)
    messages.filter(id__in=[turn.id for turn in excerpt.turns.values()]).update(
        unread=False, unreadable=False
    )
    return filer.outcome


def _waiting_messages(actor: Actor) -> QuerySet[Message]:
    return access.messages(actor).filter(
        awaits_reading=True, conversation__scope__outside_models=True
    )


def _lease(actor: Actor, excerpt: Excerpt, characters: int, rereading: bool) -> Lease | None:
    conversation = excerpt.conversation
    memories = memories_for(actor, excerpt, characters)
    ids = [message.id for message in excerpt.covered]
    with transaction.atomic():
        locks.lock(conversation.id.bytes)
        # Another reader may have taken the excerpt, or even answered it, while this was made ready.
        was_read = not rereading and not _waiting_messages(actor).filter(id=ids[0]).exists()
        if leases.is_leased(conversation=conversation) or was_read:
            return None
        reading = leases.grant(
            {"conversation": conversation},
            memories,
            messages=ids,
            next_position=excerpt.covered[-1].position + 1,
            characters=characters,
            content_hash=excerpt.content_hash,
            rereading=rereading,
        )
    return Lease(reading, input_of(excerpt, memories), [*excerpt.shown, *memories.values()])


def _get(actor: Actor, reading_id: UUID | str) -> tuple[Actor, Reading]:
    """The reading, and the actor as it acts in that conversation or document."""
    theirs = own(actor, access.conversations(actor.across_subjects()))
    # Any writer of its scope may read a document.
    writable = [scope for scope in actor.scopes if actor.role_on(scope) >= Role.WRITER]
    shared = access.documents(actor).filter(scope__in=writable, subject=actor.subject)
    found = Reading.objects.filter(
        Q(conversation__in=theirs) | Q(document__in=shared), id__in=as_ids(reading_id)
    )
    reading = found.select_related("conversation__scope").first()
    if reading is None:
        raise leases.gone()
    if reading.conversation:
        actor = actor.about(reading.conversation.subject)
        written.require_may_add(actor, reading.conversation)
    return actor, reading


def _narrowed(actor: Actor, excerpt: Excerpt) -> Actor:
    """Limit the actor to what both its own token and the messages' sender could do."""
    sent, held = Limits.from_json(excerpt.covered[0].sender_limits), actor.limits
    named = [each.scope_ids for each in (sent, held) if each.scope_ids is not None]
    limits = Limits(
        scope_ids=frozenset.intersection(*named) if named else None,
        role=min(sent.role, held.role),
        subject=sent.subject or held.subject,
    )
    session = sending_session(excerpt.conversation, excerpt.covered[0].sender_limits)
    return replace(actor, limits=limits, session=session)

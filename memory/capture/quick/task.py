"""The background task that runs the quick reader once on each new message.

A batch's memories are stored and its messages marked as read in one transaction, so a killed worker
leaves both or neither. The models run before it, under a lock that ends with the connection.
"""

import logging
import traceback
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from itertools import takewhile
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, Func, IntegerField, OuterRef, Q, QuerySet
from django.utils import timezone

from lorecore import long_work
from lorecore.errors import Unavailable
from memory import access, queues
from memory.capture import contact, filing
from memory.capture.prose import LONGEST_READ
from memory.capture.quick import reader
from memory.capture.quick.filing import file_all
from memory.capture.types import SPEAKING_ROLES
from memory.inference import ModelUnavailable
from memory.models import Conversation, ExtractionRetry, Message, MessageRole
from memory.write import locks
from memory.write.sessions import sending_session
from permissions.actor import Actor, Limits
from permissions.models import Organisation
from permissions.roles import Role

logger = logging.getLogger(__name__)

BATCH = 30
# What the models read in a fraction of a second, in characters of the user's words.
# A new turn waits for the slice that is under way, so this decides how soon its rules hold.
SLICE_CHARACTERS = 500
LEAST_CHARACTERS = 50
# How many of a flooded lane's newest messages are looked at, to tell who floods it.
FLOOD_SAMPLE = 1_000
FIRST_RETRY = timedelta(seconds=10)
LONGEST_RETRY = timedelta(hours=1)
# After this many failures a conversation counts as failed, not pending. It is still retried.
FAILED_AFTER = 3
PROVENANCE = {"reader": "quick", "extractor": reader.NAME}

_rotation = queues.Rotation()


def read_pending() -> int:
    """Read a batch of the conversation whose turn it is, and say how many messages that was."""
    for lane in _rotation.turns(queues.lanes(Message, "unread AND NOT erased", scope="queued_in")):
        for conversation_id in _conversations_in(lane):
            with suppress(Unavailable):
                if read := read_batch(conversation_id):
                    return read
    return 0


def read_batch(conversation_id: UUID, *, patience: float = 0) -> int:
    """0 if another reader has the conversation. Raises Unavailable."""
    # The lock only avoids duplicate model work. Storing is safe without it.
    with locks.alone_with(f"extract {conversation_id}", patience=patience) as is_ours:
        return _read_or_record(conversation_id) if is_ours else 0


def pending_count(organisation: Organisation) -> int:
    failed = Q(conversation__retry__failures__gte=FAILED_AFTER)
    return unread().filter(conversation__scope__organisation=organisation).exclude(failed).count()


def retries(actor: Actor) -> QuerySet[ExtractionRetry]:
    """The retry states of the conversations that the caller sees and that have unread messages."""
    held_up = access.conversations(actor).filter(id__in=unread().values("conversation"))
    return ExtractionRetry.objects.filter(conversation__in=held_up).order_by("retry_at")


def conversation_for_work(conversation_id: UUID) -> Conversation | None:
    """Load a conversation without the gate, only to find its sender. None if it was deleted."""
    related = Conversation.objects.select_related("scope", "author__organisation", "acting_for")
    return related.filter(id=conversation_id).first()


def sender_of(conversation: Conversation, limits: dict) -> Actor:
    assert conversation.author is not None, "a job holds no conversations"
    sender = Actor.of(
        conversation.author, acting_for=conversation.acting_for, limits=Limits.from_json(limits)
    )
    sender.session = sending_session(conversation, limits)
    return sender.about(conversation.subject)


def unread() -> QuerySet[Message]:
    """The queue. It bypasses the gate, so only ids and counts are read from it."""
    return Message.objects.filter(unread=True, erased=False)


def costs(messages: QuerySet[Message], most: int) -> list[int]:
    """What reading each of the first messages takes, in characters."""
    size = Func("content", function="octet_length", output_field=IntegerField())
    return [
        max(LEAST_CHARACTERS, min(length, LONGEST_READ)) if role == MessageRole.USER else 0
        for role, length in messages.values_list("role", size)[:most]
    ]


def _conversations_in(lane: queues.Lane) -> list[UUID]:
    """The first few that are due, in the order to read them."""
    waiting = unread().filter(queued_in=lane.scope_id, bulk=lane.bulk)
    put_off = ExtractionRetry.objects.filter(retry_at__gt=timezone.now()).values("conversation")
    # No joins: Postgres plans them badly until it has analysed the tables after an import.
    due = waiting.exclude(conversation__in=put_off).values_list("conversation", flat=True)
    ids = list(due.order_by("created_at")[: queues.MOST_LIVE + 1])
    if lane.bulk:
        return list(dict.fromkeys(ids))
    if len(ids) > queues.MOST_LIVE:
        # A flood of small writes. Those who send little go first, and then the newest.
        newest = list(due.order_by("-created_at")[:FLOOD_SAMPLE])
        authors = dict(Conversation.objects.filter(id__in=set(newest)).values_list("id", "author"))
        sent = Counter(map(authors.get, newest))
        ids = sorted(newest, key=lambda key: sent[authors.get(key)])[: queues.MOST_LIVE]
    # One that is live only because it was flushed has a backlog to get through, so it goes last.
    backlog = unread().filter(conversation=OuterRef("id"), bulk=True)
    behind = dict(Conversation.objects.filter(id__in=ids).values_list("id", Exists(backlog)))
    return sorted(dict.fromkeys(ids), key=lambda key: behind.get(key, False))


def _read_or_record(conversation_id: UUID) -> int:
    """Read one batch. On failure, schedule a retry and raise Unavailable."""
    try:
        return _read_batch(conversation_id)
    except Exception as error:
        if long_work.is_lock_timeout(error):
            raise
        # The text of an unexpected error might quote a message, so it is not shown or logged.
        cause = str(error) if isinstance(error, ModelUnavailable) else f"{type(error).__name__}."
        where = "".join(traceback.format_tb(error.__traceback__))
        logger.error("Extraction failed in conversation %s: %s\n%s", conversation_id, cause, where)
        problem = f"Extraction failed. The messages are kept and will be read later. {cause}"
        _record_failure(conversation_id, problem)
        raise Unavailable(problem, code="extraction_failed") from error


def _record_failure(conversation_id: UUID, problem: str) -> None:
    if conversation_for_work(conversation_id) is None:
        return
    last = ExtractionRetry.objects.filter(conversation_id=conversation_id).first()
    failures = last.failures if last else 0
    retry_at = timezone.now() + min(FIRST_RETRY * 3 ** min(failures, 10), LONGEST_RETRY)
    ExtractionRetry.objects.update_or_create(
        conversation_id=conversation_id,
        defaults={"failures": failures + 1, "problem": problem, "retry_at": retry_at},
    )


def _read_batch(conversation_id: UUID) -> int:
    queue = unread().filter(conversation_id=conversation_id).order_by("position")
    fitting = queues.slice_length(costs(queue, BATCH), SLICE_CHARACTERS)
    rows = list(queue.values_list("id", "sender_limits")[:fitting])
    conversation = conversation_for_work(conversation_id)
    if not rows or conversation is None:
        return 0
    limits = rows[0][1]
    ids = [message_id for message_id, _ in takewhile(lambda row: row[1] == limits, rows)]
    sender = sender_of(conversation, limits)
    earlier, new = _messages(sender, conversation, ids)
    result = reader.Result()
    if any(message.role == MessageRole.USER for message in new):
        turns = [filing.turn_of(message, conversation) for message in [*earlier, *new]]
        reader.load_models()
        said, before = turns[len(earlier) :], turns[: len(earlier)]
        result = reader.read(said, before, subject=bool(conversation.subject))
        if conversation.subject:
            result.found = contact.with_details(result.found, said, before)
    # Rights may have changed while the models ran.
    sender.refresh()
    with transaction.atomic():
        if result.found:
            locks.lock_scopes(scope.id for scope in filing.scopes_written(sender, conversation))
        if not _claim(ids, [*earlier, *new]):
            return len(ids)
        Message.objects.filter(id__in=result.unreadable).update(unreadable=True)
        if result.found and _may_write(sender, conversation):
            file_all(
                filing.Filing(sender, conversation, [*earlier, *new], PROVENANCE), result.found
            )
        ExtractionRetry.objects.filter(conversation=conversation).delete()
    return len(ids)


def _may_write(sender: Actor, conversation: Conversation) -> bool:
    return sender.role_on(conversation.scope) >= Role.CONTRIBUTOR


def _messages(
    sender: Actor, conversation: Conversation, ids: list[UUID]
) -> tuple[list[Message], list[Message]]:
    """The turns before the batch, and those in it. Empty if the sender may no longer write."""
    if not _may_write(sender, conversation):
        return [], []
    spoken = access.messages(sender).filter(conversation=conversation, role__in=SPEAKING_ROLES)
    new = list(spoken.filter(id__in=ids).order_by("position"))
    if not new:
        return [], []
    earlier = spoken.filter(position__lt=new[0].position).exclude(content="").order_by("-position")
    return list(earlier[: reader.EARLIER_TURNS])[::-1], new


def _claim(ids: list[UUID], read: list[Message]) -> bool:
    """Mark the batch as read, unless another reader was first or an erasure changed its words."""
    rows = Message.objects.filter(id__in=[*ids, *(message.id for message in read)]).order_by("id")
    locked = rows.select_for_update(no_key=True)
    is_unread = dict(locked.values_list("id", "unread"))
    words = dict(rows.filter(id__in=[message.id for message in read]).values_list("id", "content"))
    if not all(is_unread.get(each) for each in ids):
        return False
    if any(words.get(message.id) != message.content for message in read):
        return False
    Message.objects.filter(id__in=ids).update(unread=False)
    return True

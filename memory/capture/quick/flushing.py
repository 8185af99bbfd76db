"""Has a conversation read for a caller who waits.

A short backlog is read on the spot. A long one is left to a worker, where it takes turns with other
work. Either way a message is read once, however many callers ask for it or give up.
"""

import time
from functools import partial

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from lorecore import long_work
from lorecore.errors import Unavailable
from lorecore.steps import ForWorker, Steps, finish
from memory import queues, wakeups
from memory.capture.quick import task
from memory.models import Conversation, ExtractionRetry, Message

# A turn or two.
SHORT_CHARACTERS = 3_000
# A caller is told if nothing is read for this long.
STALLED_SECONDS = 120
# How long a caller that reads for itself waits for another reader, before it looks again.
PATIENCE_SECONDS = 1


def read_through(conversation: Conversation) -> Steps[None]:
    """Up to its current last message, even if more keep arriving. Raises Unavailable."""
    left = _left(conversation)
    if _is_short(left):
        # The messages may have just been stored, so a refusal would have them sent again.
        with long_work.giving_up_at_locks(after=long_work.BRIEF_LOCK_WAIT):
            while left.exists() and task.read_batch(conversation.id):
                pass
    if left.exists():
        yield from _wait_for_worker(conversation, left)
    # A worker that was woken meanwhile found the conversation taken, and left it.
    if task.unread().filter(conversation=conversation).exists():
        wakeups.after_commit("extract")


def read_if_short(conversation: Conversation) -> bool:
    """For a caller that cannot wait long. False if it was left to a worker. Raises Unavailable."""
    if not _is_short(left := _left(conversation)):
        _hand_over(conversation, left)
        return False
    finish(read_through(conversation))
    return True


def _left(conversation: Conversation) -> QuerySet[Message]:
    unread = task.unread().filter(conversation=conversation)
    return unread.filter(position__lt=conversation.message_count).order_by("position")


def _is_short(left: QuerySet[Message]) -> bool:
    costs = task.costs(left, queues.MOST_LIVE + 1)
    return len(costs) <= queues.MOST_LIVE and sum(costs) <= SHORT_CHARACTERS


@transaction.atomic
def _hand_over(conversation: Conversation, left: QuerySet[Message]) -> None:
    """Make it due now, and live: it stays in the live lane until its last message is read."""
    last = left.select_for_update(no_key=True, skip_locked=True).values_list("id", flat=True).last()
    if last:
        left.filter(id=last, bulk=True).update(bulk=False)
    ExtractionRetry.objects.filter(conversation=conversation).update(retry_at=timezone.now())
    wakeups.after_commit("extract")


def _wait_for_worker(conversation: Conversation, left: QuerySet[Message]) -> Steps[None]:
    retries = ExtractionRetry.objects.filter(conversation=conversation)
    _hand_over(conversation, left)
    reached, moved_at = None, time.monotonic()
    while (position := left.values_list("position", flat=True).first()) is not None:
        if position != reached:
            reached, moved_at = position, time.monotonic()
        if failed := retries.filter(retry_at__gt=timezone.now()).first():
            raise Unavailable(failed.problem, code="extraction_failed")
        if time.monotonic() - moved_at > STALLED_SECONDS:
            raise Unavailable(
                "No worker is reading this conversation. The messages are kept and will be read "
                "later. Whoever runs the server can find the cause with `teamlore doctor`.",
                code="extraction_stalled",
            )
        yield ForWorker(partial(task.read_batch, conversation.id, patience=PATIENCE_SECONDS))

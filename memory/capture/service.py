"""What a caller can ask of the two readers together."""

from contextlib import suppress
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from lorecore.errors import Unavailable
from lorecore.steps import Steps
from memory import access
from memory.capture.careful import endpoint, readings
from memory.capture.careful.leases import Lease
from memory.capture.quick import flushing, task
from memory.models import Conversation, Memory, Status
from memory.models.memories import Withdrawal
from memory.write.conversations import require_may_add
from permissions.actor import Actor


class Retry(NamedTuple):
    conversation: Conversation
    problem: str
    failures: int
    retry_at: datetime


def retries(actor: Actor, most: int) -> list[Retry]:
    """The pending retries of both readers, in the conversations that the caller sees."""
    return [
        Retry(row.conversation, row.problem, row.failures, row.retry_at)
        for rows in (task.retries(actor), endpoint.failures(actor))
        for row in rows.select_related("conversation")[:most]
        if row.retry_at and row.conversation
    ][:most]


def flush(*, actor: Actor, key_or_id: UUID | str, careful: bool = True) -> Steps[list[Memory]]:
    """Read the unread messages now. Returns the conversation's memories that the caller sees."""
    conversation = access.find_conversation(actor, key_or_id)
    yield from flushing.read_through(conversation)
    if careful:
        yield from endpoint.read_now(conversation)
    # Rights may have changed during the wait.
    actor.refresh()
    cited = access.citations(actor).filter(message__conversation=conversation).values("memory")
    yielded = access.memories(actor).filter(id__in=cited).exclude(status=Status.ERASED)
    overruled = (Withdrawal.BY_READER, Withdrawal.REWORDED)
    return [
        memory
        for memory in yielded.order_by("created_at", "id")
        if memory.status != Status.ARCHIVED or memory.provenance.get("withdrawn") not in overruled
    ]


def catch_up(*, actor: Actor, key_or_id: UUID | str) -> bool:
    """A flush that waits for nothing slow. False if a worker has more to read."""
    conversation = access.find_conversation(actor, key_or_id)
    return flushing.read_if_short(conversation)


def retry(*, actor: Actor, key_or_id: UUID | str) -> bool:
    """Try both readers again without their pause. False if a worker has more to read."""
    is_read = catch_up(actor=actor, key_or_id=key_or_id)
    return not endpoint.retry_soon(access.find_conversation(actor, key_or_id)) and is_read


def lease(*, actor: Actor, key_or_id: UUID | str, start: int | None) -> Steps[Lease | None]:
    conversation = access.get_conversation(actor, key_or_id)
    require_may_add(actor, conversation)
    # Run the quick reader first, so that the careful one reviews its notes. It may fail.
    with suppress(Unavailable):
        yield from flushing.read_through(conversation)
    actor.refresh()
    return readings.lease(actor=actor, conversation=conversation, start=start)

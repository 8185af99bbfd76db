"""What a caller can ask of the two readers together."""

from contextlib import suppress
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from lorecore.errors import Unavailable
from memory import access
from memory.capture.careful import endpoint, readings
from memory.capture.careful.leases import Lease
from memory.capture.quick import task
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


def flush(*, actor: Actor, key_or_id: UUID | str, careful: bool = True) -> list[Memory]:
    """Read the unread messages now. Returns the conversation's memories that the caller sees."""
    conversation = access.find_conversation(actor, key_or_id)
    task.read_through(conversation)
    if careful:
        endpoint.read_now(conversation)
    cited = access.citations(actor).filter(message__conversation=conversation).values("memory")
    yielded = access.memories(actor).filter(id__in=cited).exclude(status=Status.ERASED)
    overruled = (Withdrawal.BY_READER, Withdrawal.REWORDED)
    return [
        memory
        for memory in yielded.order_by("created_at", "id")
        if memory.status != Status.ARCHIVED or memory.provenance.get("withdrawn") not in overruled
    ]


def lease(*, actor: Actor, key_or_id: UUID | str, start: int | None) -> Lease | None:
    conversation = access.get_conversation(actor, key_or_id)
    require_may_add(actor, conversation)
    # Run the quick reader first, so that the careful one reviews its notes. It may fail.
    with suppress(Unavailable):
        task.read_through(conversation)
    return readings.lease(actor=actor, conversation=conversation, start=start)

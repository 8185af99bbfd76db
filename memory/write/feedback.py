"""Records use and feedback. They change a memory's freshness, but make no new version."""

import re
from collections.abc import Collection, Iterable
from uuid import UUID

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from lorecore.errors import Invalid
from memory import access
from memory.kinds import Kind
from memory.models import Feedback, Memory, Message, MessageRole, Signal
from memory.text.served import without_served_context
from memory.write import bookkeeping, locks
from memory.write.commit import require_status
from memory.write.revise import EDITABLE
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience

OUTCOMES = (Signal.SUCCEEDED, Signal.FAILED)
COUNTS_AS_USE = (Signal.USEFUL, Signal.SUCCEEDED)
ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
MOST_CITED = 10_000


@transaction.atomic
def give(*, actor: Actor, memory_id: UUID | str, signal: str) -> Memory:
    locks.lock_scopes([access.get_memory(actor, memory_id).scope_id])
    memory = access.get_memory(actor, memory_id)
    access.require_own_subject(actor, memory)
    require_status(memory, EDITABLE, "given feedback")
    if signal not in Signal.values:
        raise Invalid(f"signal: choose one of {', '.join(Signal.values)}.")
    if signal in OUTCOMES and memory.kind != Kind.SKILL:
        raise Invalid(f"signal: {signal} is for skills. Say useful, wrong or stale.")
    Feedback.objects.create(
        memory=memory, version=memory.version, signal=signal, **actor.attribution
    )
    memory.signals[signal] = memory.signals.get(signal, 0) + 1
    memory.save(update_fields=["signals"])
    if signal in COUNTS_AS_USE:
        mark_used(actor=actor, memory_ids=[memory.id])
        memory.refresh_from_db(fields=["last_used_at", "use_count"])
    events.record(actor, "memory.feedback", Audience.MEMORY, [memory], signal=signal)
    return memory


def mark_cited(*, actor: Actor, messages: Iterable[Message]) -> None:
    """An assistant that names a memory by its id or URL has used it."""
    said = (one.content for one in messages if one.role == MessageRole.ASSISTANT)
    cited = {UUID(found) for text in said for found in ID.findall(without_served_context(text))}
    if cited:
        # The messages are stored by now, so a refusal would have their sender store them again.
        with bookkeeping.best_effort("A use was not counted"):
            mark_used(actor=actor, memory_ids=sorted(cited)[:MOST_CITED])


def mark_used(*, actor: Actor, memory_ids: Collection[UUID]) -> int:
    """Count a use of each memory that the actor can see. Merely being served is not a use."""
    used = access.memories(actor).filter(id__in=memory_ids)
    if actor.subject:
        # A call about a subject must not change the rank of a general memory.
        used = used.filter(subject=actor.subject)
    return used.update(last_used_at=timezone.now(), use_count=F("use_count") + 1)

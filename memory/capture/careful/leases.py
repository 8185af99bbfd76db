"""What the readings of conversations and of documents share: one lease on a source at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.utils import timezone

from lorecore.errors import NotFound
from memory import access
from memory.models import Conversation, Document, Memory, Message, Reading
from permissions.actor import Actor

CHARACTERS = 130_000
LEASE = timedelta(minutes=10)


@dataclass(frozen=True)
class Lease:
    reading: Reading
    # What the reader is given.
    input: dict[str, Any]
    # The records behind it.
    records: list[Message | Memory | Document]


def is_leased(**source: Conversation | Document) -> bool:
    return Reading.objects.filter(**source, expires_at__gt=timezone.now()).exists()


def grant(
    source: Mapping[str, Conversation | Document], memories: Mapping[str, Memory], **columns: Any
) -> Reading:
    """Replace the source's expired lease, if it has one. The caller holds the source's lock."""
    earlier = Reading.objects.filter(**source)
    failures = earlier.values_list("failures", flat=True).first() or 0
    earlier.delete()
    return Reading.objects.create(
        **source,
        **columns,
        memories={ref: [str(one.id), one.version] for ref, one in memories.items()},
        expires_at=timezone.now() + LEASE,
        failures=failures,
    )


def consume(reading: Reading) -> None:
    """Of two answers to one reading, only the first gets past this."""
    if not Reading.objects.filter(id=reading.id).delete()[0]:
        raise gone()


def gone() -> NotFound:
    return NotFound("There is no such reading. It may have been answered, or leased again.")


def memories_shown(actor: Actor, reading: Reading) -> dict[str, Memory]:
    """Those that have not changed since."""
    ids = [memory_id for memory_id, _ in reading.memories.values()]
    found = access.memories(actor).filter(id__in=ids).select_related("scope")
    current = {(str(memory.id), memory.version): memory for memory in found}
    shown = {ref: current.get(tuple(seen)) for ref, seen in reading.memories.items()}
    return {ref: memory for ref, memory in shown.items() if memory}

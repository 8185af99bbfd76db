"""Marks a plan or a task as looked at, after something that it rests on has changed."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone

from memory import access
from memory.models import Edge, Memory
from memory.write import authority
from memory.write.commit import checkout, require_version
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience


@transaction.atomic
def review(*, actor: Actor, memory_id: UUID | str, version: int | None = None) -> Memory:
    """Say that it still stands. A later change of the same cause flags it again."""
    memory = checkout(actor, memory_id)
    authority.require(actor, memory, "vouch for")
    require_version(memory, version)
    flagged = list(access.changed_causes(actor).filter(source=memory).values_list("id", flat=True))
    if flagged:
        Edge.objects.filter(id__in=flagged).update(reviewed_at=timezone.now())
        events.record(actor, "memory.reviewed", Audience.MEMORY, [memory])
    return memory

"""The changes that upkeep makes to memories: archiving, purging and asking for a recheck.

Upkeep reads without the lock, so each function skips what has been changed or used since.
"""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from memory import access
from memory.access import withheld
from memory.models import Citation, Memory, Status
from memory.write import locks
from memory.write.commit import commit_many
from memory.write.erasure import blanking
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience


@transaction.atomic
def fade(*, actor: Actor, memories: Sequence[Memory]) -> list[Memory]:
    still = untouched(actor, memories)
    commit_many(still, actor=actor, action="archived", status=Status.ARCHIVED)
    return still


@transaction.atomic
def purge(*, actor: Actor, memories: Sequence[Memory]) -> list[Memory]:
    """Unlike an erasure, this leaves the conversations that they came from as they are."""
    still = untouched(actor, memories)
    cited = Citation.objects.filter(memory__in=still)
    # Keep the citations that stop a declined or replaced memory's passage from being served.
    spans = withheld.spans_in(cited.values_list("message", flat=True)).values()
    cited.exclude(memory__in={span.memory_id for some in spans for span in some}).delete()
    blanking.blank(actor, still)
    blanking.withdraw_summaries_of(actor, still)
    return still


@transaction.atomic
def ask_recheck(*, actor: Actor, memories: Sequence[Memory]) -> list[Memory]:
    still = untouched(actor, memories)
    rows = access.memories(actor).filter(id__in=[memory.id for memory in still])
    rows.update(recheck_at=timezone.now())
    events.record(actor, "memory.recheck", Audience.MEMORY, still)
    return still


def untouched(actor: Actor, memories: Sequence[Memory]) -> list[Memory]:
    """Lock their scopes, and return those that were not changed or used since they were read."""
    locks.lock_scopes(memory.scope_id for memory in memories)
    rows = access.memories(actor).filter(id__in=[memory.id for memory in memories])
    now = set(rows.values_list("id", "version", "last_used_at"))
    return [one for one in memories if (one.id, one.version, one.last_used_at) in now]

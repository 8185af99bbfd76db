"""Counting the actions that rules stop, and the lessons that are delivered."""

from collections.abc import Collection, Iterable
from typing import Any
from uuid import UUID

from django.utils import timezone

from lorecore.batches import delete_in_batches
from lorecore.statements import array
from memory.models import Effect, EffectCount
from memory.write import bookkeeping
from memory.write.sessions import COUNTS_KEPT_FOR
from permissions.actor import Actor
from permissions.models import ScopeKind

# In one order, so that two calls cannot each wait for a row that the other has.
COUNT = f"""
    INSERT INTO memory_effectcount AS old (scope_id, memory_id, effect, day, count)
    SELECT DISTINCT scope_id, memory_id, %(effect)s, %(day)s::date, 1
    FROM unnest(%(scopes)s::uuid[], %(memories)s::uuid[]) AS new (scope_id, memory_id) ORDER BY 1, 2
    ON CONFLICT (scope_id, day, memory_id, effect) DO UPDATE SET count = old.count + 1
    RETURNING {bookkeeping.UNHURRIED}
"""


def count(
    *, actor: Actor, effect: Effect, memories: Iterable[Any], scope_ids: Collection[UUID]
) -> None:
    """Count each for its own scope. A database error is only logged.

    If the call was about one project, as `scope_ids` tell, it is counted there too. That is how a
    project is credited with what the organisation's rules and linked ones do in it.
    """
    known = actor.assignments.scopes
    projects = [key for key in scope_ids if key in known and known[key].kind == ScopeKind.PROJECT]
    here = projects if len(projects) == 1 else []
    pairs = [(key, memory.id) for memory in memories for key in (memory.scope.id, *here)]
    if not pairs:
        return
    scopes, ids = zip(*pairs, strict=True)
    values = {"scopes": array(scopes), "memories": array(ids), "effect": effect.value}
    with bookkeeping.best_effort("A count was not recorded"):
        bookkeeping.write(COUNT, values | {"day": timezone.now().date()})


def forget_old_counts() -> None:
    oldest = (timezone.now() - COUNTS_KEPT_FOR).date()
    delete_in_batches(EffectCount.objects.filter(day__lt=oldest))

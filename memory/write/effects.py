"""Counting the actions that rules stop, and the lessons that are delivered."""

import logging
from collections.abc import Collection, Iterable
from contextlib import nullcontext
from typing import Any
from uuid import UUID

from django.db import DatabaseError, InterfaceError, connection, transaction
from django.utils import timezone

from lorecore.batches import delete_in_batches
from lorecore.statements import array, fetch
from memory.models import Effect, EffectCount
from memory.write.sessions import COUNTS_KEPT_FOR
from memory.write.traces import UNHURRIED
from permissions.actor import Actor
from permissions.models import ScopeKind

logger = logging.getLogger(__name__)

# In one order, so that two calls cannot each wait for a row that the other has.
COUNT = """
    INSERT INTO memory_effectcount AS old (scope_id, memory_id, effect, day, count)
    SELECT DISTINCT scope_id, memory_id, %(effect)s, %(day)s::date, 1
    FROM unnest(%(scopes)s::uuid[], %(memories)s::uuid[]) AS new (scope_id, memory_id) ORDER BY 1, 2
    ON CONFLICT (scope_id, day, memory_id, effect) DO UPDATE SET count = old.count + 1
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
    nested = connection.in_atomic_block
    try:
        with transaction.atomic() if nested else nullcontext():
            statement = f"{COUNT} RETURNING {'1' if nested else UNHURRIED}"
            fetch(statement, values | {"day": timezone.now().date()}, prepare=True)
    except (DatabaseError, InterfaceError) as error:
        logger.warning("A count was not recorded: %s.", type(error).__name__)


def forget_old_counts() -> None:
    oldest = (timezone.now() - COUNTS_KEPT_FOR).date()
    delete_in_batches(EffectCount.objects.filter(day__lt=oldest))

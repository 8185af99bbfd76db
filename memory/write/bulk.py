"""Archives everything that a filter matches, in one transaction."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from lorecore import long_work
from lorecore.errors import Forbidden, Invalid
from lorecore.long_work import Line
from memory import access
from memory.access import MemoryFilter
from memory.models import Memory, Status
from memory.write import held_tasks, locks
from memory.write.commit import commit_many
from memory.write.lifecycle import ARCHIVABLE, may_alter
from permissions.actor import Actor
from permissions.roles import Role

BATCH = 500


class Tally(NamedTuple):
    changed: int
    # Matches that the actor sees but may not change.
    skipped: int


@transaction.atomic
def archive_matching(*, actor: Actor, by: MemoryFilter, dry_run: bool = False) -> Tally:
    check(actor, by, Role.WRITER)
    count = skipped = 0
    for batch in _batches(actor, replace(by, status=by.status or [Status.ACTIVE]), dry_run):
        matches = [memory for memory in batch if memory.status in ARCHIVABLE]
        held = held_tasks.held_against(actor, matches)
        allowed = [one for one in matches if may_alter(actor, one) and one.id not in held]
        if not dry_run:
            commit_many(allowed, actor=actor, action="archived", status=Status.ARCHIVED)
        count += len(allowed)
        skipped += len(matches) - len(allowed)
    return Tally(count, skipped)


def check(actor: Actor, by: MemoryFilter, need: Role) -> None:
    if by.is_empty:
        raise Invalid("Give at least one filter: an empty one would match everything.")
    for label in by.scope:
        access.get_scope(actor, label, need=need)
    if max(actor.roles.values(), default=Role.NONE) < need:
        raise Forbidden(f"This needs the {need.label} role.")


def matching(actor: Actor, by: MemoryFilter) -> QuerySet[Memory]:
    """Unlike a read, it leaves out linked projects and the scopes that a default scope implies."""
    matches = access.filtered(actor, by)
    if by.scope:
        return matches.filter(scope__in=[access.get_scope(actor, label) for label in by.scope])
    return matches.filter(scope_id=actor.default_scope_id) if actor.default_scope_id else matches


def _batches(actor: Actor, by: MemoryFilter, dry_run: bool) -> Iterator[list[Memory]]:
    matches = matching(actor, by)
    long_work.move_if_over(Line.WRITE, matches, long_work.MOST_MEMORIES)
    if not dry_run:
        locks.lock_scopes(matches.values_list("scope_id", flat=True).distinct())
    ids = list(matches.values_list("id", flat=True))
    for start in range(0, len(ids), BATCH):
        yield list(matches.filter(id__in=ids[start : start + BATCH]).select_related("scope"))

"""A reviewer's decisions, each as the verbs that it comes to."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from uuid import UUID

from django.db import transaction

from federation import promotions
from lorecore.errors import Conflict, Forbidden
from memory import access
from memory.write import lifecycle, supersession
from memory.write.commit import checkout, require_version
from permissions.actor import Actor
from permissions.roles import Role


@transaction.atomic
def settle_pair(
    actor: Actor, kept_id: str, other_id: str, *, keep_both: bool, versions: Mapping[str, int]
) -> None:
    """Settling ends all of a memory's conflicts, so it goes through one that has no other."""
    pair = [access.get_memory(actor, memory_id) for memory_id in (other_id, kept_id)]
    keep = [kept_id, other_id] if keep_both else [kept_id]
    writable = [one for one in pair if access.role_on(actor, one) >= Role.WRITER] or pair
    for memory in writable:
        checkout(actor, memory.id)
        if set(supersession.opponents(actor, memory)) <= set(pair):
            lifecycle.settle(actor=actor, memory_id=memory.id, keep=keep, versions=versions)
            return
    raise Conflict("These are in other conflicts too. Open one of them to settle all at once.")


@transaction.atomic
def promote(actor: Actor, memory_id: UUID | str, target: str, version: int | None) -> str:
    """Ask, and take every further step that this person has the right to."""
    promotion = promotions.request(actor=actor, memory_id=memory_id, target=target)
    # Read again, now that the request holds the scope's lock.
    require_version(access.get_memory(actor, memory_id), version)
    steps: list[tuple[Callable, str]] = [
        (promotions.release, "Released. It waits for a writer of the organisation."),
        (promotions.accept, "Promoted."),
    ]
    reached = "Asked. It waits for an admin of the project."
    with suppress(Forbidden):
        for step, outcome in steps:
            step(actor=actor, promotion_id=promotion.id)
            reached = outcome
    return reached

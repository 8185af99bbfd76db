"""Erases one value. Memories that hold it are erased, and elsewhere it is blanked out."""

from collections.abc import Sequence

from django.db import transaction

from lorecore import limits
from lorecore.cleaning import clean
from lorecore.errors import Forbidden, Invalid
from memory.write import locks
from memory.write.erasure import sizing
from memory.write.erasure.blanking import MARK
from memory.write.erasure.plan import Erased, Plan
from memory.write.erasure.values import names, places
from memory.write.erasure.values.literal import SHORTEST, SHORTEST_UNSPACED, Literal
from memory.write.erasure.values.subject_ids import SubjectIds
from permissions import directory
from permissions.actor import Actor
from permissions.models import Scope
from permissions.roles import Role


@transaction.atomic
def erase_value(
    *,
    actor: Actor,
    value: str,
    scopes: Sequence[str] = (),
    inside_words: bool = False,
    include_hidden: bool = False,
    dry_run: bool = False,
    previewed: str | None = None,
) -> Erased:
    actor = actor.across_subjects()
    literal = _checked(clean(value), inside_words)
    searched = _scopes_to_search(actor, scopes)
    sizing.move_if_scopes_are_large(actor.organisation, searched)
    if not dry_run:
        locks.lock_scopes(scope.id for scope in searched)
    is_everywhere = not scopes and actor.is_org_admin and actor.limits.scope_ids is None
    # A preview never counts hidden records, so it does not search them.
    search = places.ValueSearch(
        actor, searched, literal, is_everywhere, include_hidden and not dry_run
    )
    request = (literal.value, inside_words, sorted(scopes))
    plan = Plan(actor, "value", searched if scopes else [], request, include_hidden)
    plan.kept = names.kept(search)
    every_place = (*places.PLACES, *names.PLACES, SubjectIds())
    holders = [(place, place.find(search, plan)) for place in every_place]

    def work() -> None:
        for place, ids in holders:
            place.erase(search, ids)

    return plan.carry_out(work, dry_run=dry_run, previewed=previewed)


def _checked(value: str, inside_words: bool) -> Literal:
    limits.check_size("value", len(value), limits.TEXT)
    literal = Literal(value, inside_words=inside_words)
    if not literal.is_long_enough or literal.words in (MARK, MARK.strip("[]")):
        raise Invalid(
            f"value: give at least {SHORTEST} characters of your own text, or "
            f"{SHORTEST_UNSPACED} in a script that has no spaces."
        )
    return literal


def _scopes_to_search(actor: Actor, labels: Sequence[str]) -> list[Scope]:
    if labels:
        return [directory.get_scope(actor, label, manage=True) for label in labels]
    if actor.is_org_admin:
        everywhere = Scope.objects.filter(organisation=actor.organisation)
        return [scope for scope in everywhere if actor.limits.covers(scope.id)]
    if managed := [scope for scope in actor.scopes if actor.role_on(scope) == Role.ADMIN]:
        return managed
    raise Forbidden("Erasing needs the admin role.")

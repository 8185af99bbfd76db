"""Teams: named groups of people and agents that hold roles together."""

from collections.abc import Sequence

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from lorecore.errors import Conflict, Invalid
from permissions import directory, events, grants, versions
from permissions.actor import Actor
from permissions.models import Principal, Team
from permissions.names import check_slug
from permissions.people import org_scope, require_unlimited_admin

# Sent with `actor` and `team` when its last member has gone, while it still holds its grants.
emptied = Signal()


def create(*, actor: Actor, slug: str, name: str = "", members: Sequence[str] = ()) -> Team:
    with transaction.atomic():
        grants.lock_organisation(actor)
        require_unlimited_admin(actor, "create a team")
        team, created = Team.objects.get_or_create(
            organisation=actor.organisation,
            slug=check_slug(slug),
            defaults={"name": f"{actor.organisation.slug}/{slug}", "title": name or slug},
        )
        if not created:
            raise Conflict(f"The team slug {slug} is taken.", code="name_taken")
        _set_members(actor, team, members, "team.created")
    return team


def change(
    *,
    actor: Actor,
    slug: str,
    name: str | None = None,
    members: Sequence[str] | None = None,
    version: str | None = None,
) -> Team:
    """`members` replaces the whole list."""
    with transaction.atomic():
        grants.lock_organisation(actor)
        team = directory.get_team(actor, slug)
        require_unlimited_admin(actor, "change a team")
        same_members = members is None or set(members) == _labels(team)
        if not (same_members and name in (None, team.title)):
            versions.require(version, versions.of(team), "team")
        if name is not None:
            team.title = name
            team.save(update_fields=["title"])
        if members is None:
            members = list(_labels(team))
        _set_members(actor, team, members, "team.updated")
    return team


def remove(*, actor: Actor, slug: str, version: str | None = None) -> None:
    with transaction.atomic():
        grants.lock_organisation(actor)
        team = directory.get_team(actor, slug)
        require_unlimited_admin(actor, "remove a team")
        versions.require(version, versions.of(team), "team")
        _set_members(actor, team, [], "team.removed")
        grants.drop_all(team)
        team.removed_at = timezone.now()
        team.save(update_fields=["removed_at"])


def _labels(team: Team) -> set[str]:
    return {member.label for member in grants.members_of(team)}


def _set_members(actor: Actor, team: Team, labels: Sequence[str], event: str) -> None:
    wanted = set()
    for label in labels:
        member = directory.get_holder(actor, label)
        if not isinstance(member, Principal):
            raise Invalid("members: a team holds people and agents, not other teams.")
        wanted.add(member)
    before = set(grants.members_of(team))
    team.user_set.set(wanted)
    grants.require_an_admin(actor.organisation)
    events.audit(
        actor,
        event,
        org_scope(actor.organisation),
        team.uuid,
        principal=team.label,
        added=sorted(member.label for member in wanted - before),
        removed=sorted(member.label for member in before - wanted),
    )
    events.resync(actor, wanted ^ before)
    if before and not wanted:
        emptied.send(Team, actor=actor, team=team)
    actor.refresh()

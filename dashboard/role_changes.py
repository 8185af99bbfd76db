"""Asking before a change of roles that is hard to take back, and saying what one resulted in."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction

from dashboard.choices import holder_name, scope_title
from dashboard.pages import Page
from permissions import directory, grants
from permissions.actor import Actor
from permissions.models import Scope, Team
from permissions.roles import Role
from permissions.roster import Roster


@contextmanager
def previewed(page: Page, scopes: Sequence[Scope], *, button: str) -> Iterator[None]:
    """Roll the change back and ask, if it locks the person out or leaves a scope with no admin."""
    actor = page.actor
    with transaction.atomic():
        grants.lock_organisation(actor)
        before = [(one, actor.role_on(one), grants.admins_of(one).exists()) for one in scopes]
        yield
        actor.refresh()
        consequences = []
        for scope, role, had_an_admin in before:
            title, now = scope_title(scope), actor.role_on(scope)
            if now < role and not directory.manages(actor, scope):
                left = f"only the {now.label} role" if now else "no role"
                consequences.append(
                    f"You will have {left} in {title}, and cannot take the {role.label} role "
                    "back yourself."
                )
            if had_an_admin and not grants.admins_of(scope).exists():
                consequences.append(
                    f"{title} will have no admin. Only an admin of the organisation can then "
                    "manage its members or name a new one."
                )
        page.require_confirmation("Change these roles?", consequences, button=button)


def outcome(actor: Actor, holder: grants.Holder, scope: Scope, given: Role) -> tuple[str, bool]:
    """The role in force after `given` was granted, and whether that is all there is to say."""
    name, title = holder_name(holder), scope_title(scope)
    if not directory.scopes(actor).filter(id=scope.id).exists():
        return f"You no longer have a role in {title}.", True
    roster = Roster(actor)
    held = roster.held[holder.label].get(scope.id)
    role = held.role if held else Role.NONE
    if held and held.team and role > given:
        return f"{name} still has the {role.label} role, through the team {held.team.title}.", False
    said = f"{name} now has the {role.label} role." if role else f"{name} has no role in {title}."
    if role < given:
        return f"{said} An agent’s lent role is never more than its owner’s.", False
    if isinstance(holder, Team):
        members = roster.team_members[holder.pk]
        if more := [holder_name(one) for one in members if roster.role(one, scope) > role]:
            return f"{said} These members have a higher one besides: {', '.join(more)}.", False
    elif not holder.is_active and role:
        return f"{said} It is suspended, so it cannot use it yet.", False
    return said, True

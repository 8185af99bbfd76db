"""Giving and taking roles, on scopes here and on single memories in `memory.write.sharing`."""

from typing import Any

from django.apps import apps
from django.contrib.auth.models import Group, Permission
from django.db import transaction
from django.db.models import Q, QuerySet
from guardian.shortcuts import assign_perm

from lorecore.errors import Conflict, Forbidden, Invalid
from permissions import directory, events, versions
from permissions.actor import Actor
from permissions.models import (
    Grant,
    Organisation,
    Principal,
    Scope,
    ScopeKind,
    ScopePrincipalGrant,
    ScopeTeamGrant,
    Team,
)
from permissions.roles import HIGHEST_AGENT_ROLE, Role

Holder = Principal | Team
ScopeGrant = ScopePrincipalGrant | ScopeTeamGrant


def grant(
    *, actor: Actor, principal: str, role: Role, scope: str, replacing: Role | None = None
) -> ScopeGrant:
    """Replace the principal's role on the scope. `replacing` is the one that the caller saw."""
    actor.require_person("grant a role")
    with transaction.atomic():
        lock_organisation(actor)
        target = directory.get_scope(actor, scope)
        holder = directory.get_holder(actor, principal)
        manages = directory.manages(actor, target)
        check_grant(actor, holder, role, own_role=actor.role_on(target), manages=manages)
        _check_own_scope(actor, target, holder)
        if not manages:
            check_replaceable(held_by(holder, target))
        if replacing:
            expected = [replacing.label, role.label]
            if not held_by(holder, target).filter(permission__codename__in=expected).exists():
                raise versions.stale(f"The role of {holder.label}")
        row = assign(holder, role, target, delegated=not manages)
        require_an_admin(actor.organisation)
        record_change(actor, "grant.created", row, target)
    return row


def revoke(*, actor: Actor, row: ScopeGrant) -> None:
    """Take away a grant that came from `visible`."""
    actor.require_person("revoke a role")
    scope, holder = row.content_object, holder_of(row)
    with transaction.atomic():
        lock_organisation(actor)
        if not directory.manages(actor, scope) and not may_give_up(actor, holder):
            raise Forbidden(f"This needs the admin role on {scope}.")
        _check_own_scope(actor, scope, holder)
        record_change(actor, "grant.revoked", row, scope)
        row.delete()
        require_an_admin(actor.organisation)


def visible(actor: Actor) -> list[QuerySet]:
    """A scope's members know who else is in it."""
    where = {"content_object__in": directory.scopes(actor)}
    related = ("content_object", "permission")
    return [
        ScopePrincipalGrant.objects.filter(**where).select_related(*related, "user"),
        ScopeTeamGrant.objects.filter(**where).select_related(*related, "group__team"),
    ]


def check_grant(actor: Actor, holder: Holder, role: Role, *, own_role: Role, manages: bool) -> None:
    if isinstance(holder, Principal) and not holder.is_person and role > HIGHEST_AGENT_ROLE:
        raise Invalid("role: only people can be admins.", code="people_only")
    if manages:
        return
    if not _is_own_agent(actor, holder):
        raise Forbidden("Only an admin of the scope may grant a role to others.")
    if role > own_role:
        raise Forbidden("You may grant your own agent no more than your own role.")


def check_replaceable(existing: QuerySet) -> None:
    """An owner may not replace an admin's grant to their agent with a delegated one."""
    if existing.filter(delegated=False).exists():
        raise Forbidden("An admin gave this agent its role, so only an admin may change it.")


def may_give_up(actor: Actor, holder: Holder) -> bool:
    """People may leave, and may take their own agents out."""
    may_write = actor.limits.role >= Role.WRITER
    return may_write and (holder == actor.principal or _is_own_agent(actor, holder))


def assign(holder: Holder, role: Role, target: Any, *, delegated: bool = False) -> Any:
    """Set the one role that `holder` has on a scope or a memory. The caller has authorised it."""
    # A change of role keeps the grant's id.
    row: Any = held_by(holder, target).first()
    if row is None:
        row = assign_perm(
            role.label, Group(id=holder.pk) if isinstance(holder, Team) else holder, target
        )
    if (row.permission.codename, row.delegated) != (role.label, delegated):
        row.permission = Permission.objects.get(
            content_type=row.permission.content_type_id, codename=role.label
        )
        row.delegated = delegated
        row.save()
    return row


def held_by(holder: Holder, target: Any) -> QuerySet:
    if isinstance(holder, Team):
        return target.team_grants.filter(group=holder)
    return target.principal_grants.filter(user=holder)


def drop_all(holder: Holder) -> None:
    """Delete every grant that it holds, in each of guardian's tables."""
    column = "group" if isinstance(holder, Team) else "user"
    for model in apps.get_models():
        if issubclass(model, Grant) and hasattr(model, column):
            model._default_manager.filter(**{column: holder}).delete()


def holder_of(row: Any) -> Holder:
    return row.user if hasattr(row, "user_id") else row.group.team


def members_of(holder: Holder) -> list[Principal]:
    return list(holder.user_set.all()) if isinstance(holder, Team) else [holder]


def record_change(actor: Actor, type: str, row: Any, scope: Scope) -> None:
    holder = holder_of(row)
    events.audit(actor, type, scope, row.id, principal=holder.label, role=row.permission.codename)
    events.resync(actor, members_of(holder))
    actor.refresh()


def lock_organisation(actor: Actor) -> None:
    """Serialise changes of rights. Otherwise two admins could each remove the other.

    Authorise after this: the previous holder of the lock may have revoked the actor's role.
    """
    Organisation.objects.select_for_update(no_key=True).get(id=actor.organisation.id)
    actor.refresh()


def require_an_admin(organisation: Organisation) -> None:
    """Call at the end of a transaction that could have removed the last one."""
    if not admins_of(Scope.objects.get(organisation=organisation, kind=ScopeKind.ORG)).exists():
        raise Conflict("That would leave the organisation with no admin.", code="last_admin")


def admins_of(scope: Scope) -> QuerySet[Principal]:
    admin = {"content_object": scope, "permission__codename": Role.ADMIN.label}
    return Principal.objects.filter(
        Q(id__in=ScopePrincipalGrant.objects.filter(**admin).values("user"))
        | Q(groups__in=ScopeTeamGrant.objects.filter(**admin).values("group")),
        kind=Principal.Kind.PERSON,
        is_active=True,
    ).distinct()


def _is_own_agent(actor: Actor, holder: Holder) -> bool:
    return isinstance(holder, Principal) and holder.owner == actor.principal


def _check_own_scope(actor: Actor, scope: Scope, holder: Holder) -> None:
    if scope.kind not in (ScopeKind.PERSON, ScopeKind.AGENT):
        return
    if not _is_own_agent(actor, holder) or holder == scope.principal:
        raise Forbidden(f"{scope} is private: only its owner's other agents can have a role on it.")

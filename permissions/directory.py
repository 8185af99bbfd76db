"""The projects, people, agents and teams that an actor sees."""

from typing import TypeVar

from django.db.models import Model, Q, QuerySet

from lorecore.errors import Forbidden, NotFound
from permissions.actor import Actor
from permissions.models import Principal, Scope, ScopeKind, Team
from permissions.names import split_principal, split_scope
from permissions.roles import Role

Row = TypeVar("Row", bound=Model)


def scopes(actor: Actor) -> QuerySet[Scope]:
    """The scopes where the actor has a role and, for an organisation's admin, every project."""
    return _scopes_from(actor, Role.READER)


def managed_scopes(actor: Actor) -> QuerySet[Scope]:
    """The scopes whose members the actor may change. That gives no access to their memories."""
    return _scopes_from(actor, Role.ADMIN)


def get_scope(actor: Actor, label: str, *, manage: bool = False) -> Scope:
    kind, slug = split_scope(label)
    scope = one(scopes(actor).filter(kind=kind, slug=slug), f"scope {label}")
    if manage and not manages(actor, scope):
        raise Forbidden(f"This needs the admin role on {scope}.")
    return scope


def manages(actor: Actor, scope: Scope) -> bool:
    if actor.role_on(scope) == Role.ADMIN:
        return True
    return scope.kind == ScopeKind.PROJECT and actor.is_org_admin and actor.limits.covers(scope.id)


def principals(actor: Actor) -> QuerySet[Principal]:
    """Every member knows who the others are."""
    return Principal.objects.filter(organisation=actor.organisation, removed_at=None)


def teams(actor: Actor) -> QuerySet[Team]:
    return Team.objects.filter(organisation=actor.organisation, removed_at=None)


def get_principal(actor: Actor, kind: str, slug: str) -> Principal:
    found = principals(actor).filter(kind=kind, slug=slug).select_related("owner")
    return one(found, f"{kind} {slug}")


def get_team(actor: Actor, slug: str) -> Team:
    return one(teams(actor).filter(slug=slug), f"team {slug}")


def get_holder(actor: Actor, label: str) -> Principal | Team:
    kind, slug = split_principal(label)
    return get_team(actor, slug) if kind == "team" else get_principal(actor, kind, slug)


def one(rows: QuerySet[Row], what: str = "such record") -> Row:
    row = rows.first()
    if row is None:
        raise NotFound(f"There is no {what[:100]}.")
    return row


def _scopes_from(actor: Actor, least: Role) -> QuerySet[Scope]:
    found = Q(id__in=[key for key, role in actor.roles.items() if role >= least])
    if actor.is_org_admin:
        projects = Q(kind=ScopeKind.PROJECT)
        if actor.limits.scope_ids is not None:
            projects &= Q(id__in=actor.limits.scope_ids)
        found |= projects
    return Scope.objects.filter(found, organisation=actor.organisation)

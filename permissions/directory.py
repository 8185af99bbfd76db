"""The projects, people, agents and teams that an actor sees."""

from django.db.models import Q, QuerySet

from permissions.actor import Actor
from permissions.errors import Forbidden, NotFound
from permissions.models import Principal, Scope, ScopeKind, Team
from permissions.names import split_principal, split_scope
from permissions.roles import Role


def scopes(actor: Actor) -> QuerySet[Scope]:
    """Those where it has a role and, for an organisation's admin, every project."""
    return _scopes_from(actor, Role.READER)


def managed_scopes(actor: Actor) -> QuerySet[Scope]:
    """Those whose members the actor may change. That opens none of their memories."""
    return _scopes_from(actor, Role.ADMIN)


def get_scope(actor: Actor, label: str, *, manage: bool = False) -> Scope:
    kind, slug = split_scope(label)
    scope = scopes(actor).filter(kind=kind, slug=slug).first()
    if scope is None:
        raise NotFound(f"There is no scope {label[:80]}.")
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
    principal = principals(actor).filter(kind=kind, slug=slug).select_related("owner").first()
    if principal is None:
        raise NotFound(f"There is no {kind} {slug[:80]}.")
    return principal


def get_team(actor: Actor, slug: str) -> Team:
    team = teams(actor).filter(slug=slug).first()
    if team is None:
        raise NotFound(f"There is no team {slug[:80]}.")
    return team


def get_holder(actor: Actor, label: str) -> Principal | Team:
    kind, slug = split_principal(label)
    return get_team(actor, slug) if kind == "team" else get_principal(actor, kind, slug)


def _scopes_from(actor: Actor, least: Role) -> QuerySet[Scope]:
    found = Q(id__in=[key for key, role in actor.roles.items() if role >= least])
    if actor.is_org_admin:
        projects = Q(kind=ScopeKind.PROJECT)
        if actor.limits.scope_ids is not None:
            projects &= Q(id__in=actor.limits.scope_ids)
        found |= projects
    return Scope.objects.filter(found, organisation=actor.organisation)

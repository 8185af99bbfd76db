"""Agents: creating, suspending, handing over and removing them."""

from uuid import UUID

from django.db import transaction
from django.utils import timezone

from agents import tokens
from lorecore.errors import Forbidden
from memory.models import MemoryPrincipalGrant, MemoryTeamGrant
from memory.write import handover
from permissions import assignments, directory, events, grants, people
from permissions.actor import Actor
from permissions.models import (
    Principal,
    Scope,
    ScopeKind,
    ScopePrincipalGrant,
    ScopeTeamGrant,
    Team,
)
from permissions.projects import require_unlimited_person
from permissions.roles import HIGHEST_AGENT_ROLE, Role


def create(*, actor: Actor, slug: str, name: str = "") -> Principal:
    owner = require_unlimited_person(actor, "create an agent")
    with transaction.atomic():
        agent = people.create_principal(
            actor.organisation, Principal.Kind.AGENT, slug, name=name or slug, owner=owner
        )
        people.audit_member(actor, "agent.created", agent)
    actor.refresh()
    return agent


@transaction.atomic
def change(
    *,
    actor: Actor,
    slug: str,
    name: str | None = None,
    suspended: bool | None = None,
    owner: str | None = None,
) -> Principal:
    """A suspended agent keeps its tokens and roles, and can use none of them."""
    agent = get_managed(actor, slug)
    if name is not None:
        agent.name = name
        people.audit_member(actor, "agent.updated", agent)
    if suspended is not None and suspended == agent.is_active:
        if not suspended:
            _check_may_resume(actor, agent)
        agent.is_active = not suspended
        people.audit_member(actor, "agent.suspended" if suspended else "agent.resumed", agent)
    agent.save(update_fields=["name", "is_active"])
    if owner is not None:
        people.require_unlimited_admin(actor, "reassign an agent")
        former = agent.owner
        heir = directory.get_principal(actor, "person", owner.removeprefix("person:"))
        handover.return_to_owner(actor, reassign(actor, agent, heir), former)
    return agent


@transaction.atomic
def remove(*, actor: Actor, slug: str) -> None:
    """What it wrote stays, and its owner can still read its own scope."""
    agent = get_managed(actor, slug)
    held = handover.held_by(agent)
    retire(actor, agent)
    handover.return_to_owner(actor, held, agent.owner)
    people.audit_member(actor, "agent.removed", agent)


def get_managed(actor: Actor, slug: str) -> Principal:
    grants.lock_organisation(actor)
    agent = directory.get_principal(actor, "agent", slug)
    if not actor.is_org_admin:
        if agent.owner != actor.principal:
            raise Forbidden("Only its owner or an admin of the organisation may change an agent.")
        require_unlimited_person(actor, "change an agent")
    return agent


def reassign(actor: Actor, agent: Principal, heir: Principal) -> list[UUID]:
    """Change the owner. The agent loses its former owner's access, and the heir gains none.

    Returns the restricted memories that it could read, for the caller to hand over.
    """
    if agent.owner == heir:
        return []
    restricted = handover.held_by(agent)
    tokens.revoke_all(actor, agent.tokens.all())
    people.audit_member(actor, "agent.reassigned", agent, owner=heir.label)
    held = ScopePrincipalGrant.objects.filter(user=agent)
    held.filter(delegated=True).delete()
    held.filter(content_object__kind__in=[ScopeKind.PERSON, ScopeKind.AGENT]).delete()
    MemoryPrincipalGrant.objects.filter(user=agent).delete()
    _narrow_to(actor, agent, heir)
    _detach_own_scope(agent)
    agent.owner = heir
    agent.save(update_fields=["owner"])
    people.give_own_scope(agent)
    events.resync(actor, [agent, heir])
    actor.refresh()
    return restricted


def retire(actor: Actor, principal: Principal) -> None:
    """End all of a person's or an agent's access."""
    tokens.revoke_all(actor, principal.tokens.all())
    grants.drop_all(principal)
    principal.groups.clear()
    principal.is_active = False
    principal.removed_at = timezone.now()
    principal.save(update_fields=["is_active", "removed_at"])


def _narrow_to(actor: Actor, agent: Principal, heir: Principal) -> None:
    """An owner can read through their agent, so a role that the heir lacks becomes delegated.

    It works again once an admin of the scope adds the heir, or grants the agent's role again.
    """
    own = assignments.of_each([heir])[0].roles[heir.id]

    def exceeds(row: ScopePrincipalGrant | ScopeTeamGrant) -> bool:
        role = min(Role.named(row.permission.codename), HIGHEST_AGENT_ROLE)
        return role > own.get(row.content_object_id, Role.NONE)

    for row in ScopePrincipalGrant.objects.filter(user=agent).select_related("permission"):
        if exceeds(row):
            row.delegated = True
            row.save(update_fields=["delegated"])
            grants.record_change(actor, "grant.limited", row, row.content_object)
    for team in Team.objects.filter(user=agent).exclude(user=heir):
        roles = ScopeTeamGrant.objects.filter(group=team).select_related("permission")
        if any(map(exceeds, roles)) or MemoryTeamGrant.objects.filter(group=team).exists():
            team.user_set.remove(agent)
            scope = people.org_scope(actor.organisation)
            events.audit(
                actor, "team.updated", scope, team.uuid, principal=team.label, removed=[agent.label]
            )


def _detach_own_scope(agent: Principal) -> None:
    """The former owner keeps the scope as `agent:triage~1`, which no slug can collide with."""
    scope = Scope.objects.get(principal=agent)
    earlier = Scope.objects.filter(
        organisation=agent.organisation, kind=ScopeKind.AGENT, slug__startswith=f"{agent.slug}~"
    )
    scope.slug = f"{agent.slug}~{earlier.count() + 1}"
    scope.principal = None
    scope.save(update_fields=["slug", "principal"])


def _check_may_resume(actor: Actor, agent: Principal) -> None:
    if actor.is_org_admin:
        return
    last = events.latest_about(agent, "agent.suspended")
    if last and last.author != actor.principal:
        raise Forbidden("An admin suspended this agent, so only an admin may resume it.")

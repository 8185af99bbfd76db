"""Agents: creating, suspending, handing over and removing them."""

from django.db import transaction
from django.utils import timezone

from agents import tokens
from memory.models import MemoryPrincipalGrant
from permissions import directory, events, grants, people
from permissions.actor import Actor
from permissions.errors import Forbidden
from permissions.models import Event, Principal, Scope, ScopeKind, ScopePrincipalGrant
from permissions.projects import require_whole_person


def create(*, actor: Actor, slug: str, name: str = "") -> Principal:
    owner = require_whole_person(actor, "create an agent")
    with transaction.atomic():
        agent = people.enrol(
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
        people.require_whole_admin(actor, "reassign an agent")
        reassign(
            actor, agent, directory.get_principal(actor, "person", owner.removeprefix("person:"))
        )
    return agent


@transaction.atomic
def remove(*, actor: Actor, slug: str) -> None:
    """What it wrote stays, and its owner can still read its own scope."""
    agent = get_managed(actor, slug)
    retire(actor, agent)
    people.audit_member(actor, "agent.removed", agent)


def get_managed(actor: Actor, slug: str) -> Principal:
    grants.take_turn(actor)
    agent = directory.get_principal(actor, "agent", slug)
    if not actor.is_org_admin:
        if agent.owner != actor.principal:
            raise Forbidden("Only its owner or an admin of the organisation may change an agent.")
        require_whole_person(actor, "change an agent")
    return agent


def reassign(actor: Actor, agent: Principal, heir: Principal) -> None:
    """It keeps what admins gave it, and takes along nothing that was its former owner's."""
    if agent.owner == heir:
        return
    tokens.revoke_all(actor, agent.tokens.all())
    people.audit_member(actor, "agent.reassigned", agent, owner=heir.label)
    held = ScopePrincipalGrant.objects.filter(user=agent)
    held.filter(delegated=True).delete()
    held.filter(content_object__kind__in=[ScopeKind.PERSON, ScopeKind.AGENT]).delete()
    MemoryPrincipalGrant.objects.filter(user=agent).delete()
    _leave_scope_behind(agent)
    agent.owner = heir
    agent.save(update_fields=["owner"])
    people.give_own_scope(agent)
    events.resync(actor, [agent, heir])
    actor.refresh()


def retire(actor: Actor, principal: Principal) -> None:
    """End all of a person's or an agent's access."""
    tokens.revoke_all(actor, principal.tokens.all())
    grants.drop_all(principal)
    principal.groups.clear()
    principal.is_active = False
    principal.removed_at = timezone.now()
    principal.save(update_fields=["is_active", "removed_at"])


def _leave_scope_behind(agent: Principal) -> None:
    """Its former owner goes on reading it as `agent:triage~1`, which no slug can collide with."""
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
    log = Event.objects.filter(organisation=actor.organisation, type="agent.suspended")
    last = log.filter(object_id=agent.id).order_by("at").last()
    if last and last.author != actor.principal:
        raise Forbidden("An admin suspended this agent, so only an admin may resume it.")

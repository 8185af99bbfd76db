"""An actor's effective permissions on memories, from which the gate's filters are built."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from memory.kinds import LINKABLE
from memory.models import Memory, Status
from permissions import assignments
from permissions.actor import Actor
from permissions.assignments import GrantRows
from permissions.models import Link, Principal
from permissions.roles import HIGHEST_AGENT_ROLE, Role

GRANTS_QUERY = """
    SELECT held.holder_id, held.delegated, permission.codename,
           memory.id, memory.scope_id, memory.kind, memory.status, memory.restricted
    FROM (
        SELECT user_id AS holder_id, content_object_id, permission_id, delegated
        FROM memory_memoryprincipalgrant WHERE user_id = ANY(%(holders)s)
        UNION ALL
        SELECT principal_id, content_object_id, permission_id, false
        FROM memory_memoryteamgrant JOIN permissions_principal_groups USING (group_id)
        WHERE principal_id = ANY(%(holders)s)
    ) AS held
    JOIN permissions_principal AS holder ON holder.id = held.holder_id AND holder.is_active
    JOIN memory_memory AS memory ON memory.id = held.content_object_id
    JOIN auth_permission AS permission ON permission.id = held.permission_id
"""


class Target(NamedTuple):
    """The columns of a memory that decide who sees it."""

    id: UUID
    scope_id: UUID
    kind: str
    status: str
    restricted: bool


@dataclass
class EffectivePermissions:
    # The role on each scope. It applies to the scope's open memories.
    roles: dict[UUID, Role]
    # The kinds that links bring in from each other scope. Only its open, active memories count.
    linked: dict[UUID, frozenset[str]] = field(default_factory=dict)
    # The role on single memories.
    granted: dict[UUID, Role] = field(default_factory=dict)
    # The scopes that those memories are in.
    granted_scope_ids: set[UUID] = field(default_factory=set)

    def role_on(self, memory: Memory | Target) -> Role:
        granted = self.granted.get(memory.id, Role.NONE)
        on_scope = self.roles.get(memory.scope_id, Role.NONE)
        if memory.restricted:
            # A scope's admin manages a restricted memory, but only one that they were shown.
            return Role.ADMIN if granted and on_scope == Role.ADMIN else granted
        crosses = memory.status == Status.ACTIVE and memory.kind in self.linked.get(
            memory.scope_id, ()
        )
        return max(granted, on_scope, Role.READER if crosses else Role.NONE)


def effective_permissions(actor: Actor) -> EffectivePermissions:
    if "permissions" not in actor.cache:
        actor.cache["permissions"] = _compute(actor)
    return actor.cache["permissions"]


def preload_permissions(actors: Sequence[Actor]) -> None:
    """Load many actors' permissions in a fixed number of queries."""
    principals = {actor: actor.principal for actor in actors if actor.principal}
    held = assignments.of_each(list(principals.values()))
    grants = GrantRows(GRANTS_QUERY, principals.values())
    for actor, own in zip(principals, held, strict=True):
        actor.assignments = own
        actor.cache["permissions"] = _compute(actor, grants)


def role_on(actor: Actor, memory: Memory) -> Role:
    """The role on a memory that came through the gate."""
    if actor.subject and memory.subject != actor.subject:
        # What an end user says never changes what the team knows.
        return Role.READER
    if actor.system and memory.scope_id in actor.roles:
        return Role.ADMIN
    permissions = effective_permissions(actor)
    if memory.restricted and memory.id not in permissions.granted:
        # Only a private digest comes through without a grant.
        return permissions.roles.get(memory.scope_id, Role.NONE)
    return permissions.role_on(memory)


def kinds_linked_into(scope_ids: Collection[UUID], links: Iterable[Link]) -> dict[UUID, frozenset]:
    """What these links carry into these scopes, by the scope that it comes from."""
    carried: dict[UUID, frozenset] = {}
    for link in links:
        if link.target_id in scope_ids and link.source_id not in scope_ids:
            kinds = LINKABLE if link.kinds is None else LINKABLE.intersection(link.kinds)
            carried[link.source_id] = carried.get(link.source_id, frozenset()) | kinds
    return carried


def _compute(actor: Actor, grants: GrantRows | None = None) -> EffectivePermissions:
    if actor.principal is None:
        return EffectivePermissions(
            actor.roles, kinds_linked_into(actor.roles, actor.assignments.links)
        )
    grants = grants or GrantRows(GRANTS_QUERY, [actor.principal])
    individual, targets = _individual_permissions(actor, actor.principal, grants)
    # An agent that acts for a person may do what both may do, memory by memory.
    parties = [individual[party.id] for party in (actor.principal, actor.acting_for) if party]
    result = EffectivePermissions(actor.roles, _linked_for_all(actor, parties))
    ceiling = actor.limits.role if actor.is_person else min(actor.limits.role, HIGHEST_AGENT_ROLE)
    own_scope_ids = {scope.id for scope in (actor.own_scope, actor.person_scope) if scope}
    for target in targets:
        if not any(target.id in party.granted for party in parties):
            continue
        roles = [party.role_on(target) for party in parties]
        role = min(max(roles) if target.scope_id in own_scope_ids else min(roles), ceiling)
        if role and actor.limits.covers(target.scope_id):
            result.granted[target.id] = role
            result.granted_scope_ids.add(target.scope_id)
    return result


def _individual_permissions(
    actor: Actor, principal: Principal, grants: GrantRows
) -> tuple[dict[UUID, EffectivePermissions], set[Target]]:
    """What the principal, and an agent's owner, may each do before a token's limits apply."""
    individual: dict[UUID, EffectivePermissions] = defaultdict(lambda: EffectivePermissions({}))
    for holder in assignments.holders_for(principal):
        roles = actor.assignments.roles[holder]
        individual[holder] = EffectivePermissions(
            roles, kinds_linked_into(roles, actor.assignments.links)
        )
    targets = set()
    for holder, delegated, codename, *columns in grants.for_principal(principal):
        target = Target(*columns)
        role = Role.named(codename)
        if delegated and principal.owner_id:
            role = min(role, individual[principal.owner_id].role_on(target))
        if role > individual[holder].granted.get(target.id, Role.NONE):
            individual[holder].granted[target.id] = role
            targets.add(target)
    return individual, targets


def _linked_for_all(
    actor: Actor, parties: list[EffectivePermissions]
) -> dict[UUID, frozenset[str]]:
    """The kinds that every party reads in a scope where the actor has no role."""
    covered = {
        scope_id
        for party in parties
        for scope_id in party.roles
        if actor.limits.covers(scope_id) and scope_id not in actor.roles
    }
    offered: dict[UUID, frozenset[str]] = {}
    for link in actor.assignments.links:
        if link.source_id in actor.roles:
            continue
        if link.target_id in actor.roles or link.target_id in covered:
            kinds = kinds_linked_into([link.target_id], [link])[link.source_id]
            offered[link.source_id] = offered.get(link.source_id, frozenset()) | kinds
    linked = {}
    for source_id, kinds in offered.items():
        for party in parties:
            if source_id not in party.roles:
                kinds &= party.linked.get(source_id, frozenset())
        if kinds:
            linked[source_id] = kinds
    return linked

"""Who can see a memory, and through what."""

from typing import NamedTuple

from lorecore.errors import Forbidden
from memory.access.rights import effective_permissions, kinds_linked_into
from memory.models import Memory, Status
from permissions import directory, grants
from permissions.actor import Actor
from permissions.assignments import live_links
from permissions.models import Link, Principal, Scope, Team
from permissions.roles import Role


class Reader(NamedTuple):
    # A principal's or a team's label, or a linked project's.
    principal: str
    role: Role
    # scope, grant, author, private or link.
    through: str
    # For a member of a team that holds the role.
    team: str | None = None


def readers(actor: Actor, memory: Memory) -> list[Reader]:
    permissions = effective_permissions(actor)
    if memory.scope_id not in permissions.roles and memory.id not in permissions.granted:
        raise Forbidden("Only members of a linked memory's own project can see who reads it.")
    found = _holders(memory, "grant")
    if memory.restricted and memory.job:
        owners = filter(None, (memory.acting_for, memory.author))
        found += [Reader(owner.label, Role.READER, "private") for owner in owners]
    # Who is in a scope is known only to its members.
    if not memory.restricted and memory.scope_id in permissions.roles:
        found += _holders(memory.scope, "scope") + _linked(actor, memory)
    if memory.published:
        return found
    authors = [one.label for one in (memory.author, memory.acting_for) if one]
    approvers = [
        reader
        for reader in found
        if reader.through == "scope"
        and reader.role >= Role.WRITER
        and reader.principal.startswith("person:")
    ]
    return [Reader(label, Role.CONTRIBUTOR, "author") for label in authors] + approvers


def _holders(target: Memory | Scope, through: str) -> list[Reader]:
    rows = [
        *target.principal_grants.select_related("permission", "user"),
        *target.team_grants.select_related("permission", "group__team"),
    ]
    found = []
    for row in rows:
        holder, role = grants.holder_of(row), Role.named(row.permission.codename)
        if isinstance(holder, Team):
            found.append(Reader(holder.label, role, through))
        members: list[Principal] = grants.members_of(holder)
        team = holder.label if isinstance(holder, Team) else None
        found += [Reader(one.label, role, through, team) for one in members if one.is_active]
    return sorted(found, key=lambda reader: (-reader.role, reader.principal))


def _linked(actor: Actor, memory: Memory) -> list[Reader]:
    if memory.status != Status.ACTIVE or memory.subject:
        return []
    targets = Link.objects.filter(source=memory.scope_id).values_list("target", flat=True)
    carrying = [
        link.target
        for link in live_links(list(targets))
        if memory.kind in kinds_linked_into([link.target_id], [link]).get(memory.scope_id, ())
    ]
    # Every member may know that it is linked, but not always to which project.
    manages = actor.role_on(memory.scope) == Role.ADMIN
    known = set(directory.scopes(actor))
    labels = [target.label if manages or target in known else "project" for target in carrying]
    return [Reader(label, Role.READER, "link") for label in labels]

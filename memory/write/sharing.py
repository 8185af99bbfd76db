"""Grants on single memories."""

from itertools import pairwise
from uuid import UUID

from django.db import transaction
from django.db.models import Max, Q, QuerySet

from lorecore.errors import Forbidden, NotFound
from memory import access
from memory.models import Memory, MemoryPrincipalGrant, MemoryTeamGrant, Revision
from memory.write import handover, locks
from permissions import assignments, directory, events, grants
from permissions.actor import Actor
from permissions.models import Audience, Principal
from permissions.names import as_ids
from permissions.roles import Role

MemoryGrant = MemoryPrincipalGrant | MemoryTeamGrant


def share(*, actor: Actor, principal: str, role: Role, memory_id: UUID | str) -> MemoryGrant:
    """Replace the principal's role on one memory."""
    actor.require_person("grant a role")
    with transaction.atomic():
        memory = access.get_memory(actor, memory_id)
        locks.lock_scopes([memory.scope_id])
        holder = directory.get_holder(actor, principal)
        manages = actor.role_on(memory.scope) == Role.ADMIN
        own_role = access.role_on(actor, memory)
        is_own_agent = isinstance(holder, Principal) and holder.owner == actor.principal
        if not manages and not is_own_agent and is_keeper(actor, memory):
            _check_in_scope(holder, role, memory)
            manages = True
        grants.check_grant(actor, holder, role, own_role=own_role, manages=manages)
        if not manages:
            grants.check_replaceable(grants.held_by(holder, memory))
        row = grants.assign(holder, role, memory, delegated=not manages)
        _announce(actor, "memory.shared", memory, holder, role.label)
    return row


def is_keeper(actor: Actor, memory: Memory) -> bool:
    """Whether this is a writer's own memory that they restricted, so they may say who reads it."""
    is_own = actor.is_person and actor.principal in (memory.author, memory.acting_for)
    if not (is_own and memory.restricted) or actor.role_on(memory.scope) < Role.WRITER:
        return False
    history = Revision.objects.filter(memory=memory)
    last_open = history.filter(snapshot__restricted=False).aggregate(at=Max("version", default=0))
    restricting = history.filter(version=last_open["at"] + 1)
    by_them = restricting.filter(Q(author=actor.principal) | Q(acting_for=actor.principal))
    return access.role_on(actor, memory) >= Role.WRITER and by_them.exists()


def _check_in_scope(holder: grants.Holder, role: Role, memory: Memory) -> None:
    """A writer reaches no more people than lifting the restriction would."""
    if isinstance(holder, Principal):
        is_in = bool(_present_roles([holder], memory))
    else:
        is_in = grants.held_by(holder, memory.scope).exists()
    if not is_in:
        raise Forbidden(
            f"{holder.label} has no role on {memory.scope}, so only an admin may share with them."
        )
    if role > Role.WRITER:
        raise Forbidden("You may give no more than the writer role.")


def _unshare(actor: Actor, row: MemoryGrant) -> None:
    actor.require_person("revoke a role")
    memory, holder = row.content_object, grants.holder_of(row)
    manages = actor.role_on(memory.scope) == Role.ADMIN or is_keeper(actor, memory)
    if not manages and not grants.may_give_up(actor, holder):
        raise Forbidden(f"This needs the admin role on {memory.scope}.")
    with transaction.atomic():
        locks.lock_scopes([memory.scope_id])
        row.delete()
        handover.require_a_reader(memory)
        _announce(actor, "memory.unshared", memory, holder, row.permission.codename)


def visible_grants(actor: Actor) -> list[QuerySet]:
    """The grants on memories that the actor sees directly, not through a link."""
    seen = access.effective_permissions(actor)
    memories = access.memories(actor).filter(Q(scope__in=seen.roles) | Q(id__in=seen.granted))
    related = ("content_object__scope", "permission")
    return [
        MemoryPrincipalGrant.objects.filter(content_object__in=memories).select_related(
            *related, "user"
        ),
        MemoryTeamGrant.objects.filter(content_object__in=memories).select_related(
            *related, "group__team"
        ),
    ]


def get_grant(actor: Actor, grant_id: UUID | str) -> MemoryGrant | grants.ScopeGrant:
    """A grant on a scope or on a memory."""
    for table in (*grants.visible(actor), *visible_grants(actor)):
        if row := table.filter(id__in=as_ids(grant_id)).first():
            return row
    raise NotFound("There is no such grant.")


def revoke(*, actor: Actor, grant_id: UUID | str) -> None:
    row = get_grant(actor, grant_id)
    if isinstance(row, MemoryGrant):
        _unshare(actor, row)
    else:
        grants.revoke(actor=actor, row=row)


def grant_authors(actor: Actor, memory: Memory) -> None:
    """A memory that is being restricted stays with its author, and with whoever restricts it."""
    restricting = {one for one in (actor.principal, actor.acting_for) if one}
    authors = {one for one in (memory.author, memory.acting_for) if one} - restricting
    roles = dict.fromkeys(restricting, Role.WRITER) | _present_roles(list(authors), memory)
    if memory.version > 1:
        _drop_earlier_restrictors(memory, keeping=list(roles))
    for holder, role in roles.items():
        grants.assign(holder, role, memory)
    # Cheaper than reading the rights again, which a batch would do for each of its items.
    access.effective_permissions(actor).granted[memory.id] = Role.WRITER


def ungrant_authors(actor: Actor, memory: Memory) -> None:
    """Undo `grant_authors` when a memory is opened, or the grants would outlast a scope role."""
    authors = [one for one in (memory.author, memory.acting_for) if one]
    rows = memory.principal_grants.filter(Q(user__in=authors) | Q(user__in=_restrictors(memory)))
    holders = [row.user for row in rows.select_related("user")]
    rows.delete()
    events.resync(actor, holders)


def _present_roles(authors: list[Principal], memory: Memory) -> dict[Principal, Role]:
    """Restricting must not let an author back in who has left the scope."""
    held = zip(authors, assignments.of_each(authors) if authors else [], strict=True)
    roles = {one: own.roles[one.id].get(memory.scope_id, Role.NONE) for one, own in held}
    return {one: min(role, Role.WRITER) for one, role in roles.items() if role}


def _drop_earlier_restrictors(memory: Memory, keeping: list[Principal]) -> None:
    """Remove grants that an earlier release left behind when the memory was opened."""
    memory.principal_grants.filter(user__in=_restrictors(memory)).exclude(user__in=keeping).delete()


def _restrictors(memory: Memory) -> set[UUID]:
    history = Revision.objects.filter(memory=memory).order_by("version")
    steps = pairwise(history.values_list("snapshot__restricted", "author", "acting_for"))
    earlier = {who for old, (restricted, *by) in steps if restricted and not old[0] for who in by}
    return earlier - {None}


def _announce(actor: Actor, type: str, memory: Memory, holder: grants.Holder, role: str) -> None:
    events.record(actor, type, Audience.MEMORY, [memory], principal=holder.label, role=role)
    events.resync(actor, grants.members_of(holder))
    actor.refresh()

"""Makes sure that a restricted memory keeps a reader, since only a reader can share it."""

from collections.abc import Iterator, Sequence
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from lorecore.errors import Conflict
from memory import access
from memory.models import Memory, MemoryPrincipalGrant, MemoryTeamGrant, Status
from memory.write import locks
from permissions import assignments, events, grants, people
from permissions.actor import Actor
from permissions.models import Audience, Principal, Scope, ScopeKind, Team
from permissions.roles import Role


def require_a_reader(memory: Memory) -> None:
    """Call under the scope's lock, in the transaction that removed a grant."""
    if _unread(Memory.objects.filter(id=memory.id, job="")).exists():
        raise Conflict(
            "That would leave this restricted memory with no reader. Share it with somebody else "
            "first, or lift the restriction.",
            code="last_reader",
        )


def held_by(holder: grants.Holder) -> list[UUID]:
    """The restricted memories that it holds a grant on, itself or through a team."""
    if isinstance(holder, Team):
        tables = [MemoryTeamGrant.objects.filter(group=holder)]
    else:
        direct: QuerySet = MemoryPrincipalGrant.objects.filter(user=holder)
        tables = [direct, MemoryTeamGrant.objects.filter(group__user=holder)]
    restricted = [table.filter(content_object__restricted=True) for table in tables]
    return [key for table in restricted for key in table.values_list("content_object", flat=True)]


def hand_over(actor: Actor, memory_ids: Sequence[UUID], heir: Principal | None = None) -> None:
    """Give memories with no reader left to the heir, if a scope member, or else to its admins.

    Memories in a person's or an agent's own scope are never handed over.
    """
    for scope, orphans in _orphans(memory_ids):
        if scope.kind in (ScopeKind.PROJECT, ScopeKind.ORG):
            for taker in _takers(scope, heir):
                _give(actor, taker, orphans)


def return_to_owner(actor: Actor, memory_ids: Sequence[UUID], owner: Principal | None) -> None:
    """What only an agent read goes to its owner, who could read it through the agent."""
    for _, orphans in _orphans(memory_ids):
        if owner:
            _give(actor, owner, orphans)


def _orphans(memory_ids: Sequence[UUID]) -> Iterator[tuple[Scope, list[Memory]]]:
    holding = Memory.objects.filter(id__in=memory_ids).values("scope")
    for scope in Scope.objects.filter(id__in=holding).order_by("id"):
        locks.lock_scopes([scope.id])
        system = Actor.for_job("hand over", scope, system=True)
        if orphans := list(_unread(access.memories(system).filter(id__in=memory_ids))):
            yield scope, orphans


def _give(actor: Actor, taker: Principal, memories: list[Memory]) -> None:
    role = Role.WRITER
    for memory in memories:
        grants.assign(taker, role, memory)
    events.record(
        actor, "memory.shared", Audience.MEMORY, memories, principal=taker.label, role=role.label
    )
    events.resync(actor, [taker])
    actor.refresh()


def _unread(memories: QuerySet[Memory]) -> QuerySet[Memory]:
    """The restricted memories that nobody can read. A delegated grant alone gives no access."""
    here = Q(content_object=OuterRef("id"))
    direct = MemoryPrincipalGrant.objects.filter(here, delegated=False)
    in_a_team = MemoryTeamGrant.objects.filter(here, group__user__isnull=False)
    unread = memories.filter(~Exists(direct), ~Exists(in_a_team), restricted=True)
    return unread.exclude(status=Status.ERASED)


def _takers(scope: Scope, heir: Principal | None) -> list[Principal]:
    if heir and scope.id in assignments.of_each([heir])[0].roles[heir.id]:
        return [heir]
    if admins := list(grants.admins_of(scope)):
        return admins
    return [heir] if heir else list(grants.admins_of(people.org_scope(scope.organisation)))

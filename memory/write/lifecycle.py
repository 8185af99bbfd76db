"""Moves a memory between statuses. Every change here can be undone."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from lorecore.errors import Conflict, Forbidden, Invalid
from memory import access
from memory.kinds import RESOLVABLE, Kind
from memory.models import Authority, Edge, EdgeType, Memory, Status
from memory.models.tidyings import MOVED_AWAY
from memory.write import authority, held_tasks, staleness, supersession
from memory.write.commit import checkout, commit, commit_many, require_status, require_version
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience
from permissions.roles import Role
from permissions.versions import stale

ARCHIVABLE = (Status.PROPOSED, Status.ACTIVE, Status.SUPERSEDED, Status.RESOLVED)
RESTORABLE = (Status.ARCHIVED, Status.SUPERSEDED, Status.RESOLVED)


@transaction.atomic
def archive(*, actor: Actor, memory_id: UUID | str, version: int | None = None) -> Memory:
    """Take a memory out of recall. `restore` brings it back."""
    memory = checkout(actor, memory_id)
    authority.require(actor, memory, "archive")
    if memory.status == Status.ARCHIVED:
        return memory
    require_version(memory, version)
    require_status(memory, ARCHIVABLE, "archived")
    return commit(memory, actor=actor, action="archived", status=Status.ARCHIVED)


@transaction.atomic
def restore(*, actor: Actor, memory_id: UUID | str, version: int | None = None) -> Memory:
    """Undo archiving, resolving or supersession. A declined proposal is proposed again.

    A superseded memory comes back in conflict with its successor.
    """
    memory = checkout(actor, memory_id)
    if memory.status in (Status.ACTIVE, Status.PROPOSED):
        return memory
    require_version(memory, version)
    require_status(memory, RESTORABLE, "restored")
    _check_may_undo(actor, memory)
    lifted_with_it = _restatements(actor, memory) if memory.status == Status.RESOLVED else []
    for each in (memory, *lifted_with_it):
        bring_back(actor, each)
    return memory


def bring_back(actor: Actor, memory: Memory) -> None:
    """The caller has authorised this."""
    was_superseded = memory.superseded_by_id is not None
    successor = None if memory.key else supersession.current_successor(actor, memory)
    detach_from_copies([memory])
    Edge.objects.filter(type=EdgeType.SUPERSEDES, target=memory, source__published=True).delete()
    commit(
        memory,
        actor=actor,
        action="restored",
        status=Status.ACTIVE if memory.published else Status.PROPOSED,
        ended_at=None,
        # Restoring counts as use, or the next decay run would archive it again.
        last_used_at=timezone.now(),
        # Something contrary may have been written while it was away.
        unreconciled=is_statement(memory) and not was_superseded,
        **({"superseded_by": None} if was_superseded else {}),
    )
    if memory.published and memory.key and was_superseded:
        # By date it would lose its key again at once, so open a conflict instead.
        for rival in supersession.in_slot(actor, memory).filter(status=Status.ACTIVE):
            supersession.contest(actor, memory, rival)
    elif memory.published and successor:
        supersession.contest(actor, memory, successor)
    elif memory.published:
        supersession.take_effect(actor, memory)


def is_statement(memory: Memory) -> bool:
    """Whether reconciling compares it with its neighbours."""
    return memory.published and not memory.verbatim and "form" not in memory.provenance


def detach_from_copies(memories: Sequence[Memory]) -> None:
    """The original of a moved memory that comes back no longer follows the one in the new scope."""
    if moved := [memory for memory in memories if memory.provenance.pop(MOVED_AWAY, False)]:
        Memory.objects.bulk_update(moved, ["provenance"])
        Edge.objects.filter(type=EdgeType.DERIVED_FROM, source__in=moved).delete()


@transaction.atomic
def approve(*, actor: Actor, memory_id: UUID | str, version: int | None = None) -> Memory:
    """Publish a proposal with the approver's authority. Only now does it supersede anything.

    A skill that is already published can be approved too, so that contexts offer it.
    """
    memory = _checkout_for_review(actor, memory_id)
    require_version(memory, version)
    if memory.kind == Kind.SKILL and memory.status == Status.ACTIVE:
        return commit(memory, actor=actor, action="approved", **authority.stamp(actor))
    require_status(memory, [Status.PROPOSED], "approved")
    intended = Edge.objects.filter(source=memory, type=EdgeType.SUPERSEDES)
    replaced = list(
        access.same_audience(actor, memory).filter(
            id__in=intended.values("target"), status=Status.ACTIVE
        )
    )
    intended.delete()
    commit(
        memory,
        actor=actor,
        action="approved",
        status=Status.ACTIVE,
        published=True,
        unreconciled=not memory.verbatim,
        **authority.stamp(actor),
    )
    supersession.take_effect(actor, memory, replaced)
    return memory


@transaction.atomic
def confirm(*, actor: Actor, memory_id: UUID | str, version: int | None = None) -> Memory:
    """Mark a memory as confirmed by a person. This also closes its recheck, even a stale one's."""
    memory = checkout(actor, memory_id)
    actor.require_person("confirm a memory")
    require_version(memory, version)
    require_status(memory, [Status.ACTIVE], "confirmed")
    if memory.gone:
        staleness.keep(actor, memory)
    if memory.authority == Authority.CONFIRMED:
        return memory
    now = timezone.now()
    return commit(memory, actor=actor, action="updated", last_used_at=now, **authority.stamp(actor))


@transaction.atomic
def decline(*, actor: Actor, memory_id: UUID | str, version: int | None = None) -> Memory:
    memory = _checkout_for_review(actor, memory_id)
    require_version(memory, version)
    require_status(memory, [Status.PROPOSED], "declined")
    return commit(memory, actor=actor, action="declined", status=Status.ARCHIVED)


def resolve(
    *,
    actor: Actor,
    memory_id: UUID | str,
    version: int | None = None,
    claim: UUID | str | None = None,
    result: str = "",
) -> Memory:
    """End a task, question or plan, or lift a rule together with its restatements.

    The holder of a claim may resolve its task, whoever wrote it.
    """
    result = held_tasks.checked_note("result", result)
    with transaction.atomic():
        memory = checkout(actor, memory_id)
        if memory.kind != Kind.TASK and (result or claim):
            raise Conflict("Only a task has a claim or a result.", code="wrong_kind")
        if memory.kind != Kind.TASK or not held_tasks.resolves_as_holder(actor, memory, claim):
            held_tasks.require_not_held(actor, [memory])
            authority.require(actor, memory, "resolve")
        return _resolve(actor, memory, version, result)


def _resolve(actor: Actor, memory: Memory, version: int | None, result: str) -> Memory:
    if memory.kind not in RESOLVABLE:
        raise Conflict(
            f"A {memory.kind} cannot be resolved. Archive or supersede it.", code="wrong_kind"
        )
    if memory.status == Status.RESOLVED:
        if result and not memory.task_notes.filter(is_result=True, text=result).exists():
            raise Conflict(
                "This task is resolved already, with another result.", code="wrong_status"
            )
        return memory
    require_version(memory, version)
    require_status(memory, [Status.ACTIVE], "resolved")
    ended = [memory, *_restatements(actor, memory)]
    now = timezone.now()
    commit_many(ended, actor=actor, action="resolved", status=Status.RESOLVED, ended_at=now)
    held_tasks.add_note(actor, memory, result, is_result=True)
    return memory


@transaction.atomic
def settle(
    *,
    actor: Actor,
    memory_id: UUID | str,
    keep: Sequence[UUID | str],
    versions: Mapping[str, int] | None = None,
) -> Memory:
    """Settle this memory's conflicts. The first kept memory supersedes those not kept.

    `versions` maps the id of each memory that the caller saw in the conflict to its version.
    """
    memory = checkout(actor, memory_id)
    require_status(memory, [Status.ACTIVE], "settled")
    parties = {str(party.id): party for party in (memory, *supersession.opponents(actor, memory))}
    if len(parties) == 1:
        raise Conflict("This memory is in no conflict.", code="no_conflict")
    if versions and versions != {key: party.version for key, party in parties.items()}:
        raise stale("This conflict")
    names = list(dict.fromkeys(map(str, keep)))
    if not names or not parties.keys() >= set(names):
        raise Invalid("keep: name one or more of this memory and those that it conflicts with.")
    kept = [parties[name] for name in names]
    dropped = [party for party in parties.values() if party not in kept]
    # Keeping several is a ruling on each of them, so that needs authority too.
    for party in dropped + (kept if len(kept) > 1 else []):
        authority.require(actor, party, "overrule")
    for party in dropped:
        access.require_role(actor, party, Role.WRITER)
        _give_way(actor, party, kept[0])
    supersession.conflict_edges(list(parties.values())).delete()
    events.record(actor, "memory.settled", Audience.MEMORY, kept)
    return memory


@transaction.atomic
def settle_pair(
    *, actor: Actor, kept_id: str, other_id: str, keep_both: bool, versions: Mapping[str, int]
) -> Memory:
    """End one conflict. `settle` ends all of a memory's, so call it on a side that has no other."""
    pair = [access.get_memory(actor, memory_id) for memory_id in (other_id, kept_id)]
    keep = [kept_id, other_id] if keep_both else [kept_id]
    for memory in [one for one in pair if access.role_on(actor, one) >= Role.WRITER] or pair:
        checkout(actor, memory.id)
        if set(supersession.opponents(actor, memory)) <= set(pair):
            return settle(actor=actor, memory_id=memory.id, keep=keep, versions=versions)
    raise Conflict("These are in other conflicts too. Open one of them to settle all at once.")


def may_write(actor: Actor, memory: Memory) -> bool:
    return access.role_on(actor, memory) >= Role.WRITER and not memory.scope.archived_at


def may_alter(actor: Actor, memory: Memory) -> bool:
    """Whether its role and its authority both allow it."""
    return may_write(actor, memory) and authority.may_change(actor, memory)


def _restatements(actor: Actor, rule: Memory) -> list[Memory]:
    return [one for one in supersession.restatements(actor, rule) if may_alter(actor, one)]


def _give_way(actor: Actor, loser: Memory, winner: Memory) -> None:
    if loser.scope_id == winner.scope_id:
        supersession.supersede(actor, new=winner, old=loser)
    else:
        archive(actor=actor, memory_id=loser.id)
        loser.refresh_from_db()


def _checkout_for_review(actor: Actor, memory_id: UUID | str) -> Memory:
    memory = checkout(actor, memory_id)
    actor.require_person("approve or decline a proposal")
    access.get_scope(actor, memory.scope.label, need=Role.WRITER)
    return memory


def _check_may_undo(actor: Actor, memory: Memory) -> None:
    """An agent may bring back what faded, but not what a person put away."""
    newest_first = access.revisions(actor, memory).select_related("author").order_by("-version")
    # Check every revision since it was last active, or an agent's edit could hide a person's
    # decision.
    since = takewhile(lambda one: one.snapshot.get("status") in RESTORABLE, newest_first)
    ended_by = {one.author for one in since if one.author and one.action != "updated"}
    if not ended_by and memory.status == Status.ARCHIVED:
        return
    authority.require(actor, memory, "restore")
    if memory.superseded_by:
        authority.require(actor, memory.superseded_by, "undo what replaced")
    by_another_person = any(one.is_person and one != actor.acting_for for one in ended_by)
    if by_another_person and actor.principal and not actor.is_person:
        raise Forbidden("A person ended this memory.", code="lower_authority")

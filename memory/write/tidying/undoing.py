"""Undoes a tidying, for each memory that nobody has changed since."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from lorecore.errors import Conflict
from memory import access
from memory.access.tidyings import get_tidying
from memory.models import Citation, Claim, Edge, EdgeType, Memory, Revision, Status
from memory.models.tidyings import Reason, Tidying, TidyingAction
from memory.write import lifecycle, locks, supersession
from memory.write.commit import commit_many
from memory.write.erasure import blanking
from memory.write.tidying.changes import set_tags
from memory.write.tidying.selection import Selection
from permissions.actor import Actor

Snapshots = dict[UUID, dict[str, Any]]


@transaction.atomic
def undo(*, actor: Actor, tidying_id: UUID | str) -> Tidying:
    locks.lock(get_tidying(actor, tidying_id).id.bytes)
    tidying = get_tidying(actor, tidying_id)
    if tidying.undone_at:
        raise Conflict("This has been undone already.", code="wrong_status")
    selection = Selection(actor, _expected_versions(actor, tidying), stale=Reason.CHANGED_SINCE)
    for batch in selection.batches(tidying.target):
        _undo_batch(selection, tidying, batch)
    if not selection.changed:
        raise selection.refusal()
    tidying.undone_at, tidying.not_undone = timezone.now(), selection.left_out
    tidying.save(update_fields=["undone_at", "not_undone"])
    return tidying


def _expected_versions(actor: Actor, tidying: Tidying) -> dict[str, int]:
    """The person's own later changes are no obstacle once they have been taken back.

    So several tidyings of one memory can be undone, the last one first.
    """
    versions = dict(tidying.changed)
    now = access.memories(actor).filter(id__in=list(versions)).values_list("id", "version")
    later = {key: versions[str(key)] for key, version in now if version != versions[str(key)]}
    revisions = Revision.objects.filter(memory__in=later)
    history = defaultdict(list)
    for one in revisions.filter(version__gte=min(later.values(), default=0)).order_by("version"):
        if one.version >= later[one.memory_id]:
            history[one.memory_id].append(one)
    for key, (tidied, *since) in history.items():
        is_own = all(one.author_id == tidying.author_id for one in since)
        if since and is_own and since[-1].snapshot == tidied.snapshot:
            versions[str(key)] = since[-1].version
    return versions


def _undo_batch(selection: Selection, tidying: Tidying, batch: list[Memory]) -> None:
    wanted = {one.id: tidying.changed[str(one.id)] - 1 for one in batch}
    previous = Revision.objects.filter(memory__in=batch, version__in=set(wanted.values()))
    before: Snapshots = {
        key: snapshot
        for key, version, snapshot in previous.values_list("memory", "version", "snapshot")
        if version == wanted[key]
    }
    # An erasure may have blanked the history.
    batch = selection.without(batch, lambda one: None if before.get(one.id) else Reason.GONE)
    if tidying.action == TidyingAction.MOVE:
        batch = _take_back(selection, tidying, batch)
    if tidying.action == TidyingAction.RETAG:
        set_tags(selection.actor, batch, lambda one: before[one.id]["tags"])
    else:
        _restore(selection.actor, tidying, batch, before)
    selection.note_changed(batch)


def _restore(actor: Actor, tidying: Tidying, batch: list[Memory], before: Snapshots) -> None:
    """Each gets the status that it had, which `lifecycle.restore` would not give a resolved one."""
    newer = access.memories(actor).filter(created_at__gt=tidying.created_at, status=Status.ACTIVE)
    newer = newer.filter(scope__in={one.scope_id for one in batch})
    written_to = set(newer.values_list("scope_id", flat=True).distinct())
    groups = defaultdict(list)
    for memory in batch:
        status = before[memory.id]["status"]
        # Something contrary may have been written while it was away.
        compare = memory.unreconciled or (
            status == Status.ACTIVE
            and memory.scope_id in written_to
            and lifecycle.is_statement(memory)
        )
        groups[status, compare].append(memory)
    for (status, compare), memories in groups.items():
        commit_many(memories, actor=actor, action="restored", status=status, unreconciled=compare)
    for memory in batch:
        if memory.key and memory.status == Status.ACTIVE:
            rivals = supersession.in_slot(actor, memory).filter(status=Status.ACTIVE)
            for rival in rivals.filter(updated_at__gt=tidying.created_at).exclude(id__in=before):
                supersession.contest(actor, memory, rival)


def _take_back(selection: Selection, tidying: Tidying, batch: list[Memory]) -> list[Memory]:
    """Blank the copies, since the target's readers could still open an archived one."""
    actor = selection.actor
    ids = {one.id: UUID(tidying.copies[str(one.id)]) for one in batch}
    visible = access.memories(actor).exclude(status=Status.ERASED).select_related("scope")
    copies = visible.in_bulk(ids.values())
    # What a job did to it, such as reconciling, is nobody's work that would be lost.
    later = Revision.objects.filter(memory__in=copies, version__gt=1, author__isnull=False)
    edited = set(later.values_list("memory", flat=True))
    promoted = Edge.objects.filter(
        type=EdgeType.DERIVED_FROM, target__in=copies, source__provenance__has_key="promoted_from"
    )
    in_use = {
        *promoted.values_list("target", flat=True),
        *Claim.objects.filter(memory__in=copies).values_list("memory", flat=True),
    }

    def obstacle(original: Memory) -> Reason | None:
        copy = copies.get(ids[original.id])
        if copy is None:
            return Reason.GONE
        if not lifecycle.may_alter(actor, copy):
            return Reason.NOT_ALLOWED
        if copy.id in edited:
            return Reason.CHANGED_SINCE
        return Reason.IN_USE if copy.id in in_use else None

    batch = selection.without(batch, obstacle)
    leaving = [copies[ids[one.id]] for one in batch]
    lifecycle.detach_from_copies(batch)
    Citation.objects.filter(memory__in=leaving).delete()
    # Not an erasure of the words, so it leaves no tombstone.
    blanking.blank(actor, leaving, content_hash="")
    blanking.withdraw_summaries_of(actor, leaving)
    Edge.objects.filter(Q(source__in=leaving) | Q(target__in=leaving)).delete()
    replaced = visible.filter(superseded_by__in=leaving, status=Status.SUPERSEDED)
    for memory in replaced:
        lifecycle.bring_back(actor, memory)
    return batch

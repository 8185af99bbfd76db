"""Open tasks, who holds them, and their notes."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from lorecore.statements import array, fetch
from memory.access.filters import MemoryFilter, filtered
from memory.access.records import memories, revisions_of
from memory.access.rights import effective_permissions, preload_permissions
from memory.kinds import Kind
from memory.models import Claim, Memory, TaskNote, TaskState
from memory.models.memories import in_force
from permissions.actor import Actor
from permissions.models import Principal
from permissions.roles import Role

MOST_NOTES = 20
# Every context with a task needs this, and the ORM is slow to build it.
WORKED_ON = """
    SELECT memory_id FROM memory_claim WHERE memory_id = ANY(%(ids)s::uuid[]) AND outcome = ''
    UNION SELECT memory_id FROM memory_tasknote WHERE memory_id = ANY(%(ids)s::uuid[])
"""


def open_tasks(actor: Actor, by: MemoryFilter, *, claimed: bool | None = None) -> QuerySet[Memory]:
    """The tasks in force. A linked project's are left out, since its own members work on them."""
    seen = effective_permissions(actor)
    is_own = Q(scope__in=seen.roles) | Q(id__in=seen.granted)
    tasks = filtered(actor, by).filter(in_force(), is_own, kind=Kind.TASK)
    if claimed is None:
        return tasks
    held = Q(id__in=list(live_claims(tasks)))
    return tasks.filter(held if claimed else ~held)


def live_claims(tasks: QuerySet[Memory] | Sequence[Memory]) -> dict[UUID, Claim]:
    """For tasks that have passed the gate: the claims that hold now, by the task's id.

    A claim holds until it runs out, and only while its holder could claim the task again. This is
    worked out at each read, so that no worker and no change of rights has to free a task.
    """
    has_a_token = Principal.objects.filter(
        id=OuterRef("holder"), tokens__isnull=False, tokens__revoked_at=None
    )
    can_call = Q(holder__owner=None) | Q(Exists(has_a_token), holder__owner__is_active=True)
    claims = list(
        Claim.objects.filter(can_call, memory__in=tasks, outcome="", expires_at__gt=timezone.now())
        .select_related("memory", "holder__organisation", "acting_for")
        .defer("memory__text", "memory__reason", "memory__body", "memory__metadata")
    )
    if not claims:
        return {}
    holders = {
        (claim.holder_id, claim.acting_for_id): Actor.of(claim.holder, acting_for=claim.acting_for)
        for claim in claims
    }
    preload_permissions(list(holders.values()))

    def may_write(claim: Claim) -> bool:
        rights = effective_permissions(holders[claim.holder_id, claim.acting_for_id])
        return rights.role_on(claim.memory) >= Role.WRITER

    return {claim.memory_id: claim for claim in claims if may_write(claim)}


def own_claims(actor: Actor, ids: Collection[UUID]) -> QuerySet[Claim]:
    """Those of the actor's claims whose tasks it still sees."""
    own = Claim.objects.filter(id__in=ids, holder=actor.principal)
    return own.filter(memory__in=memories(actor))


def task_notes(actor: Actor, tasks: Sequence[Memory]) -> QuerySet[TaskNote]:
    """Notes follow history: they cross no link, and what was restricted then stays so."""
    then = revisions_of(actor, tasks).filter(memory=OuterRef("memory"), version=OuterRef("version"))
    return TaskNote.objects.filter(Exists(then), memory__in=tasks)


def task_states(actor: Actor, ids: Collection[UUID | str]) -> dict[UUID, TaskState]:
    """The state of each visible task that has a claim or a note, in a fixed number of queries."""
    worked_on = [row[0] for row in fetch(WORKED_ON, {"ids": array(ids)})] if ids else []
    if not worked_on:
        return {}
    tasks = list(memories(actor).filter(id__in=worked_on).only("scope", "restricted"))
    states: dict[UUID, TaskState] = defaultdict(TaskState)
    for task_id, claim in live_claims(tasks).items():
        states[task_id].claim = claim
    place = Window(RowNumber(), partition_by=[F("memory"), F("is_result")], order_by="-at")
    newest = task_notes(actor, tasks).annotate(place=place).filter(place__lte=MOST_NOTES)
    notes = TaskNote.objects.filter(id__in=newest.values("id"))
    for note in notes.select_related("author", "acting_for").order_by("at"):
        if note.is_result:
            states[note.memory_id].result = note
        else:
            states[note.memory_id].notes.append(note)
    return dict(states)

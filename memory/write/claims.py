"""Claiming a task, and renewing or releasing the claim. `lifecycle.resolve` finishes the task."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from lorecore import limits
from lorecore.errors import Conflict, Forbidden, Invalid
from memory import access
from memory.kinds import Kind
from memory.models import Claim, ClaimOutcome, Memory, Status, TaskNote
from memory.models.memories import in_force
from memory.write import held_tasks, locks
from memory.write.commit import checkout, require_status
from memory.write.lifecycle import may_write
from memory.write.sessions import session_id
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience, Principal
from permissions.names import as_ids

DEFAULT_SECONDS = 900


@transaction.atomic
def claim(*, actor: Actor, memory_id: UUID | str, seconds: int = DEFAULT_SECONDS) -> Claim:
    """Claiming again is refused for the holder too, since it may be another running copy."""
    task = _checkout_task(actor, memory_id)
    _require_open(actor, task)
    if current := held_tasks.claims_on([task]).get(task.id):
        is_own = current.holder == actor.principal
        advice = " If that is you and not another running copy, renew it." if is_own else ""
        raise held_tasks.held_by(current, advice)
    earlier, session = Claim.objects.filter(memory=task), session_id(actor, task.subject)
    held_tasks.take_away(actor, earlier.filter(outcome=""))
    if session:
        # It has the task again, so a notice that it once lost it would mislead.
        earlier.filter(session=session).update(session=None)
    assert actor.principal is not None
    made = Claim.objects.create(
        memory=task,
        holder=actor.principal,
        acting_for=actor.acting_for,
        expires_at=_in(seconds),
        session=session,
    )
    _announce(actor, "memory.claimed", made)
    return made


def renew(
    *,
    actor: Actor,
    memory_id: UUID | str,
    seconds: int = DEFAULT_SECONDS,
    claim: UUID | str | None = None,
    note: str = "",
) -> Claim:
    """Hold it for `seconds` from now. A claim that ran out can be renewed until it is taken."""
    note = held_tasks.checked_note("note", note)
    with transaction.atomic():
        task = _checkout_task(actor, memory_id)
        own = _open_claim(actor, task, claim)
        _require_open(actor, task)
        own.expires_at, own.session = _in(seconds), session_id(actor, task.subject)
        own.save(update_fields=["expires_at", "session"])
        held_tasks.add_note(actor, task, note)
        _announce(actor, "memory.renewed", own)
    return own


def release(
    *, actor: Actor, memory_id: UUID | str, claim: UUID | str | None = None, note: str = ""
) -> Memory:
    """Give a task back, with a note for the next claimant. A person may release anybody's claim."""
    note = held_tasks.checked_note("note", note)
    with transaction.atomic():
        task = _checkout_task(actor, memory_id)
        anothers = Claim.objects.filter(memory=task, outcome="").exclude(holder=actor.principal)
        named = anothers if claim is None else anothers.filter(id__in=as_ids(claim))
        taken = named.first() if actor.is_person else None
        if taken:
            held_tasks.take_away(actor, named)
        else:
            own = _open_claim(actor, task, claim)
            own.outcome = ClaimOutcome.RELEASED
            own.save(update_fields=["outcome"])
        held_tasks.add_note(actor, task, note)
        detail = {"principal": taken.holder.label} if taken else {}
        events.record(actor, "memory.released", Audience.MEMORY, [task], **detail)
    return task


@transaction.atomic
def revert(*, actor: Actor, agent: Principal, since: datetime) -> None:
    """Take away an agent's claims and delete its notes since then, where the actor may write."""
    actor.require_person("revert an agent's writes")
    actor = actor.across_subjects()
    notes = TaskNote.objects.filter(author=agent, at__gte=since)
    held = Claim.objects.filter(holder=agent, outcome="")
    touched = Q(id__in=notes.values("memory")) | Q(id__in=held.values("memory"))
    seen = access.memories(actor).filter(touched).select_related("scope")
    tasks = [task for task in seen if may_write(actor, task)]
    locks.lock_scopes({task.scope_id for task in tasks})
    notes.filter(memory__in=tasks).delete()
    held = held.filter(memory__in=tasks)
    freed = set(held.values_list("memory", flat=True))
    held_tasks.take_away(actor, held)
    released = [task for task in tasks if task.id in freed]
    events.record(actor, "memory.released", Audience.MEMORY, released, principal=agent.label)


def still_open(*, actor: Actor, claim_id: UUID | str) -> Claim:
    """The actor's claim, for the replay of the request that made or renewed it."""
    own = Claim.objects.filter(holder=actor.principal, id__in=as_ids(claim_id))
    task = access.get_memory(actor, own.values_list("memory", flat=True).first() or "")
    return _open_claim(actor, task, claim_id)


def _checkout_task(actor: Actor, memory_id: UUID | str) -> Memory:
    task = checkout(actor, memory_id)
    if task.kind != Kind.TASK:
        raise Conflict(f"Only a task can be claimed, and this is a {task.kind}.", code="wrong_kind")
    return task


def _require_open(actor: Actor, task: Memory) -> None:
    require_status(task, [Status.ACTIVE], "claimed")
    if not access.memories(actor).filter(in_force(), id=task.id).exists():
        raise Conflict(
            "This task is outside its valid_from and valid_until, so it cannot be claimed.",
            code="wrong_status",
        )


def _open_claim(actor: Actor, task: Memory, claim_id: UUID | str | None) -> Claim:
    own = held_tasks.own_claim(actor, task, claim_id)
    if own is None:
        current = held_tasks.claims_on([task]).get(task.id)
        now = f" {held_tasks.held_by(current)}" if current else ""
        raise Forbidden(f"You have no claim on this task.{now}", code="not_holder")
    own.memory = task
    if own.outcome:
        raise held_tasks.ended(own)
    return own


def _in(seconds: int) -> datetime:
    if not 1 <= seconds <= limits.CLAIM_SECONDS:
        raise Invalid(f"seconds: give a number from 1 to {limits.CLAIM_SECONDS:,}.")
    return timezone.now() + timedelta(seconds=seconds)


def _announce(actor: Actor, type: str, claim: Claim) -> None:
    until = claim.expires_at.isoformat(timespec="seconds")
    events.record(actor, type, Audience.MEMORY, [claim.memory], until=until)

"""What a claim means for other changes to its task. The caller holds the scope's lock."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from lorecore import limits
from lorecore.errors import Conflict
from memory.access.tasks import live_claims
from memory.kinds import Kind
from memory.models import Claim, ClaimOutcome, Memory, Status, TaskNote
from memory.write.redaction import redact
from permissions.actor import Actor
from permissions.names import as_ids

# A change to one of these could end a task, hide it, or make it another piece of work.
PROTECTED = frozenset({"status", "kind", "text", "valid_from", "valid_until", "restricted"})


def claims_on(memories: Sequence[Memory]) -> dict[UUID, Claim]:
    tasks = [memory for memory in memories if memory.kind == Kind.TASK]
    return live_claims(tasks) if tasks else {}


def held_against(actor: Actor, memories: Sequence[Memory]) -> dict[UUID, Claim]:
    """The claims that bar the actor from ending these. A person may overrule any claim."""
    claims = {} if actor.is_person else claims_on(memories)
    return {key: claim for key, claim in claims.items() if claim.holder != actor.principal}


def require_not_held(actor: Actor, memories: Sequence[Memory]) -> None:
    for claim in held_against(actor, memories).values():
        raise held_by(claim)


def held_by(claim: Claim, advice: str = "") -> Conflict:
    until = f"{claim.expires_at:%Y-%m-%d %H:%M:%S} UTC"
    return Conflict(f"{claim.holder} holds this task until {until}.{advice}", code="claimed")


def before_change(actor: Actor, memories: Sequence[Memory], changes: Mapping[str, Any]) -> None:
    """Refuse a change that a claim bars, and close the claims on tasks that the change ends."""
    tasks = [memory for memory in memories if memory.kind == Kind.TASK]
    if not tasks or PROTECTED.isdisjoint(changes):
        return
    require_not_held(actor, tasks)
    status = changes.get("status")
    if status == Status.ACTIVE:
        # The result of a reopened task is a note for whoever takes it next.
        TaskNote.objects.filter(memory__in=tasks, is_result=True).update(is_result=False)
    elif status or changes.get("kind", Kind.TASK) != Kind.TASK:
        claims = Claim.objects.filter(memory__in=tasks, outcome="")
        own = ClaimOutcome.RESOLVED if status == Status.RESOLVED else ClaimOutcome.RELEASED
        claims.filter(holder=actor.principal).update(outcome=own)
        take_away(actor, claims)


def take_away(actor: Actor, claims: QuerySet[Claim]) -> None:
    """Their holders hear of it by a notice."""
    claims.update(outcome=ClaimOutcome.LOST, lost_to=actor.principal)


def own_claim(actor: Actor, task: Memory, claim_id: UUID | str | None) -> Claim | None:
    """The actor's claim with this id, or else its latest on the task. It may have ended."""
    own = Claim.objects.filter(memory=task, holder=actor.principal)
    if claim_id is not None:
        if claim := own.filter(id__in=as_ids(claim_id)).first():
            return claim
        raise Conflict("That claim has ended, or is not yours.", code="claim_lost")
    latest = own.order_by("claimed_at").last()
    # The caller may be another copy of the agent, which lost the task before this claim.
    is_in_doubt = latest and latest.outcome != ClaimOutcome.LOST and not actor.is_person
    if is_in_doubt and own.filter(outcome=ClaimOutcome.LOST).exists():
        raise Conflict(
            f"claim: give your claim's id, since {actor.label} has lost this task before.",
            code="claim_needed",
        )
    return latest


def ended(claim: Claim) -> Conflict:
    cause = {
        ClaimOutcome.RELEASED: "You have released this task.",
        ClaimOutcome.RESOLVED: "You have resolved this task.",
        ClaimOutcome.LOST: "Your claim was lost: it ran out, or a person took or ended the task.",
    }[ClaimOutcome(claim.outcome)]
    current = claims_on([claim.memory]).get(claim.memory_id)
    now = f" {held_by(current)}" if current else ""
    return Conflict(cause + now, code="claim_lost")


def resolves_as_holder(actor: Actor, task: Memory, claim_id: UUID | str | None) -> bool:
    """Whether a claim entitles the actor to resolve the task. It raises for one that was lost."""
    claim = own_claim(actor, task, claim_id)
    if claim is None:
        return False
    is_repeat = claim.outcome == ClaimOutcome.RESOLVED and task.status == Status.RESOLVED
    if not claim.outcome or is_repeat:
        return True
    was_lost = claim.outcome == ClaimOutcome.LOST
    if claim_id is not None or (was_lost and (not actor.is_person or claims_on([task]))):
        raise ended(claim)
    return False


def checked_note(field: str, text: str) -> str:
    """Call before the transaction, since redacting takes time."""
    limits.check_size(field, len(text), limits.TASK_NOTE)
    text = redact(text).strip()
    limits.check_size(field, len(text), limits.TASK_NOTE)
    return text


def add_note(actor: Actor, task: Memory, text: str, *, is_result: bool = False) -> None:
    if text:
        TaskNote.objects.create(
            memory=task, version=task.version, text=text, is_result=is_result, **actor.attribution
        )

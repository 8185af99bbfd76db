"""Copying a project's memory to a wider scope. The project releases it, and the target accepts."""

from contextlib import suppress
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from federation.models import Promotion
from lorecore.errors import Conflict, Forbidden, Invalid
from memory import access
from memory.kinds import Kind
from memory.models import Memory, Status
from memory.models.memories import in_force
from memory.write import lifecycle, locks
from memory.write.commit import require_version
from memory.write.drafts import Draft, Origin
from memory.write.erasure import blanking
from memory.write.remember import remember
from permissions import directory, events
from permissions.actor import Actor
from permissions.models import Principal, ScopeKind
from permissions.names import as_ids
from permissions.roles import Role

# Questions, tasks and plans are one project's live state.
PROMOTABLE = (
    Kind.FACT,
    Kind.LESSON,
    Kind.DECISION,
    Kind.REJECTION,
    Kind.CONSTRAINT,
    Kind.PREFERENCE,
    Kind.SKILL,
)
# Not the key, which would let the copy replace the target's own memory with that key.
COPIED = (
    *("text", "kind", "reason", "alternatives", "body", "relation", "topic", "tags"),
    *("occurred_at", "valid_from", "valid_until", "importance", "confidence", "paths"),
)


def promotable() -> Q:
    is_general = Q(restricted=False, verbatim=False, labels={}, subject="")
    return in_force() & is_general & Q(kind__in=PROMOTABLE)


def speaker_id(memory: Memory) -> UUID | None:
    """The person whose own statement this is."""
    return memory.vouched_by_id or memory.acting_for_id


def state(promotion: Promotion) -> str:
    """requested, released, promoted or declined."""
    copy = promotion.copy
    if copy is None:
        return "declined" if promotion.declined_at else "requested"
    if copy.published:
        return "promoted"
    return "released" if copy.status == Status.PROPOSED else "declined"


def undecided() -> Q:
    return Q(copy=None, declined_at=None) | Q(copy__status=Status.PROPOSED)


def visible(actor: Actor) -> QuerySet[Promotion]:
    """The project's side sees it from the start, and the target's side once it is released."""
    seen = access.memories(actor)
    managed = [key for key, role in actor.roles.items() if role == Role.ADMIN]
    at_source = Q(memory__in=seen, memory__scope__in=list(actor.roles))
    at_source &= Q(target__in=list(actor.roles)) | Q(memory__scope__in=managed)
    found = Promotion.objects.filter(at_source | Q(copy__in=seen))
    return found.select_related("memory__scope", "target", "copy", "requested_by", "released_by")


def get(actor: Actor, promotion_id: UUID | str) -> Promotion:
    return directory.one(visible(actor).filter(id__in=as_ids(promotion_id)), "such promotion")


@transaction.atomic
def request(*, actor: Actor, memory_id: UUID | str, target: str) -> Promotion:
    """Nothing is copied yet. Asking again returns the request that is waiting."""
    person = actor.require_person("ask for a promotion")
    memory = access.get_memory(actor, memory_id, need=Role.WRITER)
    if target not in ("org", person.label):
        raise Invalid(f"target: write org, or your own scope, {person.label}.")
    scope = access.get_scope(actor, target)
    locks.lock_scopes([memory.scope_id])
    _require_promotable(actor, memory)
    access.get_scope(actor, memory.scope.label, need=Role.WRITER)
    if waiting := visible(actor).filter(undecided(), memory=memory, target=scope).first():
        return waiting
    promotion = Promotion.objects.create(memory=memory, target=scope, requested_by=person)
    _record_event(actor, promotion, "requested")
    return promotion


@transaction.atomic
def release(*, actor: Actor, promotion_id: UUID | str, version: int | None = None) -> Promotion:
    """The project's approval. It shows the memory, as it is now, to the target's reviewers."""
    promotion, person = _checkout(actor, promotion_id, "release")
    memory = promotion.memory
    if not may_release(actor, promotion):
        raise Forbidden(f"Only an admin of {memory.scope} may release its memory.")
    _require_not_declined(promotion)
    if promotion.copy:
        return promotion
    require_version(memory, version)
    _require_promotable(actor, memory)
    provenance = {
        "promoted_from": memory.scope.label,
        "first_author": memory.author_label,
        "first_acting_for": memory.acting_for_label,
        "first_authority": memory.authority,
        "released_by": person.label,
    }
    draft = Draft(
        scope=promotion.target.label,
        origin=Origin(propose=True, provenance=provenance, derived_from=[memory.id]),
        entities=memory.entities if memory.entities_given else (),
        **{name: getattr(memory, name) for name in COPIED},
    )
    # Neither side need have a role on the other, so a job actor writes the copy.
    job = Actor.for_job("federate", memory.scope, promotion.target)
    promotion.copy = remember(actor=job, draft=draft).memory
    promotion.released_by = person
    promotion.save()
    _record_event(actor, promotion, "released")
    return promotion


@transaction.atomic
def accept(*, actor: Actor, promotion_id: UUID | str, version: int | None = None) -> Promotion:
    """The target's approval, which is the same as approving the copy in its review queue."""
    promotion, _ = _checkout(actor, promotion_id, "accept")
    if actor.role_on(promotion.target) < Role.WRITER:
        raise Forbidden(f"This needs the writer role on {promotion.target}.")
    _require_not_declined(promotion)
    if promotion.copy is None:
        raise Conflict(f"{promotion.memory.scope} has not released it yet.", code="not_released")
    if not promotion.copy.published:
        promotion.copy = lifecycle.approve(
            actor=actor, memory_id=promotion.copy.id, version=version
        )
    return promotion


@transaction.atomic
def promote(*, actor: Actor, memory_id: UUID | str, target: str, version: int | None) -> Promotion:
    """Request a promotion, then release and accept it as far as the actor's roles allow."""
    promotion = request(actor=actor, memory_id=memory_id, target=target)
    # Read it again, now that the request holds the scope's lock.
    require_version(access.get_memory(actor, memory_id), version)
    with suppress(Forbidden):
        promotion = release(actor=actor, promotion_id=promotion.id)
        promotion = accept(actor=actor, promotion_id=promotion.id)
    return promotion


@transaction.atomic
def decline(*, actor: Actor, promotion_id: UUID | str) -> Promotion:
    """Either side, or whoever asked, may decline until it is promoted."""
    promotion, person = _checkout(actor, promotion_id, "decline")
    asked = person == promotion.requested_by and actor.limits.role >= Role.WRITER
    reviews = promotion.copy is not None and actor.role_on(promotion.target) >= Role.WRITER
    if not (asked or reviews or may_release(actor, promotion)):
        raise Forbidden("Only those who asked for this promotion or approve it may decline it.")
    if state(promotion) == "promoted":
        raise Conflict("It is promoted already. Archive the copy instead.", code="wrong_status")
    can_withdraw = promotion.copy and promotion.copy.status != Status.ERASED and not reviews
    if state(promotion) == "declined" and not can_withdraw:
        return promotion
    if promotion.copy and reviews:
        promotion.copy = lifecycle.decline(actor=actor, memory_id=promotion.copy.id)
    elif promotion.copy and _shares_its_copy(promotion):
        promotion.copy = None
    elif promotion.copy:
        # The project takes its consent back. An archived copy could be restored and approved.
        job = Actor.for_job("federate", promotion.target)
        blanking.blank(job, [promotion.copy], content_hash="")
    promotion.declined_at = timezone.now()
    promotion.save()
    _record_event(actor, promotion, "declined")
    return promotion


def may_release(actor: Actor, promotion: Promotion) -> bool:
    """People need no admin to take their own words into their own scope."""
    role = actor.role_on(promotion.memory.scope)
    owner_id = promotion.target.principal_id
    is_own = promotion.target == actor.person_scope and speaker_id(promotion.memory) == owner_id
    return role >= (Role.WRITER if is_own else Role.ADMIN)


def _shares_its_copy(promotion: Promotion) -> bool:
    """Whether another project released the same text, so that the one copy must stay."""
    backing = Promotion.objects.filter(copy=promotion.copy, declined_at=None)
    return backing.exclude(memory__scope=promotion.memory.scope_id).exists()


def _checkout(actor: Actor, promotion_id: UUID | str, to: str) -> tuple[Promotion, Principal]:
    promotion = get(actor, promotion_id)
    person = actor.require_person(f"{to} a promotion")
    locks.lock_scopes([promotion.memory.scope_id, promotion.target_id])
    return get(actor, promotion_id), person


def _require_promotable(actor: Actor, memory: Memory) -> None:
    found = access.memories(actor).filter(promotable(), id=memory.id)
    if memory.scope.kind != ScopeKind.PROJECT or not found.exists():
        raise Conflict(
            "Only a project's open, active memory can be promoted, and only of these kinds: "
            f"{', '.join(PROMOTABLE)}.",
            code="not_promotable",
        )


def _require_not_declined(promotion: Promotion) -> None:
    if state(promotion) == "declined":
        raise Conflict("This promotion was declined. Ask for it again.", code="wrong_status")


def _record_event(actor: Actor, promotion: Promotion, action: str) -> None:
    """Only in the source project. The target gets the copy's own events."""
    scope, target = promotion.memory.scope, promotion.target.label
    events.audit(actor, f"promotion.{action}", scope, promotion.id, target=target)

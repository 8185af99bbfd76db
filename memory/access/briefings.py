"""The pinned questions and the counts that an actor sees."""

from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from memory.access.records import memories
from memory.models import (
    Citation,
    DocumentCitation,
    EffectCount,
    Memory,
    PinnedQuestion,
    Revision,
    Status,
)
from permissions.actor import Actor
from permissions.directory import one
from permissions.models import Scope
from permissions.names import as_ids

CAPTURED_VIA = ("stenographer", "document")


def pinned_questions(actor: Actor) -> QuerySet[PinnedQuestion]:
    """A private one is for its author, and for the person that the author acted for."""
    if actor.subject:
        return PinnedQuestion.objects.none()
    found = PinnedQuestion.objects.filter(scope__in=list(actor.roles))
    if actor.system:
        return found
    visible = Q(private=False)
    if actor.is_person:
        visible |= Q(author=actor.principal) | Q(acting_for=actor.principal)
    elif actor.principal:
        visible |= Q(author=actor.principal, acting_for=actor.acting_for)
    return found.filter(visible)


def get_pinned_question(actor: Actor, question_id: UUID | str) -> PinnedQuestion:
    found = pinned_questions(actor).select_related("scope", "author", "acting_for")
    return one(found.filter(id__in=as_ids(question_id)), "such question")


def effect_counts(actor: Actor, scope: Scope) -> QuerySet[EffectCount]:
    """Only those of memories that the actor sees now, or a total would give a hidden one away."""
    counts = EffectCount.objects.filter(scope=scope, scope__in=list(actor.roles))
    return counts.filter(Exists(memories(actor).filter(id=OuterRef("memory"))))


def captured(actor: Actor, scope: Scope) -> QuerySet[Memory]:
    """What capture's readers wrote, each with `archived_by_job`: the job that last put it away."""
    is_cited = Exists(Citation.objects.filter(memory=OuterRef("id"))) | Exists(
        DocumentCitation.objects.filter(memory=OuterRef("id"))
    )
    # Erasing a memory blanks its provenance, and leaves its citations.
    was_read = Q(provenance__via__in=CAPTURED_VIA) | Q(is_cited, status=Status.ERASED, job="")
    endings = Revision.objects.filter(memory=OuterRef("id"), action__in=["archived", "declined"])
    return (
        memories(actor)
        .filter(was_read, scope=scope)
        .alias(archived_by_job=Subquery(endings.order_by("-version").values("job")[:1]))
    )

"""Removes a memory's content from its row, its history, the index and its summaries."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import F, Q, QuerySet

from memory import access
from memory.models import (
    Citation,
    Claim,
    Edge,
    EdgeType,
    Memory,
    Message,
    Revision,
    Status,
    TaskNote,
)
from memory.models.memories import made_by_upkeep
from memory.write import journal, locks
from permissions.actor import Actor
from permissions.models import Scope

MARK = "[erased]"

Span = tuple[int, int]


def merged(spans: Iterable[Span]) -> list[Span]:
    """Sort the spans and join those that overlap."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        elif start < end:
            joined.append((start, end))
    return joined


def without(text: str, spans: Iterable[Span]) -> str:
    edges = [0, *(edge for span in merged(spans) for edge in span), len(text)]
    return MARK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def blank_history(memories: Sequence[Memory]) -> None:
    Revision.objects.filter(memory__in=memories).update(snapshot={})


def blank(actor: Actor, memories: Sequence[Memory], **also: Any) -> None:
    blank_history(memories)
    TaskNote.objects.filter(memory__in=memories).delete()
    Claim.objects.filter(memory__in=memories).delete()
    changes: dict[str, Any] = {
        **dict.fromkeys(("text", "key", "reason", "body", "topic"), ""),
        **{name: [] for name in ("alternatives", "entities", "entity_keys", "tags")},
        **{name: [] for name in ("paths", "gone")},
        **{name: {} for name in ("metadata", "labels", "provenance", "sightings")},
        **dict.fromkeys(("relation", "valid_from", "valid_until", "due_at")),
        "pinned": False,
        "unreconciled": False,
        "status": Status.ERASED,
    }
    journal.update(actor, memories, "erased", changes | also)


def system_actor(scopes: Sequence[Scope]) -> Actor:
    return Actor.for_job("erase", *scopes, system=True)


def lock_memories(selection: Q, scope_ids: QuerySet) -> QuerySet[Memory]:
    """Lock the scopes and return their matching unerased memories, whoever may read them."""
    scopes = list(Scope.objects.filter(id__in=scope_ids))
    if not scopes:
        return Memory.objects.none()
    locks.lock_scopes(scope.id for scope in scopes)
    return access.memories(system_actor(scopes)).filter(selection).exclude(status=Status.ERASED)


def derived_from(sources: Sequence[Memory]) -> QuerySet[Memory]:
    edges = Edge.objects.filter(type=EdgeType.DERIVED_FROM, target__in=sources)
    return lock_memories(Q(id__in=edges.values("source")), edges.values("source__scope"))


def citing(messages: QuerySet[Message] | Sequence[Message]) -> QuerySet[Memory]:
    citations = Citation.objects.filter(message__in=messages)
    return lock_memories(Q(id__in=citations.values("memory")), citations.values("memory__scope"))


def withdraw_summaries_of(actor: Actor, sources: Sequence[Memory]) -> None:
    withdraw(actor, derived_from(sources), sparing=sources)


def withdraw(actor: Actor, made: QuerySet[Memory], *, sparing: Sequence[Memory] = ()) -> None:
    """Blank the generated memories among these, since archiving would leave them readable.

    No tombstone is kept. The details that they replaced are restored, and the next run summarises
    them again.
    """
    summaries = list(made.filter(made_by_upkeep()))
    if not summaries:
        return
    unfold(actor, summaries, sparing=sparing)
    blank(actor, summaries, content_hash="")
    Edge.objects.filter(type=EdgeType.DERIVED_FROM, source__in=summaries).delete()
    Citation.objects.filter(memory__in=summaries).delete()
    withdraw_summaries_of(actor, summaries)


def unfold(
    actor: Actor, summaries: QuerySet | Sequence[Memory], *, sparing: Sequence[Memory] = ()
) -> None:
    """Restore the details that these summaries replaced, unless they have changed since."""
    derived = Edge.objects.filter(type=EdgeType.DERIVED_FROM)
    edges = derived.filter(source__in=summaries)
    # A recap may quote a detail that another summary replaced. That detail stays archived.
    others = derived.filter(source__provenance__form="summary").exclude(source__in=summaries)
    folded = Revision.objects.filter(
        memory__in=edges.values("target"),
        version=F("memory__version"),
        action="archived",
        job="summarize",
    ).exclude(Q(memory__in=sparing) | Q(memory__in=others.values("target")))
    details = lock_memories(Q(id__in=folded.values("memory")), folded.values("memory__scope"))
    journal.update(actor, list(details), "restored", {"status": Status.ACTIVE})

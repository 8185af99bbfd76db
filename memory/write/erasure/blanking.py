"""Takes a memory's words out of its row, its history and the index."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db.models import F, Q, QuerySet

from memory import access
from memory.models import Citation, Edge, EdgeType, Memory, Message, Revision, Status
from memory.models.memories import made_by_upkeep
from memory.write import journal, locks
from permissions.actor import Actor
from permissions.models import Scope

MARK = "[erased]"

Span = tuple[int, int]


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, and with no overlap."""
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
    changes: dict[str, Any] = {
        **dict.fromkeys(("text", "key", "reason", "body", "topic"), ""),
        **{name: [] for name in ("alternatives", "entities", "entity_keys", "tags")},
        **{name: {} for name in ("metadata", "labels", "provenance")},
        **dict.fromkeys(("relation", "valid_from", "valid_until", "due_at")),
        "pinned": False,
        "unreconciled": False,
        "status": Status.ERASED,
    }
    journal.update(actor, memories, "erased", changes | also)


def lock_memories(selection: Q, scope_ids: QuerySet) -> QuerySet[Memory]:
    """Unerased memories wherever they are and whoever sees them, with their scopes locked."""
    scopes = list(Scope.objects.filter(id__in=scope_ids))
    if not scopes:
        return Memory.objects.none()
    locks.lock_scopes(scope.id for scope in scopes)
    system = Actor.for_job("erase", *scopes, system=True)
    return access.memories(system).filter(selection).exclude(status=Status.ERASED)


def derived_from(sources: Sequence[Memory]) -> QuerySet[Memory]:
    edges = Edge.objects.filter(type=EdgeType.DERIVED_FROM, target__in=sources)
    return lock_memories(Q(id__in=edges.values("source")), edges.values("source__scope"))


def citing(messages: QuerySet[Message] | Sequence[Message]) -> QuerySet[Memory]:
    citations = Citation.objects.filter(message__in=messages)
    return lock_memories(Q(id__in=citations.values("memory")), citations.values("memory__scope"))


def withdraw_summaries_of(actor: Actor, sources: Sequence[Memory]) -> None:
    withdraw(actor, derived_from(sources), sparing=sources)


def withdraw(actor: Actor, made: QuerySet[Memory], *, sparing: Sequence[Memory] = ()) -> None:
    """Archiving would leave a digest readable, so it is blanked, with no tombstone.

    The details that it stood in for come back, and the next run summarises them anew.
    """
    summaries = list(made.filter(made_by_upkeep()))
    if not summaries:
        return
    unfold(actor, summaries, sparing=sparing)
    blank(actor, summaries, digest="")
    Edge.objects.filter(type=EdgeType.DERIVED_FROM, source__in=summaries).delete()
    Citation.objects.filter(memory__in=summaries).delete()
    withdraw_summaries_of(actor, summaries)


def unfold(
    actor: Actor, summaries: QuerySet | Sequence[Memory], *, sparing: Sequence[Memory] = ()
) -> None:
    """Bring back the details that these stood in for, if nobody has touched them since."""
    edges = Edge.objects.filter(type=EdgeType.DERIVED_FROM, source__in=summaries)
    folded = Revision.objects.filter(
        memory__in=edges.values("target"),
        version=F("memory__version"),
        action="archived",
        job="summarize",
    ).exclude(memory__in=sparing)
    details = lock_memories(Q(id__in=folded.values("memory")), folded.values("memory__scope"))
    journal.update(actor, list(details), "restored", {"status": Status.ACTIVE})

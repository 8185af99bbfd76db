"""Takes a memory's words out of its row, its history and the index."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from memory import access
from memory.kinds import DIGESTS
from memory.models import Edge, EdgeType, Memory, Revision, Status
from memory.write import journal, locks
from permissions.actor import Actor
from permissions.models import Scope


def blank(actor: Actor, memories: Sequence[Memory], **also: Any) -> None:
    Revision.objects.filter(memory__in=memories).update(snapshot={})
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


def derived_from(sources: Sequence[Memory]) -> QuerySet[Memory]:
    """What was made from these, wherever it is and whoever sees it, with its scopes locked."""
    edges = Edge.objects.filter(type=EdgeType.DERIVED_FROM, target__in=sources)
    scopes = list(Scope.objects.filter(id__in=edges.values("source__scope")))
    if not scopes:
        return Memory.objects.none()
    locks.lock_scopes(scope.id for scope in scopes)
    custodian = Actor.for_job("erase", *scopes, custodian=True)
    made = access.memories(custodian).filter(id__in=edges.values("source"))
    return made.exclude(status=Status.ERASED)


def withdraw_digests(actor: Actor, sources: Sequence[Memory]) -> None:
    """Archiving would leave a summary readable, so it is blanked. It leaves no tombstone."""
    while sources := list(derived_from(sources).filter(kind__in=DIGESTS)):
        blank(actor, sources, digest="")

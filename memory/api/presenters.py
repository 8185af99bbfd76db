"""How a memory is shown, on every door."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q, prefetch_related_objects
from typing_extensions import TypedDict

from memory import access
from memory.models import Citation, Edge, EdgeType, Memory, Status
from permissions.actor import Actor


class RelationShape(TypedDict):
    subject: str
    predicate: str
    object: str


class MemoryShape(TypedDict):
    id: str
    url: str
    version: int
    status: str
    scope: str
    subject: str | None
    kind: str
    text: str
    key: str | None
    reason: str | None
    alternatives: list[str]
    body: str | None
    entities: list[str]
    relation: RelationShape | None
    topic: str | None
    tags: list[str]
    metadata: dict[str, Any]
    labels: dict[str, str]
    occurred_at: datetime
    valid_from: datetime | None
    valid_until: datetime | None
    due_at: datetime | None
    importance: float
    confidence: float
    pinned: bool
    restricted: bool
    verbatim: bool
    author: str
    acting_for: str | None
    # Of an imported memory: `author` and `acting_for` where it came from.
    first_author: dict[str, str | None] | None
    authority: str
    provenance: dict[str, Any]
    correction: bool
    supersedes: list[str]
    superseded_by: str | None
    caused_by: list[str]
    conflicts_with: list[str]
    restates: list[str]
    created_at: datetime
    updated_at: datetime
    last_used_at: datetime | None


def present_memory(actor: Actor, memory: Memory) -> MemoryShape:
    return present_memories(actor, [memory])[0]


def present_memories(actor: Actor, memories: Sequence[Memory]) -> list[MemoryShape]:
    """In a fixed number of queries. Whatever a memory points to passes the gate too."""
    actor = actor.including({memory.subject for memory in memories} - {""})
    _attach_known(actor, memories)
    prefetch_related_objects(memories, "scope", "author", "acting_for")
    ties = _visible_ties(actor, memories)
    sources = _visible_sources(actor, memories)
    return [_present(memory, ties[memory.id], sources[memory.id]) for memory in memories]


def _present(memory: Memory, ties: dict[str, list[str]], sources: list[dict]) -> MemoryShape:
    provenance = dict(memory.provenance)
    if sources:
        provenance["messages"] = sources
    if ties[EdgeType.DERIVED_FROM]:
        provenance["derived_from"] = ties[EdgeType.DERIVED_FROM]
    return {
        "id": str(memory.id),
        "url": memory.url,
        "version": memory.version,
        "status": memory.status,
        "scope": memory.scope.label,
        "subject": memory.subject or None,
        "kind": memory.kind,
        "text": memory.text,
        "key": memory.key or None,
        "reason": memory.reason or None,
        "alternatives": memory.alternatives,
        "body": memory.body or None,
        "entities": memory.entities,
        "relation": memory.relation,
        "topic": memory.topic or None,
        "tags": memory.tags,
        "metadata": memory.metadata,
        "labels": memory.labels,
        "occurred_at": memory.occurred_at,
        "valid_from": memory.valid_from,
        "valid_until": memory.valid_until,
        "due_at": memory.due_at,
        "importance": memory.importance,
        "confidence": memory.confidence,
        "pinned": memory.pinned,
        "restricted": memory.restricted,
        "verbatim": memory.verbatim,
        "author": memory.author_label,
        "acting_for": memory.acting_for_label,
        "first_author": memory.first_author,
        "authority": memory.authority,
        "provenance": provenance,
        "correction": memory.correction,
        "supersedes": ties[EdgeType.SUPERSEDES],
        "superseded_by": next(iter(ties["superseded_by"]), None),
        "caused_by": ties[EdgeType.CAUSED_BY],
        "conflicts_with": ties[EdgeType.CONTRADICTS] if memory.status == Status.ACTIVE else [],
        "restates": ties[EdgeType.RESTATES],
        "created_at": memory.created_at,
        "updated_at": memory.updated_at,
        "last_used_at": memory.last_used_at,
    }


def _attach_known(actor: Actor, memories: Sequence[Memory]) -> None:
    """The actor's scopes are loaded already, which saves a query."""
    for memory in memories:
        if scope := actor.assignments.scopes.get(memory.scope_id):
            memory.scope = scope


def _visible_ties(actor: Actor, memories: Sequence[Memory]) -> dict[UUID, dict[str, list[str]]]:
    ids = [memory.id for memory in memories]
    edges = Edge.objects.filter(Q(source__in=ids) | Q(target__in=ids, type=EdgeType.CONTRADICTS))
    pointers = [(one.id, "superseded_by", one.superseded_by_id) for one in memories]
    for source, type, target in edges.order_by("id").values_list("source", "type", "target"):
        pointers.append((source, type, target))
        if type == EdgeType.CONTRADICTS:
            pointers.append((target, type, source))
    others = {other for _, _, other in pointers if other}
    statuses = (
        dict(access.memories(actor).filter(id__in=others).values_list("id", "status"))
        if others
        else {}
    )
    ties: dict[UUID, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for owner, type, other in pointers:
        if other not in statuses:
            continue
        if type != EdgeType.CONTRADICTS or statuses[other] == Status.ACTIVE:
            ties[owner][type].append(str(other))
    return ties


def _visible_sources(actor: Actor, memories: Sequence[Memory]) -> dict[UUID, list[dict]]:
    sources: dict[UUID, list[dict]] = defaultdict(list)
    # What a person typed into the API has no source, so most calls stop here.
    candidates = [memory.id for memory in memories if memory.provenance]
    if not candidates:
        return sources
    citations = (
        Citation.objects.filter(
            access.conversation_filter(actor, prefix="message__conversation__"),
            memory__in=candidates,
        )
        .select_related("message")
        .defer("message__content")
    )
    for citation in citations.order_by("id"):
        message = citation.message
        sources[citation.memory_id].append(
            {
                "id": str(message.id),
                "conversation": str(message.conversation_id),
                "message_id": message.external_id or None,
                "start": citation.start,
                "end": citation.end,
                "url": message.url,
            }
        )
    return sources

"""A memory as JSON, for REST and MCP."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.db.models import prefetch_related_objects
from django.utils import timezone
from typing_extensions import TypedDict

from memory.access.causes import DEPENDENT_KINDS, changed_causes_of
from memory.access.relations import citations_of, document_citations_of, related_ids
from memory.access.tasks import task_states
from memory.api.schema import fill, one_of
from memory.freshness import is_stale
from memory.kinds import Kind
from memory.models import Authority, EdgeType, Memory, Status, TaskState
from memory.write.remember import Written
from permissions.actor import Actor


class RelationShape(TypedDict):
    subject: str
    predicate: str
    object: str


class HolderShape(TypedDict):
    holder: str
    acting_for: str | None
    claimed_at: datetime
    expires_at: datetime


class TaskNoteShape(TypedDict):
    author: str
    acting_for: str | None
    text: str
    at: datetime


class MemoryShape(TypedDict):
    id: str
    url: str
    version: int
    status: Annotated[str, one_of(Status)]
    scope: str
    subject: str | None
    kind: Annotated[str, one_of(Kind)]
    text: str
    key: str | None
    reason: str | None
    alternatives: list[str]
    body: str | None
    entities: list[str]
    relation: RelationShape | None
    topic: str | None
    tags: list[str]
    paths: list[str]
    # The files and names that it cites and the default branch has lost. With any, it is stale.
    gone: list[str]
    stale: bool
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
    # For an imported memory, the `author` and `acting_for` that it had in the export.
    first_author: dict[str, str | None] | None
    authority: Annotated[str, one_of(Authority)]
    provenance: dict[str, Any]
    correction: bool
    supersedes: list[str]
    superseded_by: str | None
    caused_by: list[str]
    # For an open plan or task, the causes that have changed since somebody looked at it.
    changed_causes: list[str]
    conflicts_with: list[str]
    restates: list[str]
    # These three are a task's.
    claim: HolderShape | None
    notes: list[TaskNoteShape]
    result: str | None
    created_at: datetime
    updated_at: datetime
    last_used_at: datetime | None


class WrittenShape(MemoryShape):
    outcome: Literal["created", "duplicate", "proposed"]


def present_written(actor: Actor, written: Written) -> WrittenShape:
    return {**present_memory(actor, written.memory), "outcome": written.outcome}


def present_memory(actor: Actor, memory: Memory) -> MemoryShape:
    return present_memories(actor, [memory])[0]


def present_memories(actor: Actor, memories: Sequence[Memory]) -> list[MemoryShape]:
    """It takes a fixed number of queries, and lists only the related records that are visible."""
    actor = actor.including({memory.subject for memory in memories} - {""})
    _attach_loaded(actor, memories)
    prefetch_related_objects(memories, "scope", "author", "acting_for")
    related = related_ids(actor, memories)
    dependent = [one.id for one in memories if one.kind in DEPENDENT_KINDS and related[one.id]]
    for key, causes in changed_causes_of(actor, dependent).items():
        related[UUID(key)]["changed_causes"] = causes
    sources = _visible_sources(actor, memories)
    tasks = task_states(actor, [memory.id for memory in memories if memory.kind == Kind.TASK])
    shapes = [
        _present(memory, related[memory.id], sources[memory.id], tasks.get(memory.id, TaskState()))
        for memory in memories
    ]
    _add_documents(actor, memories, shapes)
    return shapes


def _present(
    memory: Memory, related: dict[str, list[str]], sources: list[dict], task: TaskState
) -> MemoryShape:
    provenance = dict(memory.provenance)
    if sources:
        provenance["messages"] = sources
    if related[EdgeType.DERIVED_FROM]:
        provenance["derived_from"] = related[EdgeType.DERIVED_FROM]
    return fill(
        MemoryShape,
        memory,
        author=memory.author_label,
        provenance=provenance,
        stale=is_stale(memory, timezone.now()),
        supersedes=related[EdgeType.SUPERSEDES],
        superseded_by=next(iter(related["superseded_by"]), None),
        caused_by=related[EdgeType.CAUSED_BY],
        changed_causes=related["changed_causes"],
        conflicts_with=related[EdgeType.CONTRADICTS] if memory.status == Status.ACTIVE else [],
        restates=related[EdgeType.RESTATES],
        claim=fill(HolderShape, task.claim) if task.claim else None,
        notes=[fill(TaskNoteShape, note) for note in task.notes],
        result=task.result.text if task.result else None,
    )


def _attach_loaded(actor: Actor, memories: Sequence[Memory]) -> None:
    """The actor's scopes and principals are loaded already, which often saves a query each."""
    principals = {one.id: one for one in (actor.principal, actor.acting_for) if one}
    for memory in memories:
        if scope := actor.assignments.scopes.get(memory.scope_id):
            memory.scope = scope
        for field in ("author", "acting_for"):
            if principal := principals.get(getattr(memory, f"{field}_id")):
                setattr(memory, field, principal)


def _visible_sources(actor: Actor, memories: Sequence[Memory]) -> dict[UUID, list[dict]]:
    sources: dict[UUID, list[dict]] = defaultdict(list)
    # A memory that was written directly has no citations, so most calls need no query.
    candidates = [memory for memory in memories if memory.provenance]
    if not candidates:
        return sources
    citations = citations_of(actor, candidates).select_related("message").defer("message__content")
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


def _add_documents(actor: Actor, memories: Sequence[Memory], shapes: list[MemoryShape]) -> None:
    read = [memory for memory in memories if memory.provenance.get("via") == "document"]
    provenance = {shape["id"]: shape["provenance"] for shape in shapes}
    for memory in read:
        # An export may have put anything under this name.
        provenance[str(memory.id)]["documents"] = []
    for citation in document_citations_of(actor, read) if read else ():
        document = citation.document
        provenance[str(citation.memory_id)]["documents"].append(
            {
                "id": str(document.id),
                "title": document.title,
                "section": citation.section if citation.end else None,
                "start": citation.start,
                "end": citation.end,
                "url": document.url,
                "source_url": document.source_url or None,
            }
        )

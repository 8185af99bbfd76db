"""A result, and the one way that its record is fetched: through the gate."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from memory import access
from memory.access import withheld
from memory.models import Document
from memory.models.memories import within_window
from memory.search.entries import DOCUMENT, MESSAGE, Record
from memory.search.filters import MEMORY, Filters
from memory.search.passages import LONGEST_PASSAGE
from permissions.actor import Actor
from permissions.models import Scope

# A longer message is given as its best passage.
LONGEST_WHOLE_MESSAGE = 16_000
PASSAGES = """
    ARRAY(
        SELECT substr(memory_document.text, span.start + 1, span.stop - span.start)
        FROM unnest(%s::uuid[], %s::int[], %s::int[])
            WITH ORDINALITY AS span (id, start, stop, turn)
        WHERE span.id = memory_document.id ORDER BY span.turn
    )
"""


@dataclass
class Hit:
    # "memory", "message" or "document".
    source: str
    id: UUID
    # Where the best passage lies in a message or a document, and its number in the document.
    start: int = 0
    end: int = 0
    position: int = 0
    # That passage's row in the index, if the index found it.
    entry_id: int = 0
    # From 0 to 1. It orders the results, and is never above the best relevance among them.
    score: float = 0.0
    # From 0 to 1, whatever else was found: how much this one has to do with the query.
    relevance: float = 0.0
    # The two parts of that. Closeness is the cosine, rescaled so that 0 is unrelated text under
    # any embedder, or None without a vector. Coverage is the share of the query's terms, by weights.
    similarity: float | None = None
    coverage: float = 0.0
    # As in `ranking.Ranking`.
    fused: float = 0.0
    rerank_base: float = 0.0
    reasons: list[str] = field(default_factory=list)
    # Set by `with_records`: a Memory, a Message, or a Document whose `text` is not loaded.
    record: Any = None
    passage: str = ""

    @property
    def scope(self) -> Scope:
        return self.record.conversation.scope if self.source == MESSAGE else self.record.scope

    @property
    def occurred_at(self) -> datetime:
        if self.source == MEMORY:
            return self.record.occurred_at
        return self.record.at if self.source == MESSAGE else self.record.created_at

    @property
    def truncated(self) -> bool:
        return self.source == MESSAGE and len(self.record.content) > LONGEST_WHOLE_MESSAGE

    @property
    def text(self) -> str:
        if self.source == DOCUMENT or self.truncated:
            return self.passage
        return self.record.text if self.source == MEMORY else self.record.content


def with_records(actor: Actor, filters: Filters, hits: Sequence[Hit]) -> list[Hit]:
    """Keep the hits whose records the gate gives now, whatever the index said."""
    records: dict[UUID, Record] = {}
    if ids := {hit.id for hit in hits if hit.source == MEMORY}:
        memories = access.memories_by_id(actor, filters.scope_filter, ids)
        records |= {each.id: each for each in memories if each.status in filters.statuses}
    if ids := {hit.id for hit in hits if hit.source == MESSAGE}:
        for message in access.messages_by_id(actor, filters.scope_filter, ids):
            message.conversation.scope = actor.assignments.scopes[message.conversation.scope_id]
            records[message.id] = message
    if passages := [hit for hit in hits if hit.source == DOCUMENT]:
        records |= _documents(actor, filters, passages)
    found = [hit for hit in hits if hit.id in records]
    for hit in found:
        hit.record = records[hit.id]
        if hit.source == MESSAGE:
            hit.passage = hit.record.content[hit.start : hit.end]
        elif hit.source == MEMORY:
            hit.passage = hit.record.text
    spans = withheld.spans_in(hit.id for hit in found if hit.source == MESSAGE)
    return [hit for hit in found if hit.id not in spans or _withhold(hit, spans[hit.id])]


def _withhold(hit: Hit, spans: Sequence[withheld.Span]) -> bool:
    """Mark what may not be served in its message. False if none of its passage is left."""
    said = hit.record.content
    if not any(map(str.isalnum, withheld.blanked(said, spans)[hit.start : hit.end])):
        return False
    hit.start, hit.end = (len(withheld.marked(said, spans, edge)) for edge in (hit.start, hit.end))
    hit.record = copy(hit.record)
    hit.record.content = withheld.marked(said, spans)
    hit.passage = hit.record.content[hit.start : hit.end]
    return True


def most_recent(actor: Actor, filters: Filters, limit: int, now: datetime) -> list[Hit]:
    """The last resort. It reads neither the index nor a model."""
    scope_filter = filters.scope_filter
    dated: list[tuple[datetime, Hit]] = []

    def add(source: str, records: QuerySet, time_field: str) -> None:
        if source not in filters.sources:
            return
        bounds = [(f"{time_field}__gte", filters.since), (f"{time_field}__lte", filters.until)]
        if source != MEMORY:
            bounds.append((f"{time_field}__lte", filters.as_of))
        within = [Q(**{lookup: bound}) for lookup, bound in bounds if bound]
        latest = records.filter(*within).order_by(f"-{time_field}", "id")[:limit]
        for record_id, moment in latest.values_list("id", time_field):
            dated.append((moment, Hit(source, record_id, end=LONGEST_PASSAGE, reasons=["recent"])))

    wanted = Q(published=True, status__in=filters.statuses) & within_window(filters.as_of or now)
    if filters.as_of:
        wanted &= Q(valid_from__isnull=False) | Q(occurred_at__lte=filters.as_of)
        wanted &= Q(ended_at=None) | Q(ended_at__gt=filters.as_of)
    if filters.kinds is not None:
        wanted &= Q(kind__in=filters.kinds)
    wanted &= filters.memories or Q()
    add(MEMORY, access.memories(actor, scope_filter).filter(wanted), "occurred_at")
    add(MESSAGE, access.messages(actor, scope_filter).filter(filters.messages or Q()), "at")
    add(DOCUMENT, access.documents(actor, scope_filter), "created_at")
    dated.sort(key=lambda pair: pair[0], reverse=True)
    return with_records(actor, filters, [hit for _, hit in dated[:limit]])


def _documents(actor: Actor, filters: Filters, hits: list[Hit]) -> dict[UUID, Document]:
    """Only the passages leave the database, since a document may be megabytes long."""
    ids = [hit.id for hit in hits]
    spans = RawSQL(PASSAGES, [ids, [hit.start for hit in hits], [hit.end for hit in hits]])
    documents = (
        access.documents(actor, filters.scope_filter).filter(id__in=ids).select_related("scope")
    )
    found: dict[UUID, Document] = {}
    for document in documents.defer("text").annotate(passages=spans):
        found[document.id] = document
        own = [hit for hit in hits if hit.id == document.id]
        for hit, passage in zip(own, document.passages, strict=True):
            hit.passage = passage
            hit.end = hit.start + len(passage)
    return found

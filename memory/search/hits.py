"""A search result, and loading its record through the gate."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from memory import access
from memory.access import withheld
from memory.models import Document
from memory.search import store
from memory.search.entries import DOCUMENT, MESSAGE, Record
from memory.search.filters import MEMORY, Filters
from memory.search.passages import LONGEST_PASSAGE
from permissions.actor import Actor
from permissions.models import Scope

# A longer message is given as its best passage.
LONGEST_WHOLE_MESSAGE = 16_000


@dataclass
class Hit:
    # "memory", "message" or "document".
    source: str
    id: UUID
    # Where the best passage lies in a message or a document, and its number in the document.
    start: int = 0
    end: int = 0
    position: int = 0
    # From 0 to 1. It orders the results, and is never above the best relevance among them.
    score: float = 0.0
    # From 0 to 1, whatever else was found: how much this one has to do with the query.
    relevance: float = 0.0
    # Its cosine with the query, from 0 for unrelated text to 1. It is 0 without a vector.
    similarity: float = 0.0
    # As in `ranking.Ranking`.
    fused: float = 0.0
    rerank_base: float = 0.0
    reasons: list[str] = field(default_factory=list)
    # Set by `with_records`: a Memory, a Message, or a Document whose `text` is not loaded.
    record: Any = None
    passage: str = ""
    # The page or the headings of a document's passage.
    section: str = ""

    @property
    def scope(self) -> Scope:
        return self.record.conversation.scope if self.source == MESSAGE else self.record.scope

    @property
    def occurred_at(self) -> datetime:
        if self.source == MEMORY:
            return self.record.occurred_at
        return self.record.at if self.source == MESSAGE else self.record.updated_at

    @property
    def truncated(self) -> bool:
        return self.source == MESSAGE and len(self.record.content) > LONGEST_WHOLE_MESSAGE

    @property
    def text(self) -> str:
        if self.source == DOCUMENT or self.truncated:
            return self.passage
        return self.record.text if self.source == MEMORY else self.record.content


def with_records(actor: Actor, filters: Filters, hits: Sequence[Hit]) -> list[Hit]:
    """Keep the hits whose records the gate gives now, whatever the index content."""
    records: dict[UUID, Record] = {}
    spans: dict[UUID, list[withheld.Span]] = {}
    if ids := {hit.id for hit in hits if hit.source == MEMORY}:
        memories = access.memories_by_id(actor, filters.scope_filter, ids)
        records |= {each.id: each for each in memories if each.status in filters.statuses}
    if ids := {hit.id for hit in hits if hit.source == MESSAGE}:
        for message, hidden in access.messages_by_id(actor, filters.scope_filter, ids):
            message.conversation.scope = actor.assignments.scopes[message.conversation.scope_id]
            records[message.id], spans[message.id] = message, hidden
    if passages := [hit for hit in hits if hit.source == DOCUMENT]:
        records |= _documents(actor, filters, passages)
    found = [hit for hit in hits if hit.id in records]
    for hit in found:
        hit.record = records[hit.id]
        if hit.source == MESSAGE:
            hit.passage = hit.record.content[hit.start : hit.end]
        elif hit.source == MEMORY:
            hit.passage = hit.record.text
    return [hit for hit in found if not spans.get(hit.id) or _withhold(hit, spans[hit.id])]


def _withhold(hit: Hit, spans: Sequence[withheld.Span]) -> bool:
    """Replace the hidden spans of its message with notices. False if no word of it is left."""
    content = hit.record.content
    if not any(map(str.isalnum, withheld.blanked(content, spans)[hit.start : hit.end])):
        return False
    hit.start, hit.end = (
        len(withheld.marked(content, spans, edge)) for edge in (hit.start, hit.end)
    )
    hit.record = copy(hit.record)
    hit.record.content = withheld.marked(content, spans)
    hit.passage = hit.record.content[hit.start : hit.end]
    return True


def most_recent(actor: Actor, filters: Filters, limit: int, now: datetime) -> list[Hit]:
    """The newest records that pass the filters. It needs neither the index nor a model."""
    scope_filter = filters.scope_filter
    dated: list[tuple[datetime, Hit]] = []

    def add(source: str, records: QuerySet, time_field: str) -> None:
        if source not in filters.sources:
            return
        within = filters.time_condition(time_field, is_memory=source == MEMORY)
        latest = records.filter(within).order_by(f"-{time_field}", "id")[:limit]
        for record_id, moment in latest.values_list("id", time_field):
            dated.append((moment, Hit(source, record_id, end=LONGEST_PASSAGE, reasons=["recent"])))

    wanted = filters.memory_condition(now) & (filters.memories or Q())
    add(MEMORY, access.memories(actor, scope_filter).filter(wanted), "occurred_at")
    add(MESSAGE, access.messages(actor, scope_filter), "at")
    documents = access.documents(actor, scope_filter)
    add(DOCUMENT, documents.annotate(at=Coalesce("replaced_at", "created_at")), "at")
    dated.sort(key=lambda pair: pair[0], reverse=True)
    return with_records(actor, filters, [hit for _, hit in dated[:limit]])


def _documents(actor: Actor, filters: Filters, hits: list[Hit]) -> dict[UUID, Document]:
    """Only the passages leave the database, since a document may be megabytes long."""
    visible = access.documents(actor, filters.scope_filter).select_related("scope")
    found: dict[UUID, Document] = {}
    for document in store.with_passages(visible, [(hit.id, hit.start, hit.end) for hit in hits]):
        found[document.id] = document
        own = [hit for hit in hits if hit.id == document.id]
        for hit, (passage, section) in zip(own, document.passages, strict=True):
            hit.passage, hit.section = passage, section or ""
            hit.end = hit.start + len(passage)
    return found

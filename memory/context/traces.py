"""Reading a trace. Its ids are looked up through the gate, with the viewer's present rights."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.functions import Left

from lorecore.errors import Forbidden
from memory import access
from memory.access import withheld
from memory.models import Memory, Message, Status, Trace
from memory.search import store
from memory.search.filters import SOURCES
from permissions.actor import Actor

LONGEST_EXCERPT = 2_000
# The rows of a caller's own lanes. They stand for no record, and their text is not kept.
CALLER = "caller"

# A document's id, and where a passage starts and ends.
Span = tuple[UUID, int, int]


@dataclass(frozen=True)
class TraceEntry:
    # As it was recorded: `id`, `source`, and what the call knew, such as `version` and `reasons`.
    row: dict[str, Any]
    # The memory, message or document as it is now. None for a caller's own lane.
    record: Any
    # The words that were served. None if they are gone, or not the viewer's to see.
    text: str | None
    # The page or the headings of a document's passage.
    section: str = ""

    @property
    def scope(self) -> str | None:
        if self.record is None:
            return None
        return getattr(self.record, "conversation", self.record).scope.label


def entries(actor: Actor, trace: Trace) -> tuple[list[TraceEntry], list[TraceEntry]]:
    """What the call served, and what it skipped."""
    records = _visible_records(actor, [*trace.served, *trace.skipped])

    passages = _passages(actor, trace)

    def visible(rows: Sequence[dict[str, Any]]) -> list[TraceEntry]:
        kept = [row for row in rows if row["id"] in records or row["source"] == CALLER]
        return [_entry(actor, row, records.get(row["id"]), passages) for row in kept]

    return visible(trace.served), visible(trace.skipped)


def current_entries(actor: Actor, ids: Iterable[UUID]) -> dict[str, TraceEntry]:
    """The visible records with these ids, as they are now. A document's text is its title."""
    rows = [{"id": str(key), "source": source} for key in ids for source in SOURCES]
    found = {}
    for key, record in _visible_records(actor, rows).items():
        source = record._meta.model_name
        text = getattr(
            record, {"memory": "text", "message": "excerpt", "document": "title"}[source]
        )
        found[key] = TraceEntry({"id": key, "source": source}, record, text)
    return found


def served_counts(actor: Actor, traces: Sequence[Trace]) -> list[int]:
    """For each trace, how many of the records that it served the viewer can still see."""
    rows = [row for trace in traces for row in trace.served]
    visible = {
        str(key)
        for records in _querysets(actor, rows)
        for key in records.values_list("id", flat=True)
    }
    return [sum(row["id"] in visible for row in trace.served) for trace in traces]


def _querysets(actor: Actor, rows: Sequence[dict[str, Any]]) -> list[QuerySet]:
    gates: dict[str, QuerySet] = {
        "memory": access.memories(actor).select_related("scope"),
        "message": access.messages(actor)
        .select_related("conversation__scope")
        .defer("content")
        .annotate(excerpt=Left("content", LONGEST_EXCERPT)),
        "document": access.documents(actor).select_related("scope").defer("text"),
    }
    return [
        records.filter(id__in={row["id"] for row in rows if row["source"] == source})
        for source, records in gates.items()
    ]


def _visible_records(actor: Actor, rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    found = [record for records in _querysets(actor, rows) for record in records]
    messages: list[Any] = [record for record in found if isinstance(record, Message)]
    hidden = withheld.hidden_from(actor, withheld.spans_in(one.id for one in messages))
    for message in messages:
        message.excerpt = withheld.masked(message.excerpt, hidden.get(message.id, ()))
    return {str(record.id): record for record in found}


def _passages(actor: Actor, trace: Trace) -> dict[Span, list[str]]:
    """The words and section of each document's passage, unless it has been replaced since."""
    rows = (row for row in (*trace.served, *trace.skipped) if row["source"] == "document")
    spans = [(UUID(row["id"]), row["start"], row["end"]) for row in rows if "start" in row]
    if not spans:
        return {}
    as_then = access.documents(actor).filter(
        Q(replaced_at=None) | Q(replaced_at__lte=trace.created_at)
    )
    found: dict[tuple, list[str]] = {}
    for document in store.with_passages(as_then, spans):
        own = (span for span in spans if span[0] == document.id)
        found.update(zip(own, document.passages, strict=True))
    return found


def _entry(
    actor: Actor, row: dict[str, Any], record: Any, passages: dict[Span, list[str]]
) -> TraceEntry:
    if record is None:
        return TraceEntry(row, None, None)
    if isinstance(record, Memory):
        return TraceEntry(row, record, _text_at(actor, record, row["version"]))
    if isinstance(record, Message):
        return TraceEntry(row, record, record.excerpt)  # type: ignore[attr-defined]
    passage = passages.get((record.id, row.get("start", 0), row.get("end", 0)))
    return (
        TraceEntry(row, record, passage[0], passage[1] or "")
        if passage
        else TraceEntry(row, record, None)
    )


def _text_at(actor: Actor, memory: Memory, version: int) -> str | None:
    if memory.status == Status.ERASED:
        return None
    if memory.version == version:
        return memory.text
    try:
        revision = access.revisions(actor, memory).filter(version=version).first()
    except Forbidden:
        return None
    return revision.snapshot.get("text") if revision else None

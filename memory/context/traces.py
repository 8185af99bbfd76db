"""Reading a trace. Its ids are looked up through the gate, with the viewer's present rights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Left

from lorecore.errors import Forbidden
from memory import access
from memory.access import withheld
from memory.models import Memory, Message, Status, Trace
from permissions.actor import Actor

LONGEST_EXCERPT = 2_000
# The rows of a caller's own lanes. They stand for no record, and their text is not kept.
CALLER = "caller"


@dataclass(frozen=True)
class TraceEntry:
    # As it was recorded: `id`, `source`, and what the call knew, such as `version` and `reasons`.
    row: dict[str, Any]
    # The memory, message or document as it is now. None for a caller's own lane.
    record: Any
    # The words that were served. None if they are gone, or not the viewer's to see.
    text: str | None

    @property
    def scope(self) -> str | None:
        if self.record is None:
            return None
        return getattr(self.record, "conversation", self.record).scope.label


def entries(actor: Actor, trace: Trace) -> tuple[list[TraceEntry], list[TraceEntry]]:
    """What the call served, and what it skipped."""
    records = _visible_records(actor, [*trace.served, *trace.skipped])

    def visible(rows: Sequence[dict[str, Any]]) -> list[TraceEntry]:
        kept = [row for row in rows if row["id"] in records or row["source"] == CALLER]
        return [_entry(actor, row, records.get(row["id"])) for row in kept]

    return visible(trace.served), visible(trace.skipped)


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


def _entry(actor: Actor, row: dict[str, Any], record: Any) -> TraceEntry:
    if record is None:
        return TraceEntry(row, None, None)
    if isinstance(record, Memory):
        return TraceEntry(row, record, _text_at(actor, record, row["version"]))
    return TraceEntry(row, record, record.excerpt if row["source"] == "message" else record.title)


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

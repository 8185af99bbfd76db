"""Traces: what a recall, a check or a context returned, and why."""

from datetime import datetime
from typing import Any

from typing_extensions import TypedDict

from memory import access
from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.inputs import Choice, Name, ScopedPaging
from memory.api.paging import Page, page
from memory.api.schema import fill
from memory.context import traces
from memory.models import Call, Trace
from permissions.actor import Actor
from permissions.names import split_principal


class TraceQuery(ScopedPaging):
    call = Choice(choices=Call.values, required=False)
    caller = Name(required=False)


class TraceRowShape(TypedDict):
    id: str
    url: str
    call: str
    caller: str
    acting_for: str | None
    scopes: list[str]
    subject: str | None
    query: str
    mode: str
    verdict: str | None
    created_at: datetime


class TraceEntryShape(TypedDict):
    id: str
    source: str
    url: str | None
    scope: str | None
    kind: str | None
    text: str | None
    version: int | None
    current_version: int | None
    status: str | None
    score: float | None
    lane: str | None
    tokens: int | None
    truncated: bool
    reasons: list[str]
    reason: str | None


class TraceShape(TraceRowShape):
    details: dict[str, Any]
    served: list[TraceEntryShape]
    skipped: list[TraceEntryShape]


class Traces(SubjectEndpoint):
    @operation("List traces, newest first", query=TraceQuery)
    def get(self, actor: Actor, query: Data) -> Page[TraceRowShape]:
        rows = access.traces(actor).select_related("author", "acting_for")
        if "call" in query:
            rows = rows.filter(call=query["call"])
        if "caller" in query:
            kind, slug = split_principal(query["caller"])
            rows = rows.filter(author__kind=kind, author__slug=slug)
        if query.get("scope") and (scope_filter := access.scope_filter(actor, query["scope"])):
            rows = rows.filter(scope_ids__overlap=list(scope_filter.scope_ids))
        rows = rows.defer("served", "skipped", "details")
        return page(rows, query, lambda found: [_present(actor, trace) for trace in found])


class OneTrace(SubjectEndpoint):
    @operation("Read what a call returned, and why")
    def get(self, actor: Actor, id: str) -> TraceShape:
        trace = access.get_trace(actor.across_subjects(), id)
        actor = actor.about(trace.subject)
        served, skipped = traces.entries(actor, trace)
        return {
            **_present(actor, trace),
            "details": trace.details,
            "served": [_present_entry(entry) for entry in served],
            "skipped": [_present_entry(entry) for entry in skipped],
        }


def _present(actor: Actor, trace: Trace) -> TraceRowShape:
    return fill(
        TraceRowShape,
        trace,
        caller=trace.author.label,
        scopes=[scope.label for scope in actor.scopes if scope.id in trace.scope_ids],
    )


def _present_entry(entry: traces.TraceEntry) -> TraceEntryShape:
    row, record = entry.row, entry.record
    return {
        "id": row["id"],
        "source": row["source"],
        "url": getattr(record, "url", None),
        "scope": entry.scope,
        "kind": getattr(record, "kind", None),
        "text": entry.text,
        "version": row.get("version"),
        "current_version": getattr(record, "version", None),
        "status": getattr(record, "status", None),
        "score": row.get("score"),
        "lane": row.get("lane"),
        "tokens": row.get("tokens"),
        "truncated": row.get("truncated", False),
        "reasons": row.get("reasons", []),
        "reason": row.get("reason"),
    }

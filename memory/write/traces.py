"""Recording what a call was served, and letting the record expire."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.utils import timezone

from lorecore.statements import array
from memory import access
from memory.access import ScopeFilter
from memory.models import Memory, Trace
from memory.search.hits import Hit
from memory.write import bookkeeping
from memory.write.redaction import redact
from permissions.actor import Actor

LONGEST_QUERY = 2_000
# Redaction reads this far past the cut, so that it finds a secret that straddles it.
LONGEST_SECRET = 4_000
EXPIRY_BATCH = 5_000
INSERT = f"""
    INSERT INTO memory_trace (
        id, author_id, acting_for_id, person_id, scope_ids, subject, call, query, mode,
        verdict, details, served, skipped, created_at
    ) VALUES (
        %(id)s, %(author)s, %(acting_for)s, %(person)s, %(scope_ids)s, %(subject)s, %(call)s,
        %(query)s, %(mode)s, %(verdict)s, %(details)s, %(served)s, %(skipped)s, %(at)s
    ) RETURNING {bookkeeping.UNHURRIED}
"""

Row = Mapping[str, Any]


def record(
    *,
    actor: Actor,
    call: str,
    query: str,
    scope_filter: ScopeFilter | None,
    mode: str,
    served: Sequence[Row],
    skipped: Sequence[Row] = (),
    verdict: str = "",
    details: Row | None = None,
) -> str | None:
    """Return the new trace's id, or None if none was kept. A database error is only logged.

    Rows come from `row_of` or `rows_of`. They and `details` hold numbers and fixed words only.
    """
    principal = actor.principal
    if principal is None or settings.TEAMLORE_TRACE_DAYS <= 0:
        return None
    trace_id = uuid4()
    columns = {
        "id": trace_id,
        "author": principal.id,
        "acting_for": actor.acting_for and actor.acting_for.id,
        "person": principal.owner_id or principal.id,
        "scope_ids": array(_covered(actor, scope_filter)),
        "subject": actor.subject,
        "call": call,
        "query": redact(query[: LONGEST_QUERY + LONGEST_SECRET])[:LONGEST_QUERY],
        "mode": mode,
        "verdict": verdict,
        "details": json.dumps(details or {}),
        "served": json.dumps(served),
        "skipped": json.dumps(skipped),
        "at": timezone.now(),
    }
    with bookkeeping.best_effort("A trace was not recorded"):
        bookkeeping.write(INSERT, columns)
        return str(trace_id)
    return None


def row_of(record: Any, *, score: float | None = None, **more: Any) -> dict[str, Any]:
    """For a memory, a message or a document. `more` is its `reasons`, its `lane` and the like."""
    row = {"id": str(record.id), "source": record._meta.model_name, **more}
    if isinstance(record, Memory):
        row["version"] = record.version
    if score is not None:
        row["score"] = round(float(score), 4)
    return row


def rows_of(hits: Iterable[Hit]) -> list[dict[str, Any]]:
    return [
        row_of(hit.record, score=hit.score, reasons=hit.reasons, start=hit.start, end=hit.end)
        for hit in hits
    ]


def forget_old_traces() -> None:
    expired = Trace.objects.filter(created_at__lte=access.oldest_trace_kept())
    while Trace.objects.filter(id__in=expired.values("id")[:EXPIRY_BATCH]).delete()[0]:
        pass


def _covered(actor: Actor, scope_filter: ScopeFilter | None) -> list[UUID]:
    seen = access.effective_permissions(actor)
    scope_ids = scope_filter.scope_ids if scope_filter else {*seen.roles, *seen.granted_scope_ids}
    if actor.subject and scope_filter:
        # In an implied scope the same id is somebody else, whose erasure must spare this trace.
        scope_ids -= scope_filter.implied
    # A narrowed token can name a linked project, which is outside its own limits.
    return sorted(filter(actor.limits.covers, scope_ids)) or sorted(actor.limits.scope_ids or ())

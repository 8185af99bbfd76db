"""The context service: resolve the request, run the four stages, and record the trace."""

from collections import Counter
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from django.utils import timezone

from memory import access
from memory.context import gaps, pressure, recovery, render, tokens
from memory.context.candidates import ContextCandidate, ListItem
from memory.context.pack import pack
from memory.context.placement import placed
from memory.context.request import ContextCall, ContextRequest
from memory.context.score import rescore_rules, score
from memory.context.select import Selection, select
from memory.models import Call, Memory
from memory.search.query_embedding import QueryEmbedding
from memory.write import traces
from permissions.actor import Actor

# The most of the room that is set aside for the list of gaps.
GAPS_SHARE = 0.25


@dataclass(frozen=True, kw_only=True)
class BuiltContext:
    text: str
    tokens: int
    # In the text's order.
    admitted: list[ListItem]
    skipped: list[ContextCandidate]
    gaps: list[str]
    mode: str
    tier: int | None
    pressure: str | None = None
    advice: str | None = None
    checkpoint: Memory | None = None
    trace: str | None = None


def build_context(
    *,
    actor: Actor,
    request: ContextRequest,
    record_trace: bool = True,
    embedding: QueryEmbedding | Future[QueryEmbedding] | None = None,
) -> BuiltContext:
    """Pass the task's `embedding` if an earlier search has made it, or it has been started."""
    scope = access.get_scope(actor, request.scope)
    scope_filter = access.scope_filter(actor, [scope.label], with_defaults=True)
    assert scope_filter is not None
    conversation = recovery.conversation_for(actor, request, scope)
    now, tier, allowance = timezone.now(), request.tier, request.allowance(request.tier)
    call = ContextCall(actor, request, scope, scope_filter, conversation, now, tier, allowance)
    level = pressure.pressure_of(request.window) if request.window else None
    checkpoint = pressure.save_checkpoint(call) if level == pressure.CRITICAL else None
    # What saving a checkpoint has just written must already be in force.
    call = recovery.guarded(replace(call, now=timezone.now()))
    context = _compose(call, select(call, embedding))
    if level:
        advice = pressure.advice_for(actor, level, checkpoint)
        context = replace(context, pressure=level.name, advice=advice, checkpoint=checkpoint)
    elif call.lowered_by:
        context = replace(context, advice=context.gaps[0])
    return replace(context, trace=_record_trace(call, context)) if record_trace else context


def _compose(call: ContextCall, selection: Selection) -> BuiltContext:
    candidates = placed(score(call, selection), call.request)

    sources = {link.source_id: link.source for link in call.actor.assignments.links}
    linked = [sources[key] for key in call.scope_filter.linked]
    renderer = render.Renderer(call.scope, linked, call.now)
    opening = renderer.opening(call.room)
    room = call.room - tokens.count(opening + render.CLOSING)
    shows_gaps, gaps_room = gaps.belong_in_text(call, selection), 0
    if shows_gaps:
        # The gaps are at their longest if every candidate is left out.
        longest = list(gaps.known_gaps(call, selection, admitted=(), left_out=candidates))
        gaps_room = tokens.count(render.gaps_section(longest, int(room * GAPS_SHARE)))
    packed = pack(
        candidates,
        renderer=renderer,
        room=room - gaps_room,
        unselected_rules=selection.unselected_rules,
        rescore_rules=partial(rescore_rules, task=call.request.query),
    )

    items = renderer.in_order(packed.admitted, rules_overflow=packed.rules_left_out > 0)
    admitted = [item.candidate for item in items]
    missing = list(gaps.known_gaps(call, selection, admitted=admitted, left_out=packed.skipped))
    text = opening + render.sections(items, packed.rules_left_out)
    if shows_gaps:
        text += render.gaps_section(missing, gaps_room + packed.tokens_left)
    text += render.CLOSING
    return BuiltContext(
        text=text,
        tokens=tokens.reported(tokens.count(text)),
        admitted=items,
        skipped=packed.skipped,
        gaps=missing,
        mode=selection.mode,
        tier=call.tier,
    )


def _record_trace(call: ContextCall, context: BuiltContext) -> str | None:
    request, covered = call.request, call.scope_filter
    if call.conversation:
        covered = replace(covered, scope_ids=covered.scope_ids | {call.conversation.scope_id})
    by_lane: Counter[str] = Counter()
    served = []
    for item in context.admitted:
        by_lane[item.candidate.lane.value] += item.tokens
        size = {"tokens": tokens.reported(item.tokens), "truncated": item.truncated}
        served.append(_trace_row(item.candidate, reasons=item.candidate.reasons, **size))
    details = {
        "budget": call.allowance + request.reserve,
        "reserve": request.reserve,
        **(recovery.trace_details(call) if request.tier is not None else {}),
        "tier": context.tier,
        "tokens": context.tokens,
        "lanes": {lane: tokens.reported(count) for lane, count in by_lane.items()},
    }
    return traces.record(
        actor=call.actor,
        call=Call.CONTEXT,
        query=request.query,
        scope_filter=covered,
        mode=context.mode,
        served=served,
        skipped=[_trace_row(one, reason=one.skip) for one in context.skipped],
        details=details,
    )


def _trace_row(candidate: ContextCandidate, **outcome: Any) -> dict[str, Any]:
    row = {"id": candidate.id, "source": candidate.source, "lane": candidate.lane.value, **outcome}
    if candidate.source == "caller":
        # Its name is the caller's text, which a trace does not keep. Its score is minus its index.
        return row | {"id": f"lane {1 - int(candidate.score)}"}
    if candidate.source == "memory":
        row["version"] = candidate.memory.version
    elif candidate.source == "document":
        row |= {"start": candidate.record[0].start, "end": candidate.record[0].end}
    return row | {"score": round(candidate.score, 4)}

"""The request and the reply of a context, which REST and MCP share."""

from datetime import datetime

from django.utils import timezone
from rest_framework import serializers
from typing_extensions import TypedDict

from lorecore import limits
from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.inputs import Input, Many, Name, SubjectId, Text
from memory.context import tokens
from memory.context.candidates import ContextCandidate, ListItem
from memory.context.request import (
    FULL_LOG,
    LARGEST_BUDGET,
    MOST_CALLER_LANES,
    CallerLane,
    ContextRequest,
    WindowUsage,
)
from memory.context.service import BuiltContext, build_context
from memory.freshness import freshness, is_stale, temperature
from memory.models.memories import memory_url
from memory.text.entities import entity_key, entity_names
from permissions.actor import Actor


class WindowInput(Input):
    used = serializers.IntegerField(min_value=0)
    size = serializers.IntegerField(min_value=1, max_value=10**12)


class LaneInput(Input):
    name = Name()
    text = Text(allow_blank=True)


class ContextInput(Input):
    scope = Name(required=False)
    subject = SubjectId()
    task = Text(required=False, allow_blank=True, help_text="What you are about to do.")
    budget = serializers.IntegerField(
        required=False,
        max_value=LARGEST_BUDGET,
        help_text="The most tokens. By default 2,000, or the tier's own size.",
    )
    reserve = serializers.IntegerField(
        required=False, min_value=0, help_text="Tokens of the budget to leave free."
    )
    tier = serializers.IntegerField(
        required=False,
        min_value=0,
        max_value=FULL_LOG,
        help_text="To recover lost context. 0: state. 1: also recent messages. "
        "2: also the daily recap. 3: the full log.",
    )
    topic = Name(
        required=False, allow_blank=True, help_text="Load this topic, and leave out the others."
    )
    conversation = Text(
        required=False,
        allow_blank=True,
        max_length=limits.CONVERSATION_KEY,
        help_text="The key or id of the conversation to take up.",
    )
    window = WindowInput(required=False, help_text="How full your context window is, in tokens.")
    lanes = Many(
        child=LaneInput(),
        most=MOST_CALLER_LANES,
        required=False,
        help_text="Your own material, to be budgeted with the rest.",
    )


class AdmittedShape(TypedDict):
    id: str
    lane: str
    source: str
    kind: str
    scope: str | None
    url: str | None
    version: int | None
    # The sender's own id for a message.
    message_id: str | None
    # These are a memory's. The others have null, and are never stale.
    freshness: float | None
    temperature: str | None
    confidence: float | None
    stale: bool
    truncated: bool
    tokens: int
    reasons: list[str]


class SkippedShape(TypedDict):
    id: str
    lane: str
    reason: str


class ContextShape(TypedDict):
    text: str
    tokens: int
    admitted: list[AdmittedShape]
    skipped: list[SkippedShape]
    entities: list[str]
    gaps: list[str]
    mode: str
    tier: int | None
    pressure: str | None
    advice: str | None
    checkpoint: str | None
    trace: str | None


class Context(SubjectEndpoint):
    reads_only = True

    @operation("Get what an agent needs, within a budget", body=ContextInput, reply=ContextShape)
    def post(self, actor: Actor, body: Data) -> ContextShape:
        return present_context(build_context(actor=actor, request=context_request(body)))


def context_request(given: Data) -> ContextRequest:
    window = given.pop("window", None)
    lanes = [CallerLane(**lane) for lane in given.pop("lanes", ())]
    return ContextRequest(**given, window=window and WindowUsage(**window), lanes=lanes)


def present_context(context: BuiltContext) -> ContextShape:
    now = timezone.now()
    rows = [item.candidate.memory for item in context.admitted if item.candidate.source == "memory"]
    names = (name for row in rows for name in entity_names(row.entities, row.relation))
    return {
        "text": context.text,
        "tokens": context.tokens,
        "admitted": [_present_item(item, now) for item in context.admitted],
        "skipped": [
            {"id": candidate.id, "lane": candidate.lane_name, "reason": str(candidate.skip)}
            for candidate in context.skipped
        ],
        "entities": list({entity_key(name): name for name in names}.values()),
        "gaps": context.gaps,
        "mode": context.mode,
        "tier": context.tier,
        "pressure": context.pressure,
        "advice": context.advice,
        "checkpoint": str(context.checkpoint.id) if context.checkpoint else None,
        "trace": context.trace,
    }


def _present_item(item: ListItem, now: datetime) -> AdmittedShape:
    candidate = item.candidate
    memory = candidate.memory if candidate.source == "memory" else None
    return {
        "id": candidate.id,
        "lane": candidate.lane_name,
        "source": candidate.source,
        "kind": candidate.kind,
        "scope": candidate.scope.label if candidate.scope else None,
        "url": _url(candidate),
        "version": memory.version if memory else None,
        "message_id": getattr(candidate.record, "external_id", None) or None,
        "freshness": round(freshness(memory, now), 2) if memory else None,
        "temperature": temperature(memory, now) if memory else None,
        "confidence": memory.confidence if memory else None,
        "stale": is_stale(memory, now) if memory else False,
        "truncated": item.truncated,
        "tokens": tokens.reported(item.tokens),
        "reasons": list(candidate.reasons),
    }


def _url(candidate: ContextCandidate) -> str | None:
    if candidate.source == "memory":
        return memory_url(candidate.id)
    if candidate.source == "document":
        return candidate.record[0].record.url
    return candidate.record.url if candidate.source == "message" else None

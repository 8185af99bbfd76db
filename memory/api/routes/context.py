"""Context, as REST and MCP both take and answer it."""

from datetime import datetime

from django.utils import timezone
from rest_framework import serializers
from typing_extensions import TypedDict

from lorecore import limits
from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.inputs import Input, Many, Name, SubjectId, Text
from memory.context import tokens
from memory.context.assemble import assemble
from memory.context.cards import Card
from memory.context.request import (
    FULL_LOG,
    LARGEST_BUDGET,
    MOST_OWN_LANES,
    OwnLane,
    Request,
    Window,
)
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
        most=MOST_OWN_LANES,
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
        return answer_context(actor, body)


def answer_context(actor: Actor, given: Data) -> ContextShape:
    window = given.pop("window", None)
    lanes = [OwnLane(**lane) for lane in given.pop("lanes", ())]
    request = Request(**given, window=window and Window(**window), lanes=lanes)
    context = assemble(actor=actor, request=request)
    now = timezone.now()
    notes = [card.note for card in context.admitted if card.source == "memory"]
    names = (name for note in notes for name in entity_names(note.entities, note.relation))
    return {
        "text": context.text,
        "tokens": context.tokens,
        "admitted": [_present(card, now) for card in context.admitted],
        "skipped": [
            {"id": card.id, "lane": card.lane_name, "reason": str(card.skip)}
            for card in context.skipped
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


def _present(card: Card, now: datetime) -> AdmittedShape:
    assert card.line is not None
    note = card.note if card.source == "memory" else None
    return {
        "id": card.id,
        "lane": card.lane_name,
        "source": card.source,
        "kind": card.kind,
        "scope": card.scope.label if card.scope else None,
        "url": _url(card),
        "version": note.version if note else None,
        "message_id": card.record.external_id or None if card.source == "message" else None,
        "freshness": round(freshness(note, now), 2) if note else None,
        "temperature": temperature(note, now) if note else None,
        "confidence": note.confidence if note else None,
        "stale": is_stale(note, now) if note else False,
        "truncated": card.line.truncated,
        "tokens": tokens.reported(card.line.tokens),
        "reasons": card.reasons,
    }


def _url(card: Card) -> str | None:
    if card.source == "memory":
        return memory_url(card.id)
    if card.source == "document":
        return card.record[0].record.url
    return card.record.url if card.source == "message" else None

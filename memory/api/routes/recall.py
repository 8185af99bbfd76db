"""Recall, as REST and MCP both take and answer it."""

from datetime import datetime
from typing import Literal

from rest_framework import serializers
from typing_extensions import TypedDict

from lorecore import limits
from lorecore.errors import Invalid
from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.inputs import Choice, Input, Labels, Many, Moment, Name, SubjectId, Text, Until
from memory.api.presenters import MemoryShape, present_memories
from memory.kinds import Kind
from memory.search import pipeline
from memory.search.entries import MESSAGE
from memory.search.filters import MEMORY, SOURCES
from memory.search.hints.search import find_hints
from memory.search.hits import Hit
from memory.write import traces
from permissions.actor import Actor

MOST_SCOPES = 1000


class RecallInput(Input):
    query = Text(help_text="A question, a topic, or an exact name such as a ticket or a path.")
    scopes = Many(child=Name(), most=MOST_SCOPES, required=False)
    subject = SubjectId()
    sources = Many(child=Choice(choices=SOURCES), required=False)
    kinds = Many(child=Choice(choices=Kind.values), required=False)
    labels = Labels(required=False, help_text="Only memories that have all these labels.")
    limit = serializers.IntegerField(
        min_value=1, max_value=limits.PAGE, default=pipeline.DEFAULT_LIMIT
    )
    since = Moment(required=False)
    until = Until(required=False)
    as_of = Until(required=False, help_text="Give what was true at this time.")
    archived = serializers.BooleanField(default=False, help_text="Also search what has faded.")
    effort = Choice(choices=["fast", "best"], default="fast")
    fusion = Choice(choices=["score", "rank"], default="score")
    hints = serializers.BooleanField(
        default=False,
        help_text="The query is a person's prompt. Give only what clearly bears on it: "
        "three results at most, and most often none.",
    )
    conversation = Text(
        required=False,
        max_length=limits.CONVERSATION_KEY,
        help_text="With `hints`, leave out what was captured from this conversation.",
    )


class RankedShape(TypedDict):
    score: float
    relevance: float
    reasons: list[str]


class MemoryResultShape(MemoryShape, RankedShape):
    source: Literal["memory"]


class PassageShape(RankedShape):
    id: str
    url: str
    scope: str
    subject: str | None
    text: str
    # Where the passage that matched best lies in the whole, in characters.
    start: int
    end: int
    position: int


class MessageResultShape(PassageShape):
    source: Literal["message"]
    conversation: str
    message_id: str | None
    role: str
    name: str | None
    at: datetime
    # The message is very long, so `text` is only that passage.
    truncated: bool


class DocumentResultShape(PassageShape):
    source: Literal["document"]
    title: str


ResultShape = MemoryResultShape | MessageResultShape | DocumentResultShape


class RecallShape(TypedDict):
    results: list[ResultShape]
    mode: pipeline.Mode
    trace: str | None


class Recall(SubjectEndpoint):
    reads_only = True

    @operation("Search memories, messages and documents", body=RecallInput, reply=RecallShape)
    def post(self, actor: Actor, body: Data) -> RecallShape:
        return answer_recall(actor, body)


def answer_recall(actor: Actor, request: Data) -> RecallShape:
    if request.pop("hints", False):
        found = find_hints(actor=actor, **request)
    elif "conversation" in request:
        raise Invalid("conversation: it is only for a request with hints.")
    else:
        found = pipeline.recall(actor=actor, **request)
    trace = traces.record(
        actor=actor,
        call="recall",
        query=request["query"],
        scope_filter=found.scope_filter,
        mode=found.mode,
        served=traces.rows_of(found.hits),
    )
    return {"results": present_hits(actor, found.hits), "mode": found.mode, "trace": trace}


def present_hits(actor: Actor, hits: list[Hit]) -> list[ResultShape]:
    memories = [hit.record for hit in hits if hit.source == MEMORY]
    presented = iter(present_memories(actor, memories) if memories else [])
    return [
        {"source": "memory", **next(presented), **_ranked(hit)}
        if hit.source == MEMORY
        else _present_passage(hit)
        for hit in hits
    ]


def _ranked(hit: Hit) -> RankedShape:
    return {
        "score": round(hit.score, 4),
        "relevance": round(hit.relevance, 4),
        "reasons": hit.reasons,
    }


def _present_passage(hit: Hit) -> MessageResultShape | DocumentResultShape:
    record = hit.record
    passage: PassageShape = {
        "id": str(hit.id),
        "url": record.url,
        "scope": hit.scope.label,
        "subject": (record.conversation if hit.source == MESSAGE else record).subject or None,
        "text": hit.text,
        "start": hit.start,
        "end": hit.end,
        "position": hit.position,
        **_ranked(hit),
    }
    if hit.source != MESSAGE:
        return {"source": "document", **passage, "title": record.title}
    return {
        "source": "message",
        **passage,
        "conversation": str(record.conversation_id),
        "message_id": record.external_id or None,
        "role": record.role,
        "name": record.name or None,
        "at": record.at,
        "truncated": hit.truncated,
    }

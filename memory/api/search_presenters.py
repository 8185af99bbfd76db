"""The replies of recall, check and context, as REST, MCP and the pages give them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from django.utils import timezone
from typing_extensions import TypedDict

from memory import access
from memory.api.notices import NoticeShape, present_notices
from memory.api.presenters import MemoryShape, present_memories
from memory.api.schema import fill
from memory.context import tokens
from memory.context.candidates import ContextCandidate, ListItem
from memory.context.service import BuiltContext
from memory.freshness import freshness, is_stale, temperature
from memory.models.memories import memory_url
from memory.notices.wording import Notice
from memory.rules import service as rules
from memory.rules.verdict import Verdict
from memory.search import pipeline
from memory.search.entries import MESSAGE
from memory.search.filters import MEMORY
from memory.search.hits import Hit
from memory.search.service import RecallResult
from memory.text.entities import entity_key, entity_names
from permissions.actor import Actor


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
    # The passage's page, as in "page 3", or the headings above it.
    section: str | None
    source_url: str | None


ResultShape = MemoryResultShape | MessageResultShape | DocumentResultShape


class RecallShape(TypedDict):
    results: list[ResultShape]
    mode: pipeline.Mode
    trace: str | None
    notices: list[NoticeShape]


class ConflictShape(TypedDict):
    id: str
    url: str
    kind: str
    text: str
    author: str
    acting_for: str | None
    occurred_at: datetime


class MatchShape(MemoryShape):
    # The part of the action that this rule applies to.
    step: str
    # The judge's probability that the step breaks the rule, if it was asked.
    breach: float | None
    # What contradicts the rule. The rule still holds until the conflict is settled.
    conflicts: list[ConflictShape]


class CheckShape(TypedDict):
    verdict: Verdict
    matches: list[MatchShape]
    mode: rules.Mode
    # False if the judge could not read a similar rule.
    judged: bool
    # What the check could not do, in words. With any, the verdict is not `clear`.
    gaps: list[str]
    trace: str | None
    notices: list[NoticeShape]


def present_recall(
    actor: Actor, result: RecallResult, notices: Sequence[Notice] = ()
) -> RecallShape:
    memories = [hit.record for hit in result.hits if hit.source == MEMORY]
    presented = iter(present_memories(actor, memories) if memories else [])
    results: list[ResultShape] = [
        {"source": "memory", **next(presented), **_ranked(hit)}
        if hit.source == MEMORY
        else _present_passage(hit)
        for hit in result.hits
    ]
    return fill(RecallShape, result, results=results, notices=present_notices(notices))


def _ranked(hit: Hit) -> RankedShape:
    return {
        "score": round(hit.score, 4),
        "relevance": round(hit.relevance, 4),
        "reasons": hit.reasons,
    }


def _present_passage(hit: Hit) -> MessageResultShape | DocumentResultShape:
    record = hit.record
    subject = (record.conversation if hit.source == MESSAGE else record).subject or None
    passage = fill(PassageShape, hit, url=record.url, subject=subject, **_ranked(hit))
    if hit.source != MESSAGE:
        return {
            "source": "document",
            **passage,
            "title": record.title,
            "section": hit.section or None,
            "source_url": record.source_url or None,
        }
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


def present_check(
    actor: Actor, checked: rules.CheckResult, notices: Sequence[Notice] = ()
) -> CheckShape:
    memories = [match.memory for match in checked.matches]
    presented = present_memories(actor, memories) if memories else []
    conflicts = _conflicts(actor, presented)
    matches: list[MatchShape] = [
        {
            **memory,
            "step": match.finding.candidate.step.as_given,
            "breach": match.finding.breach and round(match.finding.breach, 3),
            "conflicts": [
                conflicts[each] for each in memory["conflicts_with"] if each in conflicts
            ],
        }
        for memory, match in zip(presented, checked.matches, strict=True)
    ]
    return fill(
        CheckShape,
        checked,
        matches=matches,
        gaps=[gap.value for gap in checked.gaps],
        notices=present_notices(notices),
    )


def _conflicts(actor: Actor, matches: Sequence[MemoryShape]) -> dict[str, ConflictShape]:
    ids = {other for rule in matches for other in rule["conflicts_with"]}
    if not ids:
        return {}
    return {
        str(other.id): fill(ConflictShape, other, author=other.author_label)
        for other in access.memories(actor)
        .filter(id__in=ids)
        .select_related("author", "acting_for")
    }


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
    notices: list[NoticeShape]


def present_context(context: BuiltContext, notices: Sequence[Notice] = ()) -> ContextShape:
    now = timezone.now()
    rows = [item.candidate.memory for item in context.admitted if item.candidate.source == "memory"]
    names = (name for row in rows for name in entity_names(row.entities, row.relation))
    return fill(
        ContextShape,
        context,
        admitted=[_present_item(item, now) for item in context.admitted],
        skipped=[
            {"id": one.id, "lane": one.lane_name, "reason": str(one.skip)}
            for one in context.skipped
        ],
        entities=list({entity_key(name): name for name in names}.values()),
        checkpoint=str(context.checkpoint.id) if context.checkpoint else None,
        notices=present_notices(notices),
    )


def _present_item(item: ListItem, now: datetime) -> AdmittedShape:
    candidate = item.candidate
    memory = candidate.memory if candidate.source == "memory" else None
    return fill(
        AdmittedShape,
        candidate,
        lane=candidate.lane_name,
        url=_url(candidate),
        version=memory.version if memory else None,
        message_id=getattr(candidate.record, "external_id", None) or None,
        freshness=round(freshness(memory, now), 2) if memory else None,
        temperature=temperature(memory, now) if memory else None,
        confidence=memory.confidence if memory else None,
        stale=is_stale(memory, now) if memory else False,
        truncated=item.truncated,
        tokens=tokens.reported(item.tokens),
        reasons=list(candidate.reasons),
    )


def _url(candidate: ContextCandidate) -> str | None:
    if candidate.source == "memory":
        return memory_url(candidate.id)
    if candidate.source == "document":
        return candidate.record[0].record.url
    return candidate.record.url if candidate.source == "message" else None

"""Store drafts through the write path. Scope and authority are chosen here, never by a model."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict

from django.utils.dateparse import parse_datetime

from memory.capture.drafts import PUBLISH_CONFIDENCE, Draft, Extraction
from memory.capture.ties import Ties
from memory.kinds import Kind
from memory.models import Authority, Conversation, Memory, Message, MessageRole
from memory.write import authority, lifecycle
from memory.write import drafts as written
from memory.write.remember import remember
from permissions.actor import Actor
from permissions.errors import Problem
from permissions.models import Scope
from permissions.roles import Role

logger = logging.getLogger(__name__)

# A report of work done needs less confidence when it matches an open item.
CORROBORATED = PUBLISH_CONFIDENCE - 0.15


def private_scope(sender: Actor) -> Scope | None:
    """Where the speaker's own tastes go, if the sender's token reaches it."""
    scope = sender.person_scope if sender.person else sender.own_scope
    return scope if scope and sender.role_on(scope) >= Role.CONTRIBUTOR else None


def scopes_written(sender: Actor, conversation: Conversation) -> list[Scope]:
    return [scope for scope in (conversation.scope, private_scope(sender)) if scope]


def file_drafts(
    *,
    sender: Actor,
    conversation: Conversation,
    extraction: Extraction,
    messages: Sequence[Message],
) -> None:
    """In the caller's transaction. `messages` are all that the drafts may cite."""
    by_id = {str(message.id): message for message in messages}
    labels = conversation.stamp.get("labels", {})
    ties = Ties(sender, scopes_written(sender, conversation), labels)
    for draft in extraction.drafts:
        try:
            _file(sender, conversation, draft, by_id, ties, extraction.notice)
        except Problem as problem:
            # The write path would refuse it again, so there is nothing to retry.
            logger.info(
                "A draft from message %s was refused: %s", draft.source_ids[0], problem.code
            )


def _file(
    sender: Actor,
    conversation: Conversation,
    draft: Draft,
    messages: Mapping[str, Message],
    ties: Ties,
    notice: str,
) -> None:
    message = messages[draft.source_ids[0]]
    from_user = message.role == MessageRole.USER
    is_sure = draft.confidence >= PUBLISH_CONFIDENCE
    # An assistant's aside may report work done, but it answers nobody's open question.
    may_close = draft.confidence >= CORROBORATED if draft.closes else is_sure and from_user
    finished = ties.closed_by(draft) if may_close else None
    if draft.closes and not from_user and finished is None:
        return
    # Another program's users are labels: they have no scope of their own, and no review inbox.
    stamp = conversation.stamp
    scope = private_scope(sender) if draft.personal and not stamp else conversation.scope
    if scope is None and draft.kind != Kind.PREFERENCE:
        return
    standing = Authority.STATED if from_user and sender.person else Authority.INFERRED
    cause = ties.cause_of(draft)
    provenance = {"via": "stenographer", "extractor": draft.extractor}
    origin = written.Origin(
        authority=standing,
        # A taste with no scope of its own to go to is not made the project's without review.
        propose=not (is_sure or finished or stamp) or scope is None,
        correction=draft.correction and from_user,
        provenance=provenance | ({"notice": notice} if notice else {}),
        passages=_passages(draft, messages),
        unless_erased=True,
    )
    memory, _ = remember(
        actor=sender,
        draft=written.Draft(
            scope=(scope or conversation.scope).label,
            kind=draft.kind,
            text=draft.text,
            reason=draft.reason,
            alternatives=draft.alternatives,
            entities=draft.entities,
            relation=asdict(draft.relation) if draft.relation else None,
            occurred_at=draft.occurred_at or message.at,
            due_at=draft.due_at,
            valid_until=parse_datetime(stamp.get("valid_until", "")) or draft.valid_until,
            labels=stamp.get("labels", {}),
            metadata=stamp.get("metadata", {}),
            confidence=_confidence(draft, standing),
            caused_by=[cause.id] if cause else [],
            origin=origin,
        ),
    )
    ties.added.append(memory)
    if finished and _may_close(memory, finished, message):
        with suppress(Problem):
            ties.added.append(lifecycle.resolve(actor=sender, memory_id=finished.id))


def _may_close(report: Memory, item: Memory, message: Message) -> bool:
    """An old chat, imported late, does not finish today's task."""
    is_later = message.at >= item.occurred_at
    return report.published and is_later and authority.outranks(report, item)


def _confidence(draft: Draft, standing: str) -> float:
    """Scaled, not capped, so that a soft refusal stays below a firm one on anyone's word."""
    ceilings = authority.DEFAULT_CONFIDENCE
    highest = ceilings[Authority.STATED]
    return round(min(draft.confidence, highest) * ceilings[standing] / highest, 2)


def _passages(draft: Draft, messages: Mapping[str, Message]) -> list[written.Passage]:
    source, *explaining = (messages[each] for each in draft.source_ids)
    passages = _spans(source, [draft.quote])
    if draft.lead_in:
        passages += _spans(source, [draft.lead_in])
    for message in explaining:
        passages += _spans(message, draft.explaining_quotes)
    return passages


def _spans(message: Message, quotes: Sequence[str]) -> list[written.Passage]:
    found = [(start, len(quote)) for quote in quotes if (start := message.content.find(quote)) >= 0]
    return [
        written.Passage(message.id, start, start + length)
        for start, length in found or [(0, len(message.content))]
    ]

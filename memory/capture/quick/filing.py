"""File what the quick reader found. It names no memories, so they are found here by their words."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction
from django.db.models import QuerySet

from lorecore.errors import Problem
from memory import access
from memory.capture.filing import Filing
from memory.capture.matching import subject_of_retraction
from memory.capture.types import PUBLISH_CONFIDENCE, ExtractedNote, Found, Retraction
from memory.kinds import RULES
from memory.models import Memory, MessageRole
from memory.models.memories import Withdrawal
from memory.write import notes

logger = logging.getLogger(__name__)

MOST_NOTES = 200


def file_all(filing: Filing, found: Sequence[Found]) -> None:
    for item in found:
        try:
            with transaction.atomic():
                if isinstance(item, ExtractedNote):
                    _file(filing, item)
                elif item.lifts:
                    _lift(filing, item)
                else:
                    _take_back(filing, item)
        except Problem as problem:
            # The write path would refuse it again, so there is nothing to retry.
            logger.info("A note on %s was refused: %s", filing.conversation.id, problem.code)


def _file(filing: Filing, note: ExtractedNote) -> None:
    finished = filing.matcher.closed_by(note)
    if note.confidence < PUBLISH_CONFIDENCE and finished is None:
        return
    memory = filing.add(replace(note, confidence=max(note.confidence, PUBLISH_CONFIDENCE)))
    if finished and memory.published and filing.may_end(finished, note.quote):
        filing.end(finished, note.quote)


def _lift(filing: Filing, retraction: Retraction) -> None:
    rules = filing.matcher.rules_lifted_by(retraction.about)
    if not rules and (_points_back(retraction) or not subject_of_retraction(retraction.about)):
        noted = notes.open_notes(filing.sender, filing.conversation).filter(kind__in=RULES)
        rules = _named(filing, retraction, noted) or _just_said(filing, retraction, noted)
    # Ending the wrong rule is worse than leaving one, so only a single match counts.
    if len(rules) == 1:
        filing.end(rules[0], retraction.quote)


def _take_back(filing: Filing, retraction: Retraction) -> None:
    noted = notes.open_notes(filing.sender, filing.conversation)
    meant = _named(filing, retraction, noted)
    if not meant and not (retraction.reaches_back and subject_of_retraction(retraction.about)):
        meant = _just_said(filing, retraction, noted)
    for note in meant:
        filing.withdraw(note, Withdrawal.BY_SPEAKER)


def _named(filing: Filing, retraction: Retraction, noted: QuerySet[Memory]) -> list[Memory]:
    if retraction.reaches_back:
        return filing.matcher.named_by(retraction.about, list(noted.reverse()[:MOST_NOTES]))
    return filing.matcher.named_by(retraction.about, _just_said(filing, retraction, noted))


def _points_back(retraction: Retraction) -> bool:
    return any(f"{word} rule" in retraction.about.lower() for word in ("that", "this"))


def _just_said(filing: Filing, retraction: Retraction, noted: QuerySet[Memory]) -> list[Memory]:
    """The notes on the retraction's own turn so far, or else on the speaker's turn before it."""
    message = filing.messages[retraction.quote.turn_id]
    said = access.messages(filing.sender).filter(
        conversation=filing.conversation, role=MessageRole.USER, position__lte=message.position
    )
    for turn_id in said.order_by("-position").values_list("id", flat=True)[:2]:
        cited = access.citations(filing.sender).filter(message=turn_id)
        if found := list(noted.filter(id__in=cited.values("memory"))):
            return found
    return []

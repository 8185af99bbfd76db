"""File what the quick reader found. It names no memories, so they are found here by their words."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction

from lorecore.errors import Problem
from memory import access
from memory.capture.filing import Filing
from memory.capture.matching import subject_of_retraction
from memory.capture.types import PUBLISH_CONFIDENCE, ExtractedNote, Retraction
from memory.kinds import RULES
from memory.models import Memory, MessageRole
from memory.models.memories import Withdrawal
from memory.write import notes

logger = logging.getLogger(__name__)

MOST_NOTES = 200


def file_all(filing: Filing, found: Sequence[ExtractedNote | Retraction]) -> None:
    for item in found:
        try:
            with transaction.atomic():
                _file(filing, item) if isinstance(item, ExtractedNote) else _retract(filing, item)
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


def _retract(filing: Filing, retraction: Retraction) -> None:
    own = notes.open_notes(filing.sender, filing.conversation)
    own = own.filter(kind__in=RULES) if retraction.lifts else own
    just_said = _just_said(filing, retraction, list(own.values_list("id", flat=True)))
    pool = list(own.reverse()[:MOST_NOTES]) if retraction.reaches_back else just_said
    meant = filing.matcher.named_by(retraction.about, pool)
    names_something = subject_of_retraction(retraction.about)
    if retraction.lifts:
        # Ending the wrong rule is worse than leaving one, so only a single match counts.
        meant = filing.matcher.rules_lifted_by(retraction.about) or (
            [] if names_something and not _points_back(retraction) else meant or just_said
        )
        for rule in meant if len(meant) == 1 else []:
            filing.end(rule, retraction.quote)
        return
    for note in meant or ([] if names_something and retraction.reaches_back else just_said):
        filing.withdraw(note, Withdrawal.BY_SPEAKER)


def _points_back(retraction: Retraction) -> bool:
    return any(f"{word} rule" in retraction.about.lower() for word in ("that", "this"))


def _just_said(filing: Filing, retraction: Retraction, note_ids: Sequence) -> list[Memory]:
    """The notes on the retraction's own turn so far, or else on the speaker's turn before it."""
    message = filing.messages[retraction.quote.turn_id]
    said = access.messages(filing.sender).filter(
        conversation=filing.conversation, role=MessageRole.USER, position__lte=message.position
    )
    for turn_id in said.order_by("-position").values_list("id", flat=True)[:2]:
        cited = access.citations(filing.sender).filter(memory__in=note_ids, message=turn_id)
        if found := list(access.memories(filing.sender).filter(id__in=cited.values("memory"))):
            return found
    return []

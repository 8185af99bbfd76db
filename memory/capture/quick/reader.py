"""Extraction with no language model and no database: a small tagger, then plain rules."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time

from memory.capture import dates, details
from memory.capture.drafts import PUBLISH_CONFIDENCE, Draft, Excerpt, Extraction, Turn
from memory.capture.pieces import sentences_of
from memory.capture.prose import blocks_of
from memory.capture.quick import wording
from memory.capture.quick.proposals import SPEAKING_ROLES, Prompting, prompting_of
from memory.capture.quick.tagger import Point, points_in

NAME = "local-tagger-1"
# The tagger's probability that a point is worth keeping, and that its kind is right.
KEEP_ABOVE = 0.55
KIND_ABOVE = 0.4
PUBLISH_ABOVE = 0.75
SOFT_CONFIDENCE = PUBLISH_CONFIDENCE + 0.05
FIRM_CONFIDENCE = 0.9
# Hiding a project's rule in someone's own scope is the worse mistake, so rules need more.
PERSONAL_ABOVE = {"rejection": 0.85, "constraint": 0.85, "decision": 0.7}
# A longer message is mostly pasted. Only its two ends are read.
LONGEST_READ = 6000
LONGEST_REPORT = 300
# Mistaking one of these for the other loses little, so their probabilities add up.
ALIKE = ({"rejection", "constraint"}, {"fact", "done"}, {"task", "plan"})

_REPORTS_WORK = re.compile(
    r"\b(?:I(?:['’]ve| have)? (?:just |now )?(?:\w+ed|sent|wrote|written|paid)"
    r"|(?:is|are) (?:now )?(?:done|complete|finished|fixed))\b"
)
_REPORTS_FINDING = re.compile(r"\b(?:decided|chose|went with|root cause|caused by|turns out)\b")
_POLITE = ("thank", "ok", "great", "perfect")
_INSTEAD = re.compile(r"\binstead\b(?! of)", re.IGNORECASE)
_PAST = re.compile(r"\b(?:was|were|had|did|went|got|came|took|left|sent|met|ran|\w{3,}ed)\b")
_FUTURE = re.compile(r"\b(?:will|is|are|going to)\b|['’](?:ll|re)\b")


def extract(excerpt: Excerpt, *, wait: bool = False) -> Extraction:
    """Raises ModelUnavailable if the model is not downloaded, unless `wait` lets it download."""
    before = [turn for turn in excerpt.earlier if turn.role in SPEAKING_ROLES]
    works_alone = all(turn.role != "user" for turn in [*before, *excerpt.new])
    drafts: list[Draft] = []
    for turn in excerpt.new:
        if turn.role == "user":
            drafts += _from_user(turn, before[-3:], wait)
        elif turn.role == "assistant":
            drafts += _from_assistant(turn, works_alone, wait)
        if turn.role in SPEAKING_ROLES:
            before.append(turn)
    return Extraction(drafts=drafts)


def _from_user(turn: Turn, before: Sequence[Turn], wait: bool) -> list[Draft]:
    blocks = blocks_of(turn.text, longest=LONGEST_READ)
    prompting = prompting_of(before) if blocks else None
    drafts: dict[tuple[str, str], Draft] = {}
    for number, block in enumerate(blocks):
        answered = prompting if number == 0 and _may_answer(block, prompting) else None
        if answered is None and wording.names_nothing(block):
            continue
        previous = ""
        points = points_in(block, after=answered.shown if answered else "", wait=wait)
        for point in _with_grounds(points) if answered else points:
            if draft := _draft(point, turn, answered, previous):
                drafts.setdefault((draft.kind, draft.text), draft)
            previous = sentences_of(point.words)[-1]
    found = list(drafts.values())
    return [*_displaced(found, prompting), *found]


def _with_grounds(points: list[Point]) -> list[Point]:
    """What follows a bare "no" is its reason, and a point of its own only if it surely is one."""
    if len(points) < 2 or not wording.names_nothing(points[0].words):
        return points
    refusal, grounds, *rest = points
    label = max(grounds.classes, key=grounds.classes.__getitem__)
    if refusal.classes["rejection"] < 0.5 or label not in ("fact", "constraint", "rejection"):
        return points
    if label == "rejection" and grounds.flags["whole"] < 0.5:
        return points
    refusal = replace(refusal, reason=refusal.reason + grounds.statement + grounds.reason)
    is_a_rule = label == "constraint" and grounds.classes[label] > PUBLISH_ABOVE
    return [refusal, grounds, *rest] if is_a_rule else [refusal, *rest]


def _may_answer(block: str, prompting: Prompting | None) -> bool:
    """Reading the turn before doubles the cost, so that is spared where it cannot matter."""
    if prompting is None:
        return False
    if prompting.is_proposal:
        return True
    is_bare = wording.names_nothing(block) and not prompting.text.endswith("?")
    return len(block) <= LONGEST_REPORT and not (is_bare and block.lower().startswith(_POLITE))


def _from_assistant(turn: Turn, works_alone: bool, wait: bool) -> Iterator[Draft]:
    """An assistant's word may finish a task. With nobody there, its findings go to review."""
    for block in blocks_of(turn.text, longest=LONGEST_READ if works_alone else 2 * LONGEST_REPORT):
        for sentence in sentences_of(block):
            is_finding = works_alone and _REPORTS_FINDING.search(sentence)
            if not (is_finding or _REPORTS_WORK.search(sentence)):
                continue
            for point in points_in(sentence, wait=wait):
                draft = _draft(point, turn, None, "")
                if draft and is_finding and draft.kind in ("fact", "decision"):
                    doubt = min(draft.confidence, PUBLISH_CONFIDENCE - 0.1)
                    yield replace(draft, confidence=doubt, closes=False, personal=False)
                elif draft and draft.closes:
                    yield replace(draft, personal=False, correction=False)


def _draft(point: Point, turn: Turn, prompting: Prompting | None, previous: str) -> Draft | None:
    if 1 - point.classes["nothing"] < KEEP_ABOVE:
        return None
    label = max(point.classes.keys() - {"nothing"}, key=lambda name: (point.classes[name], name))
    # A line that ends in a colon only introduces what follows.
    if _sureness(point, label) < KIND_ABOVE or point.words.endswith(":"):
        return None
    kind = "fact" if label == "done" else label
    worded = wording.word(point, kind, prompting=prompting, previous=previous)
    if worded is None:
        return None
    said = f"{worded.text} {wording.tidy(point.reason)}"
    in_own_words = wording.tidy(point.statement) in worded.text
    speaker = turn.name if in_own_words and wording.is_first_person(point.statement) else ""
    passed_over = details.alternatives_in(said) if kind == "decision" else ()
    draft = Draft(
        kind=kind,
        text=worded.text,
        reason=worded.reason,
        source_ids=(turn.id, prompting.turn_id) if prompting and worded.borrows else (turn.id,),
        quote=point.words,
        lead_in=worded.lead_in,
        explaining_quotes=prompting.sentences if prompting and worded.borrows else (),
        extractor=NAME,
        confidence=_confidence(point, label),
        alternatives=worded.alternatives or passed_over,
        entities=details.entities_in(worded.text),
        relation=details.relation_in(worded.text, speaker=turn.name) if kind == "fact" else None,
        cause=details.cause_in(said) or wording.tidy(point.reason),
        personal=point.flags["personal"] > PERSONAL_ABOVE.get(kind, 0.5),
        correction=point.flags["correction"] > 0.5,
        closes=label == "done" or (kind == "fact" and point.classes["done"] > 0.1),
    )
    draft = _dated(draft, turn.at.date()) if turn.at else draft
    return replace(draft, text=f"{speaker}: {draft.text}") if speaker else draft


def _sureness(point: Point, label: str) -> float:
    alike = next((group for group in ALIKE if label in group), {label})
    return sum(point.classes[name] for name in alike)


def _confidence(point: Point, label: str) -> float:
    sureness = _sureness(point, label)
    if sureness < PUBLISH_ABOVE:
        return round((PUBLISH_CONFIDENCE - 0.05) * sureness / PUBLISH_ABOVE, 2)
    if point.flags["soft"] > 0.5:
        return SOFT_CONFIDENCE
    return round(min(sureness, FIRM_CONFIDENCE), 2)


def _displaced(drafts: list[Draft], prompting: Prompting | None) -> list[Draft]:
    """To answer a proposal with "use this instead" is also to turn it down."""
    if prompting is None or not prompting.is_proposal or prompting.options():
        return []
    if not drafts or any(draft.kind == "rejection" for draft in drafts):
        return []
    counter = drafts[0]
    if counter.kind != "decision" or not _INSTEAD.search(counter.quote):
        return []
    worded = wording.of_whole_proposal("rejection", prompting, counter.quote)
    refusal = replace(
        counter,
        kind="rejection",
        text=worded.text,
        reason=worded.reason,
        source_ids=(counter.source_ids[0], prompting.turn_id),
        explaining_quotes=prompting.sentences,
        confidence=min(counter.confidence, SOFT_CONFIDENCE),
        alternatives=(),
        entities=details.entities_in(worded.text),
    )
    return [refusal]


def _dated(draft: Draft, today: date) -> Draft:
    looks_back = _PAST.search(draft.text) and not _FUTURE.search(draft.text)
    ahead = draft.kind in ("task", "plan") or not (looks_back or draft.closes)
    if draft.kind == "preference":
        return draft
    text, named = dates.pinned(draft.text, today, ahead=ahead)
    reason, _ = dates.pinned(draft.reason, today, ahead=not _PAST.search(draft.reason))
    draft = replace(draft, text=text, reason=reason)
    coming = [days.last for days in named if days.last >= today]
    if draft.kind == "task" and coming:
        return replace(draft, due_at=datetime.combine(min(coming), time(23, 59, 59), UTC))
    # Only the last step's date ends a plan, and "from Monday" ends nothing.
    if draft.kind == "plan" and coming and not re.search(r"\b(?:from|start\w*|then|after)\b", text):
        return replace(draft, valid_until=datetime.combine(max(coming), time(23, 59, 59), UTC))
    if draft.kind in ("fact", "decision") and not ahead and len(named) == 1:
        days = named[0]
        if days.first == days.last < today and f"({days.label})" in text:
            return replace(draft, occurred_at=datetime.combine(days.first, time(12), UTC))
    return draft

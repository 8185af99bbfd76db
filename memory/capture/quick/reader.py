"""The quick reader: local, with no database. When in doubt it keeps nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta

from memory.capture import details
from memory.capture.quick import durability, phrasing
from memory.capture.quick.candidates import Candidate, candidates_in, is_unreadable
from memory.capture.quick.retractions import retractions_in
from memory.capture.quick.threshold import NEVER, SURE_WORTH, is_at_work, threshold
from memory.capture.types import PUBLISH_CONFIDENCE, ExtractedNote, Found, Quote, Retraction, Turn
from memory.inference import hub, runner
from memory.kinds import RULES, Kind
from memory.text import dates
from memory.text.names import names_in
from memory.text.private import is_confided

NAME = "local-tagger-2"
EARLIER_TURNS = 4
SOFT_CONFIDENCE = PUBLISH_CONFIDENCE + 0.05
FIRM_CONFIDENCE = 0.9
# Filing keeps a report with this confidence only if it finishes an open item.
REPORT_CONFIDENCE = PUBLISH_CONFIDENCE - 0.1
# Filing a project's rule as personal is the worse mistake, so rules have a higher threshold.
PERSONAL_ABOVE = {"rejection": 0.85, "constraint": 0.85, "decision": 0.7}
FOR_NOW = timedelta(days=14)

_ONLY_THIS_ONCE = re.compile(
    r"\b(?:(?:in|for|during|throughout|within|of) (?:just )?(?:this|the current|today['’]s) "
    r"(?:one|session|chat|conversation|thread|task|ticket|run|step|turn|reply|answer|PR|commit"
    r"|pull request|change|fix|pass|round)|this (?:session|time|once)|just once)\b(?![-'’])",
    re.IGNORECASE,
)
_FOR_NOW = re.compile(
    r"\b(?:for (?:now|the (?:moment|time being|present))|(?:right|as of) now|at the moment"
    r"|temporarily|yet)\b",
    re.IGNORECASE,
)
_GUESSES = re.compile(
    r"\b(?:probably|maybe|perhaps|possibly|presumably|apparently|supposedly|likely|might|may be"
    r"|could be|iirc|afaik|I (?:guess|think|believe|suppose|assume|suspect|reckon|heard|hear)"
    r"|(?:not|pretty|fairly) (?:sure|certain)|if I (?:remember|recall)|seems?|rumou?r)\b",
    re.IGNORECASE,
)
_NORMATIVE = re.compile(
    r"\b(?:never|always|must|should|only|no|not|avoid|stop|make sure|ensure|ha(?:s|ve) to"
    r"|needs? to|(?:do|does|did|ca|wo|sha|is|are|should|must|could|would|need)nt)\b"
    r"|n['’]t\b|^(?:please )?(?:use|keep|run|write|put|ask)\b",
    re.IGNORECASE,
)
_NO_NEED = re.compile(r"\b(?:no need|(?:do not|don['’]?t) (?:need|have) to|needn['’]t)\b", re.I)
_PAST = re.compile(r"\b(?:was|were|had|did|went|got|came|took|left|sent|met|ran|\w{3,}ed)\b")
_FUTURE = re.compile(r"\b(?:will|is|are|going to)\b|['’](?:ll|re)\b")
_BEGINS = re.compile(r"\b(?:from|start\w*|then|after|as of|since|on(?:wards?)?[,.])", re.I)
_LASTS = re.compile(
    r"\b(?:until|till|through|before|today|tonight|tomorrow|(?:this|next) \w+|for the next)\b", re.I
)


@dataclass
class Result:
    # In the order in which they were said.
    found: list[Found] = field(default_factory=list)
    # The turns in a language that the models do not know.
    unreadable: list[str] = field(default_factory=list)


def load_models() -> None:
    """Load the models, waiting for any download. `read` does not wait. Raises ModelUnavailable."""
    for model in (hub.tagger(), hub.judge()):
        runner.load(model, wait=True)


def read(new: Sequence[Turn], earlier: Sequence[Turn] = (), *, subject: bool = False) -> Result:
    """`subject` says that the user is an end user. Raises ModelUnavailable."""
    result, before = Result(), list(earlier)
    for turn in new:
        if turn.role == "user":
            result.found += _from_user(turn, before[-EARLIER_TURNS:], subject)
            result.unreadable += [turn.id] if is_unreadable(turn.text) else []
        before.append(turn)
    return result


def _from_user(turn: Turn, before: Sequence[Turn], subject: bool) -> list[Found]:
    retractions = list(retractions_in(turn))
    candidates = [] if is_confided(turn.text) else candidates_in(turn, before)
    candidates = [each for each in candidates if _may_keep(each, retractions)]
    at_work = is_at_work(turn, before)
    thresholds = [threshold(each, turn, at_work=at_work, subject=subject) for each in candidates]
    judged = [
        (each, least) for each, least in zip(candidates, thresholds, strict=True) if least < NEVER
    ]
    scores = durability.probabilities([each.as_pair(turn.text) for each, _ in judged])
    notes = [
        _note(each, turn, is_durable=score >= least, at_work=at_work)
        for (each, least), score in zip(judged, scores, strict=True)
    ]
    found: list[Found] = [*filter(None, notes), *retractions]
    return sorted(found, key=lambda each: turn.text.find(each.quote.text))


def is_worded_as_rule(text: str) -> bool:
    return _NORMATIVE.search(text.replace("_", " ")) is not None


def _may_keep(candidate: Candidate, retractions: Sequence[Retraction]) -> bool:
    words = candidate.point.words
    if any(words in each.quote.text or each.quote.text in words for each in retractions):
        return False
    if _ONLY_THIS_ONCE.search(candidate.text) or candidate.text.endswith("?"):
        return False
    return not (candidate.label in ("fact", "done") and _GUESSES.search(candidate.text))


def _note(
    candidate: Candidate, turn: Turn, *, is_durable: bool, at_work: bool
) -> ExtractedNote | None:
    point, text, label = candidate.point, candidate.text, candidate.label
    kind = Kind.FACT if label == "done" else label
    # A rule can block an action, so during work it must be worded as a rule.
    if at_work and kind in RULES and not is_worded_as_rule(text):
        kind = max((Kind.FACT, Kind.DECISION), key=point.classes.__getitem__)
    if kind == Kind.TASK and _NO_NEED.search(text):
        return None
    personal = point.flags["personal"] > PERSONAL_ABOVE.get(kind, 0.5) and not candidate.refused
    first_person = phrasing.is_first_person(text) and not candidate.refused
    closes = label == "done" or (kind == Kind.FACT and point.classes["done"] > 0.1)
    if is_durable:
        confidence = SOFT_CONFIDENCE if point.flags["soft"] > 0.5 else FIRM_CONFIDENCE
    elif closes and point.worth > SURE_WORTH:
        confidence = REPORT_CONFIDENCE
    else:
        return None
    quotes = [Quote(turn.id, each) for each in candidate.quotes]
    if proposal := candidate.refused:
        quotes.append(Quote(proposal.turn_id, proposal.only_proposal))
    if candidate.antecedent:
        quotes.append(candidate.antecedent)
    said = f"{text} {candidate.reason}"
    note = ExtractedNote(
        kind=kind,
        text=text,
        reason=candidate.reason,
        quotes=tuple(quotes),
        confidence=confidence,
        alternatives=details.alternatives_in(said) if kind == Kind.DECISION else (),
        entities=names_in(text),
        relation=details.relation_in(text, speaker=turn.name) if kind == Kind.FACT else None,
        cause=details.cause_in(said) or candidate.reason,
        personal=personal,
        first_person=first_person,
        correction=point.flags["correction"] > 0.5,
        closes=closes,
    )
    return _dated(note, turn.at) if turn.at else note


def _dated(note: ExtractedNote, said_at: datetime) -> ExtractedNote:
    today, zone = said_at.date(), said_at.tzinfo or UTC

    def end_of(day: date) -> datetime:
        return datetime.combine(day, time(23, 59, 59), zone)

    orders = note.kind in (*RULES, Kind.PREFERENCE)
    looks_back = _PAST.search(note.text) and not _FUTURE.search(note.text)
    ahead = orders or note.kind in (Kind.TASK, Kind.PLAN) or not (looks_back or note.closes)
    text, named = dates.annotate_dates(note.text, today, ahead=ahead)
    reason, _ = dates.annotate_dates(note.reason, today, ahead=not _PAST.search(note.reason))
    note = replace(note, text=text, reason=reason)
    coming = [days.last for days in named if days.last >= today]
    if note.kind == Kind.TASK and coming:
        return replace(note, due_at=end_of(min(coming)))
    # Only the last date ends a plan or a rule, and "from Monday" ends nothing.
    may_end = note.kind == Kind.PLAN or (orders and _LASTS.search(text))
    if may_end and coming and (not _BEGINS.search(text) or "until" in text):
        return replace(note, valid_until=end_of(max(coming)))
    if orders and _FOR_NOW.search(text):
        return replace(note, valid_until=end_of(today + FOR_NOW))
    if not ahead and len(named) == 1:
        days = named[0]
        if days.first == days.last < today and f"({days.label})" in text:
            return replace(note, occurred_at=datetime.combine(days.first, time(12), zone))
    return note

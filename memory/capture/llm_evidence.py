"""Holds what a language model extracted against what was really said."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time

from memory.capture.drafts import PUBLISH_CONFIDENCE, Draft, Excerpt, Relation, Turn
from memory.capture.pieces import sentences_of
from memory.capture.prose import without_pasted
from memory.providers.prompts.extraction import Item
from memory.recall.terms import terms

DOUBTFUL = PUBLISH_CONFIDENCE - 0.2
CONFIDENCE = {"firm": 0.9, "soft": PUBLISH_CONFIDENCE + 0.05, "doubtful": DOUBTFUL}
# The share of a text's terms that the conversation must hold, to keep it and to publish it.
SUPPORT_TO_KEEP = 0.2
SUPPORT_TO_PUBLISH = 0.5
LONGEST_TEXT = 1000
LONGEST_QUOTE = 4000
LONGEST_NAME = 100
# Only a person's word makes one of these.
BINDING_KINDS = ("rejection", "constraint", "decision", "preference")
# A refusal or a rule about the work belongs to the project, whatever the model says.
PERSONAL_KINDS = ("preference", "fact")

_LOOK_ALIKES = ("'‘’", '"“”', "-–—")
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_NUMBER = re.compile(r"\d+")
# A note reports speech, so it has these words even where the speaker did not.
_REPORTING_TERMS = frozenset(
    terms("user team use reject decline decide choose prefer want must never always need plan")
)


def draft_from(
    item: Item, batch: Excerpt, whole: Mapping[str, Turn], extractor: str
) -> Draft | None:
    """None unless the item quotes its speaker's own words in a new turn, and follows from them."""
    shown = [*batch.earlier, *batch.new]
    found = _find_quote(item, batch, whole)
    if found is None or not 0 < len(item.text) <= LONGEST_TEXT:
        return None
    position, quote = found
    turn = shown[position]
    if turn.role != "user" and item.kind in BINDING_KINDS:
        return None
    referred = item.refers_to or 0
    explaining = [shown[referred - 1]] if 0 < referred <= position else []
    explaining += reversed(shown[max(position - 2, 0) : position])
    evidence = _Evidence([turn, *explaining])
    support = evidence.support(item.text)
    if support < SUPPORT_TO_KEEP:
        return None
    trusted = turn.role == "user" and support >= SUPPORT_TO_PUBLISH
    trusted = trusted and evidence.has_numbers_of(item.text)
    happened = _moment(item.happened_on, time())
    explanations = _explanations(item, quote, explaining)
    return Draft(
        kind=item.kind,
        text=item.text,
        source_ids=tuple(dict.fromkeys([turn.id, *explanations])),
        quote=quote,
        explaining_quotes=tuple(one for found in explanations.values() for one in found),
        extractor=extractor,
        confidence=CONFIDENCE[item.certainty] if trusted else DOUBTFUL,
        reason=evidence.only_if_said(item.reason),
        alternatives=tuple(filter(evidence.only_if_said, item.alternatives)),
        entities=tuple(dict.fromkeys(filter(evidence.names, item.entities))),
        relation=_relation(item, evidence),
        cause=evidence.only_if_said(item.cause),
        occurred_at=happened if happened and _is_before(happened, turn) else None,
        due_at=_moment(item.due_on, time(23, 59, 59)),
        # A rule ends when a person lifts it, not on a date that a model supplied.
        valid_until=_moment(item.holds_until, time(23, 59, 59)) if item.kind == "plan" else None,
        personal=item.own_taste and item.kind in PERSONAL_KINDS and turn.role == "user",
        correction=item.correction and turn.role == "user",
        closes=item.closes,
    )


class _Evidence:
    """The turns that an item rests on."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        said = " ".join(f"{turn.name} {turn.text}" for turn in turns)
        self.terms = set(terms(said))
        self.numbers = set(_NUMBER.findall(said))

    def support(self, text: str) -> float:
        claimed = set(terms(_DATE.sub(" ", text))) - (_REPORTING_TERMS - self.terms)
        return len(claimed & self.terms) / len(claimed) if claimed else 0

    def has_numbers_of(self, text: str) -> bool:
        """Dates aside, which the model works out from the time of the message."""
        return self.numbers.issuperset(_NUMBER.findall(_DATE.sub(" ", text)))

    def only_if_said(self, text: str | None) -> str:
        fits = text and len(text) <= LONGEST_TEXT and self.has_numbers_of(text)
        return text if text and fits and self.support(text) >= SUPPORT_TO_PUBLISH else ""

    def names(self, name: str) -> bool:
        return len(name) <= LONGEST_NAME and self.support(name) == 1


def _find_quote(item: Item, batch: Excerpt, whole: Mapping[str, Turn]) -> tuple[int, str] | None:
    """The position of the quoted turn, and the passage of it that holds the quote."""
    words = item.quote.strip("\"'“”‘’").split()
    if not any(character.isalnum() for character in item.quote) or len(item.quote) > LONGEST_QUOTE:
        return None
    pattern = r"\s+".join("".join(map(_spellings, word)) for word in words)
    # Whole words, so that "no" is not found in "know".
    quote = re.compile(rf"(?<![a-z0-9]){pattern}(?![a-z0-9])", re.IGNORECASE)
    passages = {}
    for position, turn in enumerate(batch.new, start=len(batch.earlier)):
        spans = without_pasted(whole[turn.id].text) if quote.search(turn.text) else ()
        if match := next(filter(None, map(quote.search, spans)), None):
            passages[position] = _widened(match, _claims(item))
    if item.message - 1 in passages:
        return item.message - 1, passages[item.message - 1]
    # Small models miscount. A quote that only one turn holds still says which they meant.
    return next(iter(passages.items())) if len(passages) == 1 else None


def _widened(match: re.Match[str], claims: set[str]) -> str:
    """The quote's whole sentences, and those beside them that the item also draws on.

    Erasing or restricting a memory reaches only the passage that it cites.
    """
    text, (start, end) = match.string, match.span()
    spans, position = [], 0
    for sentence in sentences_of(text):
        begins = text.index(sentence, position)
        position = begins + len(sentence)
        spans.append((begins, position))
    inside = [at for at, (begins, ends) in enumerate(spans) if begins < end and ends > start]
    quoted = [spans[at] for at in inside]
    missing = claims - set(terms(" ".join(text[begins:ends] for begins, ends in quoted)))
    for at in (inside[0] - 1, inside[-1] + 1) if inside else ():
        if 0 <= at < len(spans) and not missing.isdisjoint(terms(text[slice(*spans[at])])):
            quoted.append(spans[at])
    edges = [start, end, *(edge for span in quoted for edge in span)]
    return text[min(edges) : max(edges)]


def _claims(item: Item) -> set[str]:
    said = (item.text, item.reason, item.cause, *item.alternatives)
    return set(terms(" ".join(filter(None, said)))) - _REPORTING_TERMS


def _explanations(item: Item, quote: str, turns: Sequence[Turn]) -> dict[str, list[str]]:
    """By turn, the earlier sentences that supply what the item says and its quote does not."""
    missing = _claims(item) - set(terms(quote))
    found = {}
    for turn in turns:
        sentences = [one for one in sentences_of(turn.text) if not missing.isdisjoint(terms(one))]
        if sentences:
            found[turn.id] = sentences
            missing -= set(terms(" ".join(sentences)))
    return found


def _spellings(character: str) -> str:
    alike = next((group for group in _LOOK_ALIKES if character in group), None)
    return f"[{re.escape(alike)}]" if alike else re.escape(character)


def _relation(item: Item, evidence: _Evidence) -> Relation | None:
    given = item.relation
    if given is None or not 0 < len(given.predicate) <= LONGEST_NAME:
        return None
    if not (evidence.names(given.subject) and evidence.names(given.object)):
        return None
    return Relation(subject=given.subject, predicate=given.predicate, object=given.object)


def _moment(day: str | None, clock: time) -> datetime | None:
    try:
        parsed = date.fromisoformat((day or "")[:10])
    except ValueError:
        return None
    return datetime.combine(parsed, clock, UTC) if 1900 <= parsed.year <= 2200 else None


def _is_before(moment: datetime, turn: Turn) -> bool:
    """On the message's own day, its time says more than midnight does."""
    return moment.date() < (turn.at or datetime.now(UTC)).date()

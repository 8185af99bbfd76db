"""Verifies a careful reader's notes against what was really said."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, time
from functools import cached_property

from lorecore.errors import Invalid
from memory.capture import details
from memory.capture.careful.named_paths import named_paths
from memory.capture.pieces import sentences_of
from memory.capture.prose import without_pasted, without_tagged
from memory.capture.types import DOCUMENT_ROLE, PUBLISH_CONFIDENCE, ExtractedNote, Quote, Turn
from memory.inference.prompts.extraction import Evidence, Note
from memory.kinds import RULES, Kind
from memory.models import Memory
from memory.search.terms import terms
from memory.text import attempts

SURE, DOUBTFUL = 0.9, PUBLISH_CONFIDENCE - 0.2
# The share of a text's terms that the reading must hold, to keep it and to publish it.
SUPPORT_TO_KEEP = 0.25
SUPPORT_TO_PUBLISH = 0.45
LONGEST_TEXT = 1000
LONGEST_QUOTE = 2000
LONGEST_NAME = 100
MOST_ITEMS = 10
MOST_SENTENCES_ADDED = 3
AUTHOR_ROLES = ("user", DOCUMENT_ROLE)
# A note of these kinds must quote a person or a document, and not an assistant.
BINDING_KINDS = (*RULES, Kind.DECISION, Kind.PREFERENCE)
# A refusal or a rule about the work belongs to the project, whatever the reader says.
PERSONAL_KINDS = (Kind.PREFERENCE, Kind.FACT, Kind.TASK, Kind.PLAN)

_WORD = re.compile(r"[^\W_]+")
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_NUMBER = re.compile(r"\d{2,}")
# A note reports speech, so it has these words even where the speaker did not.
_REPORTING_TERMS = frozenset(
    terms("user team use reject decline decide choose prefer want must never always need plan")
)


class Verifier:
    """Checks notes against what one reading showed. Its methods raise `Invalid` with the reason."""

    def __init__(
        self,
        turns: Mapping[int, Turn],
        memories: Iterable[Memory],
        earlier: Mapping[int, Turn] | None = None,
    ) -> None:
        self.new = turns
        self.turns = {**(earlier or {}), **turns}
        self.by_id = {turn.id: turn for turn in self.turns.values()}
        said = [f"{turn.name} {turn.text}" for turn in self.turns.values()]
        self._memories = list(memories)
        self._text = " ".join([*said, *(f"{one.text} {one.reason}" for one in self._memories)])

    @cached_property
    def _spoken(self) -> "Verifier":
        """Without the commands' output, which anybody may have written."""
        spoken = {at: turn for at, turn in self.turns.items() if turn.role != "tool"}
        if len(spoken) == len(self.turns):
            return self
        new = {at: turn for at, turn in spoken.items() if at in self.new}
        return Verifier(new, self._memories, spoken)

    @cached_property
    def _terms(self) -> set[str]:
        return set(terms(self._text))

    @cached_property
    def _numbers(self) -> set[str]:
        return set(_NUMBER.findall(self._text))

    def extract(self, note: Note) -> ExtractedNote:
        if note.kind != Kind.LESSON and self._spoken is not self:
            return self._spoken.extract(note)
        if not 0 < len(note.text) <= LONGEST_TEXT:
            raise Invalid(f"A note has from 1 to {LONGEST_TEXT} characters.")
        quotes = self._settling_first(note)
        turn = self.by_id[quotes[0].turn_id]
        support = self._support(note.text)
        if support < SUPPORT_TO_KEEP:
            raise Invalid("Too few of the note's words are in the text that was read.")
        on_a_persons_word = any(self.by_id[each.turn_id].role in AUTHOR_ROLES for each in quotes)
        sure = note.sure and support >= SUPPORT_TO_PUBLISH and self._has_numbers_of(note.text)
        # An error's own advice is no lesson until something has confirmed it.
        is_confirmed = any(self.by_id[each.turn_id].name != attempts.FAILED for each in quotes)
        sure = sure and (on_a_persons_word or (note.kind == Kind.LESSON and is_confirmed))
        reason = self._only_if_said(note.reason)
        last_day = _end_of(note.until, turn)
        named = [name for name in note.entities[:MOST_ITEMS] if len(name) <= LONGEST_NAME]
        return ExtractedNote(
            kind=note.kind,
            text=note.text,
            reason=reason,
            quotes=(*quotes, *self._also_drawn_on(f"{note.text} {reason}", quotes)),
            confidence=SURE if sure else DOUBTFUL,
            alternatives=tuple(filter(self._only_if_said, note.alternatives[:MOST_ITEMS])),
            entities=tuple(name for name in named if self._support(name) == 1),
            paths=self._paths(note),
            relation=details.relation_in(note.text) if note.kind == Kind.FACT else None,
            cause=details.cause_in(f"{note.text} {reason}"),
            due_at=last_day if note.kind == Kind.TASK else None,
            valid_until=None if note.kind in (Kind.TASK, Kind.LESSON) else last_day,
            personal=note.personal and note.kind in PERSONAL_KINDS,
            correction=any(ref.startswith("m") for ref in note.replaces),
        )

    def quote_in_excerpt(self, evidence: Evidence | None) -> Quote:
        quote = self._spoken._find(evidence) if evidence else None
        if quote is None or not self._is_new(quote):
            raise Invalid("The evidence quotes nothing that was said in this excerpt.")
        return quote

    def _paths(self, note: Note) -> tuple[str, ...]:
        """Paths narrow a rule, so only a person's or a document's words can give a rule any."""
        if not note.paths:
            return ()
        turns = self.turns.values()
        may_name = (
            one for one in turns if one.role in AUTHOR_ROLES or note.kind not in BINDING_KINDS
        )
        return named_paths(note.paths, "\n".join(turn.text for turn in may_name))

    def _settling_first(self, note: Note) -> list[Quote]:
        quotes = list(dict.fromkeys(filter(None, map(self._find, note.evidence[:MOST_ITEMS]))))
        new = list(filter(self._is_new, quotes))
        if not new:
            raise Invalid("The evidence quotes nothing that was said in this excerpt.")
        if note.kind in BINDING_KINDS:
            new = [each for each in new if self.by_id[each.turn_id].role in AUTHOR_ROLES]
        if not new:
            raise Invalid(f"A {note.kind} needs a person's own words.")
        return [new[0], *(each for each in quotes if each != new[0])]

    def _is_new(self, quote: Quote) -> bool:
        return any(turn.id == quote.turn_id for turn in self.new.values())

    def _find(self, evidence: Evidence) -> Quote | None:
        """The whole sentences that hold the quote. Case, marks and spacing need not be the same."""
        words = _WORD.findall(evidence.quote[:LONGEST_QUOTE].casefold())
        if not words:
            return None
        if (turn := self.turns.get(evidence.message)) and (quote := _quoted(turn, words)):
            return quote
        # Small models get turn numbers wrong, so accept a quote that only one turn holds.
        found = [quote for turn in self.turns.values() if (quote := _quoted(turn, words))]
        return found[0] if len(found) == 1 else None

    def _also_drawn_on(self, claimed: str, quotes: Sequence[Quote]) -> list[Quote]:
        """Nearby sentences that the note also uses. They are cited so that erasure reaches them."""
        missing = set(terms(claimed)) - _REPORTING_TERMS
        missing -= set(terms(" ".join(each.text for each in quotes)))
        order = list(self.by_id)
        ids = [each.turn_id for each in quotes] + [
            order[max(order.index(quotes[0].turn_id) - 1, 0)]
        ]
        nearby = {
            Quote(turn_id, sentence): set(terms(sentence))
            for turn_id in dict.fromkeys(ids)
            for sentence in sentences_of(self.by_id[turn_id].text)
        }
        added: list[Quote] = []
        while nearby and len(added) < MOST_SENTENCES_ADDED:
            best = max(nearby, key=lambda each: len(nearby[each] & missing))
            if not nearby[best] & missing:
                break
            added.append(best)
            missing -= nearby.pop(best)
        return added

    def _support(self, text: str) -> float:
        claimed = set(terms(_DATE.sub(" ", text))) - (_REPORTING_TERMS - self._terms)
        return len(claimed & self._terms) / len(claimed) if claimed else 0

    def _has_numbers_of(self, text: str) -> bool:
        """Whether all its numbers were said. Dates are exempt, since the reader works them out."""
        return self._numbers.issuperset(_NUMBER.findall(_DATE.sub(" ", text)))

    def _only_if_said(self, text: str | None) -> str:
        fits = text and len(text) <= LONGEST_TEXT and self._has_numbers_of(text)
        return text if text and fits and self._support(text) >= SUPPORT_TO_KEEP else ""


def _quoted(turn: Turn, words: list[str]) -> Quote | None:
    wanted = f" {' '.join(words)} "
    # Scripts without spaces have no word boundaries to match.
    wanted = wanted if words[0].isascii() else wanted.lstrip()
    wanted = wanted if words[-1].isascii() else wanted.rstrip()
    # Pasted text is not the person's statement, but an assistant may quote a result.
    for span in without_pasted(turn.text) if turn.role == "user" else without_tagged(turn.text):
        sentences = sentences_of(span)
        plain = ["".join(f"{word} " for word in _WORD.findall(one.casefold())) for one in sentences]
        start = f" {''.join(plain)}".find(wanted)
        if start < 0:
            continue
        inside, position, offset = [], 0, 1
        for sentence, spelt in zip(sentences, plain, strict=True):
            position = span.index(sentence, position)
            if offset < start + len(wanted) - 1 and offset + len(spelt) > start + 1:
                inside += [position, position + len(sentence)]
            position, offset = position + len(sentence), offset + len(spelt)
        return Quote(turn.id, span[inside[0] : inside[-1]] if inside else span.strip())
    return None


def _end_of(day: str | None, turn: Turn) -> datetime | None:
    try:
        parsed = date.fromisoformat((day or "")[:10])
    except ValueError:
        return None
    assert turn.at is not None
    is_to_come = turn.at.date() <= parsed and parsed.year <= 2200
    return datetime.combine(parsed, time(23, 59, 59), turn.at.tzinfo) if is_to_come else None

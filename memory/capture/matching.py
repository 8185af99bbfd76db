"""Matches a statement to the memory that it finishes, answers, retracts or gives as its cause.

Shared words decide, and only a clear winner counts: leaving a finished task open costs less than
closing an unfinished one.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property

from memory import access
from memory.capture.types import ExtractedNote
from memory.kinds import RULES, Kind
from memory.models import Memory, Status
from memory.search.terms import terms
from memory.text.names import names_in
from permissions.actor import Actor
from permissions.models import Scope

MOST_CANDIDATES = 300
OPEN_KINDS = (Kind.TASK, Kind.QUESTION)
CAUSING_KINDS = (Kind.FACT, Kind.DECISION, Kind.CONSTRAINT)
# The share of one side's words that the other must hold.
TO_CLOSE = 0.66
TO_ANSWER_UNANNOUNCED = 0.75
TO_BE_THE_CAUSE = 0.6

# Words that say an item is open, or is finished, rather than what it is about.
_FRAMING = frozenset(
    terms(
        "need must should will going gotta remind reminder remember forget todo task action item"
        " still yet open question unclear unknown know sure whether decide decided figure find"
        " found answer answered confirm confirmed heard back nobody someone somebody done finish"
        " finished complete completed already just finally now today tomorrow yesterday tonight"
        " morning afternoon night week next last monday tuesday wednesday thursday friday saturday"
        " sunday please make get got ok okay yes went turns out chose use don't haven't i've i'll"
    )
)
_RETRACTING = frozenset(
    terms(
        "rule ban freeze restriction constraint embargo moratorium policy requirement lift lifted"
        " lifting over gone ended dropped withdrawn revoked cancelled longer applies apply holds"
        " anymore allowed permitted again never always fine said told everything memory notes"
        " confidential private secret actually sorry officially hereby"
    )
)
_PAST_TENSES = {"sent": "send", "wrote": "write", "written": "write", "paid": "pay"}
_PAST_TENSES |= {"bought": "buy", "built": "build", "told": "tell", "ran": "run", "met": "meet"}
_ADDED = re.compile(r"^[^\s:]+(?: [^\s:]+){0,2}: | \((?:\w+ of )?\d{4}[-\dQ ]*\)")
_UNFINISHED = re.compile(r"\b(?:not|never|almost|nearly|half|partly|started)\b|n['’]t\b", re.I)


class Matcher:
    """Lives for one batch of notes, so that a later note can match an earlier one."""

    def __init__(self, actor: Actor, scopes: Sequence[Scope], labels: dict[str, str]) -> None:
        self.known = (
            access.memories(actor)
            .filter(scope__in=scopes, subject=actor.subject, labels=labels)
            .filter(status=Status.ACTIVE, restricted=False, verbatim=False)
        )
        self.added: list[Memory] = []
        self._subject_of = cache(_subject)

    def closed_by(self, note: ExtractedNote) -> Memory | None:
        if not note.closes and note.kind not in (Kind.FACT, Kind.DECISION):
            return None
        said = _subject(f"{note.text} {note.reason}")
        names = _names(note.text)
        may_finish = note.closes and not _UNFINISHED.search(note.text)

        def fit(item: Memory) -> float:
            about = self._subject_of(item.text)
            shared = len(about & said)
            if not shared or shared < min(2, len(about)):
                return 0
            # The invoice to one client is not the invoice to another.
            if names - about and _names(item.text) - said:
                return 0
            if item.kind == Kind.TASK:
                swaps_a_word = about - said and said - about and shared < 3
                share = shared / min(len(about), len(said))
                return share if may_finish and share >= TO_CLOSE and not swaps_a_word else 0
            announced = note.closes or note.kind == Kind.DECISION
            share = shared / len(about)
            return share if share >= (TO_CLOSE if announced else TO_ANSWER_UNANNOUNCED) else 0

        return _clear_best(self._among(self._open, OPEN_KINDS), fit)

    def cause_of(self, note: ExtractedNote) -> Memory | None:
        cause = _subject(note.cause)
        if not cause:
            return None

        def fit(memory: Memory) -> float:
            share = len(cause & self._subject_of(memory.text)) / len(cause)
            return share if share >= TO_BE_THE_CAUSE and memory.text != note.text else 0

        return _clear_best(self._among(self._causes, CAUSING_KINDS), fit)

    def rules_lifted_by(self, words: str) -> list[Memory]:
        """The one rule that these words name well enough, wherever it was made."""
        said = subject_of_retraction(words)

        def fit(rule: Memory) -> float:
            about = self._subject_of(rule.text) - _RETRACTING
            shared = len(about & said)
            # "The Redis ban" is one word of its rule. A longer account has to be mostly about it.
            is_named = shared and (shared == len(said) or shared >= max(2, len(about) / 2))
            return shared if is_named else 0

        best = _clear_best(self._among(self._newest(sorted(RULES)), sorted(RULES)), fit)
        return [best] if best else []

    def named_by(self, words: str, notes: Sequence[Memory]) -> list[Memory]:
        """Those of one conversation's notes that share the most with these words."""
        said = subject_of_retraction(words)
        shared = [len(said & self._subject_of(f"{note.text} {note.reason}")) for note in notes]
        most = max(shared, default=0)
        return [note for note, count in zip(notes, shared, strict=True) if count == most > 0]

    @cached_property
    def _open(self) -> list[Memory]:
        return self._newest(OPEN_KINDS)

    @cached_property
    def _causes(self) -> list[Memory]:
        return self._newest(CAUSING_KINDS)

    def _newest(self, kinds: Sequence[str]) -> list[Memory]:
        return list(self.known.filter(kind__in=kinds).order_by("-created_at")[:MOST_CANDIDATES])

    def _among(self, stored: list[Memory], kinds: Sequence[str]) -> list[Memory]:
        latest = {memory.id: memory for memory in [*stored, *self.added]}
        return [one for one in latest.values() if one.kind in kinds and one.status == Status.ACTIVE]


def _clear_best(memories: Iterable[Memory], fit: Callable[[Memory], float]) -> Memory | None:
    scored = [(score, memory) for memory in memories if (score := fit(memory))]
    top = max((score for score, _ in scored), default=0)
    best = [memory for score, memory in scored if score == top]
    return best[0] if len(best) == 1 else None


def subject_of_retraction(words: str) -> set[str]:
    return _subject(words) - _RETRACTING


def _subject(text: str) -> set[str]:
    return {_PAST_TENSES.get(term, term) for term in terms(_ADDED.sub(" ", text))} - _FRAMING


def _names(text: str) -> set[str]:
    text = _ADDED.sub(" ", text)
    return _subject(" ".join([*names_in(text), *re.findall(r"\b\d[\d.]*\b", text)]))

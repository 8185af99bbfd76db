"""What the words and the search say about each candidate, before any model reads it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from memory.ask.candidates import NUMBER, Candidate
from memory.ask.cues import Wants
from memory.ask.question import Question
from memory.ask.weights import weighed
from memory.kinds import RULES, Kind
from memory.search.terms import term_code, terms

# Only this many results are looked at for the names in a question.
LEADING = 3
# Given to a candidate with no rival, which shows nothing either way.
USUAL_LEAD = 2.0
# A term that few passages hold, or none, counts as if this share of them did.
RAREST_SHARE = 1 / 200
GUIDANCE = {Kind.LESSON, Kind.SKILL, Kind.DECISION, Kind.PREFERENCE, *RULES}
GIVES_REASON = re.compile(
    r"\b(because|since|so|due to|caus\w+|reasons?|led to|came from|after|otherwise|thanks to|why"
    r"|in order to|as (it|they|we|the)|to (avoid|keep|prevent|stop|save|cut|reduce|make|allow|let)"
    r"|which (is|was|means|makes|made|lets)|when|too \w+)\b",
    re.IGNORECASE,
)
NUMERIC = frozenset(terms("version port price percentage size timeout"))
SECOND_CLAUSE = re.compile(r"[;:.—] \w")


@dataclass(frozen=True)
class Shortlist:
    question: Question
    # A search's results, and its `term_shares`.
    candidates: Sequence[Candidate]
    shares: Mapping[int, float]

    @cached_property
    def ranked(self) -> list[Candidate]:
        """The likeliest first. If an alternative or a predecessor is asked for, each names one."""
        kept = [one for one in self.candidates if one.passage]
        if self.question.asks_for_another:
            kept = [one for one in kept if one.names_another]
        return sorted(kept, key=self.prior, reverse=True)

    def prior(self, candidate: Candidate) -> float:
        return self._priors[id(candidate)]

    def coverage(self, candidate: Candidate) -> float:
        """The share of the question's terms that it explains, with the rare ones counting most."""
        total = sum(self._rarity.values())
        return 1 - sum(self._rarity[term] for term in candidate.missing) / total if total else 0.0

    def own_signals(self, candidate: Candidate) -> dict[str, float]:
        """Each is about -1 to 1."""
        question, missing = self.question, candidate.missing
        unknown = sum(not self.shares.get(term_code(term)) for term in missing)
        return {
            "search": candidate.hit.fused / 10,
            "similarity": 2 * candidate.hit.similarity,
            "coverage": self.coverage(candidate),
            "complete": not missing,
            "likely_kind": candidate.kind in question.likely_kinds,
            "wrong_type": not self.has_type(candidate),
            "work": candidate.kind in (Kind.TASK, Kind.PLAN, Kind.QUESTION),
            # What it leaves unexplained. A known term is one that other records use.
            "synonyms": min(len(candidate.unmatched - missing), 2),
            "missing_known": min(len(missing) - unknown, 2),
            "missing_unknown": min(unknown, 2),
            "missing_name": self.lacks_name(candidate),
            "missing_focus": bool(missing & question.focus),
        }

    def signals(self, candidate: Candidate) -> dict[str, float]:
        """With its lead: an answer stands out from the other records, and a near miss does not."""
        prior = self.prior(candidate)
        lead = prior - max(map(self.prior, self._rivals(candidate)), default=prior - USUAL_LEAD)
        return self.own_signals(candidate) | {"bias": 1, "lead": min(max(lead / 5, -1), 1)}

    def lacks_name(self, candidate: Candidate) -> bool:
        return bool(candidate.missing & self._names)

    def has_type(self, candidate: Candidate) -> bool:
        """Whether it holds a reason or a number, if one is asked for."""
        if self.question.wants == Wants.REASON:
            return bool(
                candidate.kind == Kind.LESSON
                or GIVES_REASON.search(candidate.passage)
                # A decision often gives its reason in a second clause, with no word that says so.
                or (candidate.kind in GUIDANCE and SECOND_CLAUSE.search(candidate.hit.passage))
            )
        asks_number = self.question.wants == Wants.AMOUNT or self.question.focus & NUMERIC
        return not asks_number or NUMBER.search(candidate.passage) is not None

    def _rivals(self, candidate: Candidate) -> list[Candidate]:
        """Not its own source message, a record of a less likely kind, or one as complete."""
        likely = self.question.likely_kinds
        return [
            one
            for one in self.ranked
            if one is not candidate
            and one.hit.source == candidate.hit.source
            and (one.missing or candidate.missing)
            and (one.kind in likely or candidate.kind not in likely)
        ]

    @cached_property
    def _priors(self) -> dict[int, float]:
        return {id(one): weighed("prior", self.own_signals(one)) for one in self.candidates}

    @cached_property
    def _rarity(self) -> dict[str, float]:
        shares = {term: self.shares.get(term_code(term), 0) for term in self.question.terms}
        return {term: 1 - math.log(max(share, RAREST_SHARE)) for term, share in shares.items()}

    @cached_property
    def _names(self) -> set[str]:
        """A name in small letters shows by being an entity, or a compound that a result has."""
        asked, names = set(self.question.terms), set(self.question.names)
        for one in self.candidates[:LEADING]:
            names.update(term for term in asked - one.unmatched if "-" in term)
        for key in {key for one in self.candidates for key in one.entity_keys}:
            names.update(parts if asked >= set(parts := terms(key)) else ())
        return names

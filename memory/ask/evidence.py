"""Whether a record answers a question, or only shares its subject. It reads no database.

The reranker picks one or two of a few search results, and a weighted sum of signals accepts
or declines each. `python -m bench.ask --tune` fits the weights.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memory.ask.candidates import NUMBER, Candidate
from memory.ask.cues import Wants
from memory.ask.question import Question
from memory.inference import judge, rerank
from memory.inference.extractive_qa import answer_margin
from memory.kinds import RULES, Kind
from memory.rules.judge_input import as_pair
from memory.search.terms import term_code, terms

MOST_RERANKED = 5
# Only this many results are looked at for the names in a question.
LEADING = 3
# A result whose score is this far behind the best one's is not read.
WIDEST_GAP = 6.0
RUNNER_UP_GAP = 4.0
# These put a result's prior on the reranker's scale.
COVERAGE_WEIGHT = 2.0
MISSING_WEIGHT = -3.0
SIMILARITY_WEIGHT = 22.0
KIND_WEIGHT = 4.0
# A term that few passages hold, or none, counts as if this share of them did.
RAREST_SHARE = 1 / 200
COVERAGE_WITHOUT_MODELS = 0.75
FOREIGN_RELEVANCE = 0.55
# These answer "can I?" and "how do we?" in a way that the QA model does not see as an answer.
GUIDANCE = {Kind.LESSON, Kind.SKILL, Kind.DECISION, Kind.PREFERENCE, *RULES}
OPEN_ENDED = {Wants.YES_OR_NO, Wants.STEPS, Wants.THING}
GIVES_REASON = re.compile(
    r"\b(because|since|so|due to|caus\w+|reasons?|led to|came from|after|otherwise|thanks to|why"
    r"|in order to|as (it|they|we|the)|to (avoid|keep|prevent|stop|save|cut|reduce|make|allow|let)"
    r"|which (is|was|means|makes|made|lets)|when|too \w+)\b",
    re.IGNORECASE,
)
NUMERIC = frozenset(terms("version port price percentage size timeout"))
SECOND_CLAUSE = re.compile(r"[;:.—] \w")
# A skill begins by saying what it is for.
END_OF_PURPOSE = re.compile(r"[:,.] ")
WEIGHTS = {
    "bias": -1.15,
    "margin": 1.60,
    "action": -1.10,
    "same_action": 4.09,
    "lead": 1.87,
    "coverage_lead": 1.04,
    "polar": 1.24,
    "reason": 1.80,
    "asked_field": 1.13,
    "guidance": 1.36,
    "work": 0.54,
    "synonyms": 1.46,
    "missing_known": 0.13,
    "missing_unknown": -0.20,
    "missing_modifier": -0.50,
    "missing_focus": -1.14,
    "missing_in_polar": -1.97,
}


@dataclass(frozen=True)
class Evidence:
    question: Question
    # A search's results, and its `term_shares`.
    candidates: Sequence[Candidate]
    shares: Mapping[int, float]

    def answering(self) -> list[Candidate]:
        """The one or two that answer the question, or none. Raises ModelUnavailable."""
        if not judge.can_read(self.question.text):
            # These models read only English, so the search alone decides.
            best = [one for one in self.candidates if one.passage][:1]
            return [one for one in best if one.hit.relevance >= FOREIGN_RELEVANCE]
        return list(filter(self._is_accepted, self.leading()))

    def matching_words(self) -> list[Candidate]:
        """Without the models, the words must match."""
        best = self._shortlist()[:1]
        return [one for one in best if self._coverage(one) >= COVERAGE_WITHOUT_MODELS]

    def _is_accepted(self, candidate: Candidate) -> bool:
        return sum(WEIGHTS[name] * value for name, value in self.signals(candidate).items()) >= 0

    def leading(self) -> list[Candidate]:
        """The likeliest to answer, and any close runner-up. Raises ModelUnavailable."""
        shortlist = self._shortlist()
        if len(shortlist) < 2:
            return shortlist
        logits = rerank(self.question.text, [one.passage for one in shortlist]).tolist()
        scores = [logit + self._prior(one) for logit, one in zip(logits, shortlist, strict=True)]
        first, second, *_ = sorted(range(len(scores)), key=lambda place: -scores[place])
        is_close = scores[second] >= scores[first] - RUNNER_UP_GAP
        return [shortlist[first], shortlist[second]] if is_close else [shortlist[first]]

    def signals(self, candidate: Candidate) -> dict[str, float]:
        """Each is about -1 to 1. Raises ModelUnavailable."""
        question, kind, missing = self.question, candidate.kind, candidate.missing
        is_polar = question.wants == Wants.YES_OR_NO
        rivals, coverage = self._rivals(candidate), self._coverage(candidate)
        lead = self._prior(candidate) - max(map(self._prior, rivals), default=0)
        unknown = sum(not self.shares.get(term_code(term)) for term in missing)
        # One model reads it. The judge alone takes longer than a recall.
        margin = same_action = 0.0
        if is_action := self._is_reworded_action(candidate):
            same_action = self._same_action(candidate)
        else:
            margin = answer_margin(candidate.reworded_question, candidate.passage)
        return {
            "bias": 1,
            "margin": margin / 10,
            "action": is_action,
            "same_action": same_action,
            # An answer stands out from the other records on its subject, and a near miss does not.
            "lead": min(max(lead / 10, -1), 1),
            "coverage_lead": coverage - max(map(self._coverage, rivals), default=coverage),
            # The QA model looks for a few words, so it undervalues these types of answer.
            "polar": is_polar,
            "reason": question.wants == Wants.REASON,
            "asked_field": candidate.has_asked_field,
            "guidance": question.wants in OPEN_ENDED and kind in GUIDANCE,
            "work": kind in (Kind.TASK, Kind.PLAN, Kind.QUESTION),
            # What it leaves unexplained. A known term is one that other records use.
            "synonyms": min(len(candidate.unmatched - missing), 2),
            "missing_known": min(len(missing) - unknown, 2),
            "missing_unknown": min(unknown, 2),
            "missing_modifier": bool(missing & question.modifiers),
            "missing_focus": bool(missing & question.focus),
            "missing_in_polar": is_polar and kind in (Kind.FACT, Kind.DECISION) and bool(missing),
        }

    def _same_action(self, candidate: Candidate) -> float:
        """The rule check knows one action from another, so a skill's purpose is put as a ban."""
        kind, text = str(candidate.kind), candidate.hit.passage
        if kind == Kind.SKILL:
            kind, text = Kind.REJECTION, END_OF_PURPOSE.split(text)[0]
        [relation] = judge.classify("check", [as_pair(kind, text, self.question.action)])
        return _log_odds(relation.contradiction)

    def _is_reworded_action(self, candidate: Candidate) -> bool:
        """A skill for a how-to, or a rule for a proposal, that lacks some of its words."""
        question = self.question
        is_likely = candidate.kind in question.likely_kinds & {Kind.SKILL, *RULES}
        return is_likely and question.wants in OPEN_ENDED and bool(candidate.missing)

    def _rivals(self, candidate: Candidate) -> list[Candidate]:
        """Not its own source message, a record of a less likely kind, or one as complete."""
        likely = self.question.likely_kinds
        return [
            one
            for one in self.candidates
            if one is not candidate
            and one.passage
            and one.hit.source == candidate.hit.source
            and (one.missing or candidate.missing)
            and (one.kind in likely or candidate.kind not in likely)
        ]

    def _shortlist(self) -> list[Candidate]:
        """The few best of those that hold every name in the question, and the type of answer."""
        names = self._names()
        kept = [one for one in self.candidates if one.passage and not one.missing & names]
        best = max(map(self._prior, kept), default=0)
        kept = [
            one for one in kept if self._prior(one) >= best - WIDEST_GAP and self._has_type(one)
        ]
        return sorted(kept, key=self._prior, reverse=True)[:MOST_RERANKED]

    def _names(self) -> set[str]:
        """A name in small letters shows by being an entity, or a compound that a result has."""
        asked, names = set(self.question.terms), set(self.question.names)
        for one in self.candidates[:LEADING]:
            names.update(term for term in asked - one.unmatched if "-" in term)
        for key in {key for one in self.candidates for key in one.entity_keys}:
            names.update(parts if asked >= set(parts := terms(key)) else ())
        return names

    def _prior(self, candidate: Candidate) -> float:
        return (
            SIMILARITY_WEIGHT * candidate.hit.similarity
            + COVERAGE_WEIGHT * self._coverage(candidate)
            + MISSING_WEIGHT * min(len(candidate.missing), 2)
            + KIND_WEIGHT * (candidate.kind in self.question.likely_kinds)
        )

    def _coverage(self, candidate: Candidate) -> float:
        """The share of the question's terms that it explains, with the rare ones counting most."""
        explained = total = 0.0
        for term in self.question.terms:
            weight = 1 - math.log(max(self.shares.get(term_code(term), 0), RAREST_SHARE))
            explained += weight * (term not in candidate.missing)
            total += weight
        return explained / total if total else 0.0

    def _has_type(self, candidate: Candidate) -> bool:
        if self.question.asks_for_another and not candidate.names_another:
            return False
        if self.question.wants == Wants.REASON:
            return bool(
                candidate.kind == Kind.LESSON
                or GIVES_REASON.search(candidate.passage)
                # A decision often gives its reason in a second clause, with no word that says so.
                or (candidate.kind in GUIDANCE and SECOND_CLAUSE.search(candidate.hit.passage))
            )
        asks_number = self.question.wants == Wants.AMOUNT or self.question.focus & NUMERIC
        return not asks_number or NUMBER.search(candidate.passage) is not None


def _log_odds(chance: float) -> float:
    """Scaled to about -1 to 1."""
    chance = min(max(chance, 0.001), 0.999)
    return math.log(chance / (1 - chance)) / 5

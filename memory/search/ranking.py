"""From signals to an order: relevance, fusion, reasons and boosts. It does no I/O."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from memory.freshness import freshness
from memory.kinds import SUMMARY_KINDS
from memory.models import Memory
from memory.search.candidates import SourceCode
from memory.search.signals import Evidence
from memory.search.traits import Trait


class Weight(NamedTuple):
    fast: float
    # With the cross-encoder's score added.
    best: float


# The tuning chats hold no identifiers or memories. Fitting would make "vector" negative, in favour
# of "opening", and the end of a long message could then not be found.
SET_BY_HAND = {
    "identifier": Weight(4.0, 4.0),
    "memory": Weight(1.5, 1.2),
    "vector": Weight(0.2, 0.1),
}
# `python -m bench.recall.tune` fits the rest.
WEIGHTS = SET_BY_HAND | {
    "keyword": Weight(0.07, 0.0),
    "opening": Weight(0.18, 0.0),
    "close": Weight(0.84, 0.45),
    "phrase": Weight(0.62, 0.26),
    "question_before": Weight(0.24, 0.16),
    "two_before": Weight(0.11, 0.0),
    "next": Weight(0.1, 0.09),
    "thread_best": Weight(1.0, 0.49),
    "terms_with_previous": Weight(0.66, 0.0),
    "terms_nearby": Weight(1.38, 0.62),
    "terms_in_thread": Weight(0.57, 0.21),
    "speaker": Weight(0.62, 0.4),
    "date": Weight(2.86, 2.15),
    "soon_after": Weight(0.63, 0.45),
    "machine": Weight(-1.29, -1.01),
    "machine_for_self": Weight(-0.64, -0.65),
    "machine_asked_for": Weight(1.11, 1.04),
    "asks": Weight(-0.02, -0.03),
    "personal": Weight(0.15, 0.0),
    "tells_when": Weight(1.23, 0.89),
    "tells_name": Weight(1.03, 0.57),
    "standing_wish": Weight(1.59, 1.37),
    "opens_thread": Weight(0.38, 0.24),
    "repeats": Weight(-0.3, -0.15),
    "many_parts": Weight(-0.71, -0.84),
}
# For the signals of `reranking.reranker_signals`.
RERANKER_WEIGHTS = {
    "own": 0.88,
    "thread_best": 0.39,
    "two_before": 0.27,
    "previous": 0.22,
    "next": 0.25,
}
# A candidate with less relevance is dropped, whatever its other signals are.
MIN_RELEVANCE = 0.2
# The most relevance that a message gains from a more relevant one in its conversation.
CONTEXT_GAIN = 0.05
# A score falls to about a third when the fused score is lower by this much.
SCORE_SPAN = 4.0
RRF_K = 60
# The most that each boost adds, as a share of the score.
BOOSTS = {"entity": 0.05, "confidence": 0.03, "recent": 0.1, "used": 0.02, "frequent": 0.02}
LARGEST_BOOST = 1 + sum(BOOSTS.values())
# From these values on, a boost is given as a reason.
NOTABLE = {"entity": 1.0, "confidence": 0.95, "recent": 0.97, "used": 0.5, "frequent": 0.5}
USES_FOR_HALF_BOOST = 5
DAYS_FOR_HALF_USE_BOOST = 14
PASSAGE_HALF_LIFE_DAYS = 365
SUMMARY_PENALTY = 1.0
# The largest gap in fused score that boosts and penalties can close.
LARGEST_ADJUSTMENT = SCORE_SPAN * math.log(LARGEST_BOOST) + SUMMARY_PENALTY


@dataclass(frozen=True)
class Ranking:
    """The candidates above the floor, best first, as indexes into the evidence's arrays."""

    order: np.ndarray
    # The weighted sum of the signals. Comparable only within one call.
    fused: np.ndarray
    # The same with the `best` weights. The cross-encoder's score is added to it.
    rerank_base: np.ndarray
    # From 0 to 1, and comparable between calls.
    relevance: np.ndarray


def rank(evidence: Evidence, *, fusion: str = "score", floor: float = MIN_RELEVANCE) -> Ranking:
    relevance = relevance_of(evidence)
    fused, rerank_base = _by_rank(evidence) if fusion == "rank" else _by_score(evidence)
    rows = evidence.rows
    order = np.lexsort((rows["position"], -rows["occurred_at"], -fused))
    return Ranking(order[relevance[order] >= floor], fused, rerank_base, relevance)


def relevance_of(evidence: Evidence) -> np.ndarray:
    signals = evidence.signals
    similarity, coverage = evidence.similarity.clip(0, 1), evidence.coverage
    # One shared word of several is worth showing, but is no sign that the subject is the same.
    both = np.maximum(1 - (1 - similarity) * (1 - 0.6 * coverage**2), 0.65 * coverage)
    own = np.where(np.isnan(similarity), 0.9 * coverage, both)
    own = np.maximum(own, 0.8 * (signals["identifier"] > 0))
    asks = (evidence.rows["traits"] & Trait.ASKS) > 0
    as_reply = 0.7 * evidence.threads.beside(own * asks, -1)
    by_day = 0.5 * signals["date"] * (not evidence.has_subject)
    is_message = evidence.rows["source"] == SourceCode.MESSAGE
    in_context = np.minimum(own + CONTEXT_GAIN * is_message, evidence.threads.best(own))
    return np.maximum.reduce([own, in_context, as_reply, by_day])


def _by_score(evidence: Evidence) -> np.ndarray:
    """The weighted sums: a row for `fast`, and one for `best`."""
    weights = np.array([WEIGHTS[name] for name in evidence.signals])
    signals = np.array(list(evidence.signals.values()), dtype=float)
    # Not a matrix product, which may round equal candidates differently.
    return (weights[:, :, None] * signals[:, None, :]).sum(axis=0)


def _by_rank(evidence: Evidence) -> np.ndarray:
    """Reciprocal rank fusion, on the scale of `_by_score`. Equal values share a rank."""
    total = np.full(len(evidence.rows), 1e-9)
    lists = [evidence.bm25, np.nan_to_num(evidence.similarity)]
    for values in lists + [evidence.signals[name] * 1.0 for name in ("identifier", "date")]:
        better = np.searchsorted(np.sort(-values), -values)
        total += (values > 0) / (RRF_K + 1 + better)
    return np.tile(2 * SCORE_SPAN * np.log(total), (2, 1))


def score_of(fused: float, *, best_fused: float, most_relevant: float) -> float:
    """The best result scores its relevance, so a store with nothing on the subject scores low."""
    return most_relevant * math.exp((fused - best_fused) / SCORE_SPAN)


def reasons_for(evidence: Evidence, place: int) -> list[str]:
    """Fixed words, never the query's: they are kept in traces, which outlive an erasure."""
    signals = evidence.signals
    shown = {
        "identifier": signals["identifier"][place] > 0,
        "keyword": evidence.bm25[place] > 0,
        "meaning": evidence.similarity[place] >= MIN_RELEVANCE / 2,
        "speaker": signals["speaker"][place],
        "date": signals["date"][place],
        "reply": signals["question_before"][place] > 1 and not signals["memory"][place],
    }
    return [reason for reason, applies in shown.items() if applies] or ["nearby"]


def memory_boosts(memory: Memory, *, names_entity: bool, now: datetime) -> dict[str, float]:
    """Each from 0 to 1."""
    last_use = memory.last_used_at
    return {
        "entity": float(names_entity),
        "confidence": min(max(memory.confidence, 0.0), 1.0),
        "recent": freshness(memory, now),
        "used": _recency(last_use, now, DAYS_FOR_HALF_USE_BOOST) if last_use else 0.0,
        "frequent": memory.use_count / (memory.use_count + USES_FOR_HALF_BOOST),
    }


def passage_boosts(occurred_at: datetime, now: datetime) -> dict[str, float]:
    """Messages and documents stay valid as evidence, so age costs them less than a memory."""
    return {"recent": 0.7 + 0.3 * _recency(occurred_at, now, PASSAGE_HALF_LIFE_DAYS)}


def penalty(memory: Memory) -> float:
    """A summary repeats its sources, so it ranks below them."""
    return SUMMARY_PENALTY if memory.kind in SUMMARY_KINDS else 0.0


def _recency(moment: datetime, now: datetime, half_life: float) -> float:
    days = max((now - moment).total_seconds(), 0) / 86400
    return half_life / (half_life + days)


def boosted(score: float, boosts: dict[str, float]) -> float:
    """Boosts multiply, so they settle near ties and can never lift a weak match far."""
    return score * (1 + sum(BOOSTS[name] * value for name, value in boosts.items())) / LARGEST_BOOST

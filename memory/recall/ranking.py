"""From evidence to an order: the floor, the two fusions, the reasons and the boosts. Pure."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from memory.kinds import POLICY
from memory.models import Memory
from memory.recall.signals import Evidence
from memory.recall.traits import Trait

# Chats cannot show the first two. They would make the third negative, in favour of "opening", and
# what a long message says near its end would be lost.
SET_BY_HAND = {"identifier": 4.0, "memory": 1.5, "vector": 0.2}
# `python -m bench.recall.tune` fits the rest.
WEIGHTS = SET_BY_HAND | {
    "keyword": 0.2,
    "opening": 0.5,
    "phrase": 0.75,
    "question_before": 0.3,
    "two_before": 0.15,
    "next": 0.15,
    "thread_best": 0.85,
    "terms_with_previous": 0.8,
    "terms_nearby": 1.4,
    "terms_in_thread": 0.9,
    "speaker": 1.6,
    "date": 3.0,
    "soon_after": 0.6,
    "machine": -1.2,
    "machine_for_self": -0.6,
    "machine_asked_for": 1.35,
    "asks": -0.3,
    "personal": 0.35,
    "tells_when": 1.4,
    "tells_name": 1.2,
    "opens_thread": 0.45,
    "repeats": -0.35,
    "many_parts": -1.0,
}
RERANKER_WEIGHT = 0.3
# A candidate with less relevance is no result, whatever else speaks for it.
FLOOR = 0.2
# A score falls to a third over this much strength.
SCORE_SPAN = 4.0
RANK_OFFSET = 60
# The most that each boost adds, as a share of the score.
BOOSTS = {"entity": 0.05, "confidence": 0.03, "recent": 0.03, "used": 0.02, "frequent": 0.02}
LARGEST_BOOST = 1 + sum(BOOSTS.values())
# The most strength that boosts can make up for.
BOOST_REACH = SCORE_SPAN * math.log(LARGEST_BOOST)
# From here on a boost is given as a reason.
NOTABLE = {"entity": 1.0, "confidence": 0.95, "recent": 0.97, "used": 0.5, "frequent": 0.5}
USES_FOR_HALF_BOOST = 5
DAYS_FOR_HALF_USE_BOOST = 14
DEFAULT_HALF_LIFE_DAYS = 365


@dataclass(frozen=True)
class Ranking:
    """The candidates above the floor, best first, as places in the evidence's arrays."""

    order: np.ndarray
    # Comparable only within one call.
    strength: np.ndarray
    # From 0 to 1, and comparable between calls.
    relevance: np.ndarray


def rank(evidence: Evidence, *, fusion: str = "score", floor: float = FLOOR) -> Ranking:
    relevance = relevance_of(evidence)
    strength = _by_rank(evidence) if fusion == "rank" else _by_score(evidence)
    rows = evidence.rows
    order = np.lexsort((rows["position"], -rows["occurred_at"], -strength))
    return Ranking(order[relevance[order] >= floor], strength, relevance)


def relevance_of(evidence: Evidence) -> np.ndarray:
    signals = evidence.signals
    closeness, coverage = evidence.closeness.clip(0, 1), evidence.coverage
    # One shared word of several is worth showing, but is no sign that the subject is the same.
    both = np.maximum(1 - (1 - closeness) * (1 - 0.6 * coverage**2), 0.65 * coverage)
    own = np.where(np.isnan(closeness), 0.9 * coverage, both)
    own = np.maximum(own, 0.8 * (signals["identifier"] > 0))
    asks = (evidence.rows["traits"] & Trait.ASKS) > 0
    as_reply = 0.7 * evidence.threads.beside(own * asks, -1)
    by_day = 0.5 * signals["date"] * (not evidence.has_subject)
    return np.maximum.reduce([own, as_reply, by_day])


def _by_score(evidence: Evidence) -> np.ndarray:
    return np.sum([WEIGHTS[name] * values for name, values in evidence.signals.items()], axis=0)


def _by_rank(evidence: Evidence) -> np.ndarray:
    """Reciprocal rank fusion, on the scale of `_by_score`. Equal values share a rank."""
    total = np.full(len(evidence.rows), 1e-9)
    lists = [evidence.bm25, np.nan_to_num(evidence.closeness)]
    for values in lists + [evidence.signals[name] * 1.0 for name in ("identifier", "date")]:
        better = np.searchsorted(np.sort(-values), -values)
        total += (values > 0) / (RANK_OFFSET + 1 + better)
    return 2 * SCORE_SPAN * np.log(total)


def score_of(strength: float, *, strongest: float, most_relevant: float) -> float:
    """The best result scores its relevance, so a store with nothing on the subject scores low."""
    return most_relevant * math.exp((strength - strongest) / SCORE_SPAN)


def reasons_for(evidence: Evidence, place: int) -> list[str]:
    """Fixed words, never the query's: they are kept in traces, which outlive an erasure."""
    signals = evidence.signals
    shown = {
        "identifier": signals["identifier"][place] > 0,
        "keyword": evidence.bm25[place] > 0,
        "meaning": evidence.closeness[place] >= FLOOR / 2,
        "speaker": signals["speaker"][place],
        "date": signals["date"][place],
        "reply": signals["question_before"][place] > 1 and not signals["memory"][place],
    }
    return [reason for reason, applies in shown.items() if applies] or ["nearby"]


def memory_boosts(memory: Memory, *, names_entity: bool, now: datetime) -> dict[str, float]:
    """Each from 0 to 1."""
    half_life = POLICY[memory.kind].half_life_days or 10 * DEFAULT_HALF_LIFE_DAYS
    last_use = memory.last_used_at
    return {
        "entity": float(names_entity),
        "confidence": min(max(memory.confidence, 0.0), 1.0),
        "recent": freshness(memory.occurred_at, now, half_life),
        "used": freshness(last_use, now, DAYS_FOR_HALF_USE_BOOST) if last_use else 0.0,
        "frequent": memory.use_count / (memory.use_count + USES_FOR_HALF_BOOST),
    }


def freshness(moment: datetime, now: datetime, half_life: float = DEFAULT_HALF_LIFE_DAYS) -> float:
    days = max((now - moment).total_seconds(), 0) / 86400
    return half_life / (half_life + days)


def boosted(score: float, boosts: dict[str, float]) -> float:
    """Boosts multiply, so they settle near ties and can never lift a weak match far."""
    return score * (1 + sum(BOOSTS[name] * value for name, value in boosts.items())) / LARGEST_BOOST

"""Order results by meaning, with those that have many near copies set back.

Forty notes about "the gift card service" are all somewhat like a question about cards, and would
crowd out the one record that answers it in other words. Only the caller's results are compared.
"""

from dataclasses import replace

import numpy as np

from memory.search.ranking import Ranking
from memory.search.signals import Evidence
from memory.search.vectors import PACKED_VECTOR, embedded_entries, unpack

POOL = 150
# Enough that a memory is not set back by its source and its predecessor alone.
NEIGHBOURS = 10
# These are on the scale of a cosine.
CROWDING_WEIGHT = 0.5
COVERAGE_WEIGHT = 0.25
IDENTIFIER_WEIGHT = 0.3
# From that scale to a fused score's.
SCALE = 20.0


def by_variety(ranked: Ranking, evidence: Evidence) -> Ranking:
    """Keeps the best POOL."""
    scores = (
        np.where(np.isnan(evidence.similarity), evidence.coverage / 2, evidence.similarity)
        # Some of the query's words are what the crowd has, so only nearly all of them count.
        + COVERAGE_WEIGHT * evidence.coverage**3
        + IDENTIFIER_WEIGHT * (evidence.signals["identifier"] > 0)
    )
    pool = _best_first(ranked.order, scores)[:POOL]
    embedded = pool[~np.isnan(evidence.similarity[pool])]
    scores[embedded] -= CROWDING_WEIGHT * _crowding(evidence.rows["id"][embedded].tolist())
    return replace(ranked, order=_best_first(pool, scores), fused=SCALE * scores)


def _crowding(ids: list[int]) -> np.ndarray:
    """Each entry's mean cosine with the nearest of the others."""
    stored = dict(embedded_entries().filter(id__in=ids).values_list("id", PACKED_VECTOR))
    crowding = np.zeros(len(ids))
    if places := [place for place, key in enumerate(ids) if key in stored]:
        vectors = unpack([stored[ids[place]] for place in places])
        cosines = vectors @ vectors.T
        np.fill_diagonal(cosines, 0)
        crowding[places] = np.sort(cosines)[:, -NEIGHBOURS:].sum(axis=1) / NEIGHBOURS
    return crowding


def _best_first(places: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return places[np.argsort(-scores[places], kind="stable")]

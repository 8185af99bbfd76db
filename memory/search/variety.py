"""Order results by meaning, with those that have many near copies set back.

Forty notes about "the gift card service" are all somewhat like a question about cards, and would
crowd out the one record that answers it in other words. Only the caller's results are compared.
"""

from dataclasses import replace

import numpy as np

from memory.search.ranking import Ranking
from memory.search.signals import Evidence
from memory.search.vectors import entry_vectors

POOL = 150
# Enough that a memory is not set back by its source and its predecessor alone.
NEIGHBOURS = 10
# These are on the scale of a cosine.
CROWDING_WEIGHT = 0.5
COVERAGE_WEIGHT = 0.25
IDENTIFIER_WEIGHT = 0.3
# From that scale to a fused score's.
SCALE = 20.0


def by_variety(ranked: Ranking, evidence: Evidence, dimensions: int) -> Ranking:
    """Keeps the best POOL. `dimensions` is that of the query's vector, or 0 if it has none."""
    scores = (
        np.where(np.isnan(evidence.similarity), evidence.coverage / 2, evidence.similarity)
        # Some of the query's words are what the crowd has, so only nearly all of them count.
        + COVERAGE_WEIGHT * evidence.coverage**3
        + IDENTIFIER_WEIGHT * (evidence.signals["identifier"] > 0)
    )
    pool = _best_first(ranked.order, scores)[:POOL]
    if dimensions and len(pool):
        vectors = entry_vectors(evidence.rows["id"][pool].tolist(), dimensions).astype(np.float32)
        cosines = vectors @ vectors.T
        np.fill_diagonal(cosines, 0)
        scores[pool] -= CROWDING_WEIGHT * np.sort(cosines)[:, -NEIGHBOURS:].sum(axis=1) / NEIGHBOURS
    return replace(ranked, order=_best_first(pool, scores), fused=SCALE * scores)


def _best_first(places: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return places[np.argsort(-scores[places], kind="stable")]

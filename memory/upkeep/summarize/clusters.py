"""Groups records that are about the same thing."""

from collections.abc import Sequence

import numpy as np

from memory.inference.embedder import FOREIGN_BASELINE
from memory.models import Memory
from memory.search.statement_vectors import statement_vectors
from memory.text.languages import is_english

# What sharing a topic or an entity adds to a cosine.
SHARED_LABEL = 0.2


def vectors_of(memories: Sequence[Memory]) -> np.ndarray:
    """Always the default model's, which the thresholds are for, whatever recall uses."""
    by_text = statement_vectors([(memory.text, memory.id) for memory in memories])
    return np.array([by_text[memory.text] for memory in memories], dtype=np.float32)


def likeness(rows: Sequence[Memory], columns: Sequence[Memory]) -> np.ndarray:
    cosines = vectors_of(rows) @ vectors_of(columns).T
    foreign = np.outer(_are_foreign(rows), _are_foreign(columns))
    cosines = np.where(foreign, (cosines - FOREIGN_BASELINE) / (1 - FOREIGN_BASELINE), cosines)
    places: dict[str, list[int]] = {}
    for place, memory in enumerate(columns):
        for label in _labels(memory):
            places.setdefault(label, []).append(place)
    for row, memory in enumerate(rows):
        shared = {place for label in _labels(memory) for place in places.get(label, ())}
        cosines[row, list(shared)] += SHARED_LABEL
    return cosines


def groups(alike: np.ndarray, *, threshold: float, smallest: int, largest: int) -> list[list[int]]:
    """Each member is, on average, at least `threshold` alike to the rest. None is in two groups."""
    free = np.ones(len(alike), dtype=bool)
    found = []
    for seed in np.argsort(-(alike >= threshold).sum(axis=1), kind="stable"):
        near = (
            np.flatnonzero(free & (alike[seed] >= threshold)) if free[seed] else np.array([], int)
        )
        members = near[np.argsort(-alike[seed, near], kind="stable")][:largest]
        while len(members) >= smallest:
            among = alike[np.ix_(members, members)]
            means = (among.sum(axis=1) - among.diagonal()) / (len(members) - 1)
            if means.min() >= threshold:
                found.append(sorted(members.tolist()))
                free[members] = False
                break
            members = np.delete(members, means.argmin())
    return found


def _are_foreign(memories: Sequence[Memory]) -> list[bool]:
    return [not is_english(memory.text) for memory in memories]


def _labels(memory: Memory) -> list[str]:
    return [*memory.entity_keys, *([f"topic {memory.topic}"] if memory.topic else [])]

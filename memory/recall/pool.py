"""What the retrievers hand to the ranking: passages, and statistics of all that the caller sees."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Origin(IntEnum):
    MEMORY = 0
    MESSAGE = 1
    DOCUMENT = 2


# One passage, in the byte order that Postgres sends. The names are those of IndexEntry.
ROW = np.dtype(
    [
        ("id", ">i8"),
        ("record_id", "V16"),
        ("thread_id", "V16"),
        ("position", ">i4"),
        ("part", ">i4"),
        ("parts", ">i4"),
        ("start", ">i4"),
        ("end", ">i4"),
        # Seconds since 1970.
        ("occurred_at", ">f8"),
        ("speaker", ">i8"),
        ("traits", ">i2"),
        ("origin", ">i2"),
        # How many terms it has.
        ("length", ">i4"),
        # With the query. NaN without a vector from the query's embedder.
        ("cosine", ">f4"),
    ]
)


@dataclass(frozen=True)
class Corpus:
    """The visible passages that match the filters. Nothing hidden is counted."""

    size: float
    mean_length: float
    # How many passages hold each of the query's terms.
    frequencies: np.ndarray
    # The query's cosine with each passage that has a vector, or with a sample of them.
    cosines: np.ndarray


@dataclass(frozen=True)
class Pool:
    # In order of thread, position and part.
    rows: np.ndarray
    # How often each row holds each of the query's terms.
    counts: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, bags: np.ndarray, codes: np.ndarray) -> "Pool":
        """`bags` is the rows' term codes, one row's after another's."""
        counts = np.zeros((len(rows), len(codes)))
        if len(codes):
            by_code = np.argsort(codes)
            places = np.flatnonzero(np.isin(bags, codes))
            owners = np.searchsorted(np.cumsum(rows["length"]), places, side="right")
            np.add.at(counts, (owners, by_code[np.searchsorted(codes[by_code], bags[places])]), 1)
        threads = np.ascontiguousarray(rows["thread_id"]).view(">u8").reshape(-1, 2)
        order = np.lexsort((rows["part"], rows["position"], threads[:, 1], threads[:, 0]))
        return cls(rows[order], counts[order])

    def as_corpus(self, size: float | None = None) -> Corpus:
        """The statistics of these rows, or of `size` rows of which they are a sample."""
        held = max(len(self.rows), 1)
        size = size or held
        cosines = self.rows["cosine"].astype(float)
        return Corpus(
            size=size,
            mean_length=max(self.rows["length"].sum() / held, 1.0),
            frequencies=(self.counts > 0).sum(axis=0) * size / held,
            cosines=cosines[~np.isnan(cosines)],
        )

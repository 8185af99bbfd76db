"""What the retrievers hand to the ranking: passages, and statistics of all that the caller sees."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

TERM_SLOTS = 1 << 16


class SourceCode(IntEnum):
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
        ("source", ">i2"),
        # How many terms it has.
        ("length", ">i4"),
        # With the query. NaN without a vector from the query's embedder.
        ("cosine", ">f4"),
    ]
)


def among(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """`np.isin`, which is slow to start, for a query's few codes."""
    return (np.asarray(codes)[:, None] == values).any(axis=0)


def translated(term_ids: np.ndarray, codes: dict[int, int]) -> np.ndarray:
    """With each of these few codes replaced by its value."""
    if not codes:
        return term_ids
    slots = np.zeros(TERM_SLOTS, dtype=bool)
    slots[[code & (TERM_SLOTS - 1) for code in codes]] = True
    places = np.flatnonzero(slots[term_ids & (TERM_SLOTS - 1)])
    changed = term_ids.copy()
    changed[places] = [codes.get(code, code) for code in term_ids[places].tolist()]
    return changed


@dataclass(frozen=True)
class CorpusStats:
    """The visible passages that match the filters. Nothing hidden is counted."""

    size: float
    mean_length: float
    # How many passages hold each of the query's terms.
    frequencies: np.ndarray
    # The query's cosine with each passage that has a vector, or with a sample of them.
    cosines: np.ndarray


@dataclass(frozen=True)
class CandidateSet:
    # In order of thread, position and part.
    rows: np.ndarray
    # How often each row holds each of the query's terms.
    counts: np.ndarray
    # How many pairs of terms that are next to each other in the query are close in the row too.
    pairs: np.ndarray
    # How many of a message's terms no earlier message among the candidates has.
    new_terms: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, term_ids: np.ndarray, codes: np.ndarray) -> "CandidateSet":
        """`term_ids` is the rows' term codes, one row's after another's."""
        owners = np.repeat(np.arange(len(rows)), rows["length"])
        places = np.flatnonzero(among(term_ids, codes))
        by_code = np.argsort(codes)
        terms = by_code[np.searchsorted(codes[by_code], term_ids[places])]
        counts = np.zeros((len(rows), len(codes)))
        np.add.at(counts, (owners[places], terms), 1)

        same_row = np.diff(owners[places]) == 0
        paired = np.flatnonzero(same_row & (np.diff(places) <= 2) & (np.abs(np.diff(terms)) == 1))
        has_pair = np.zeros(counts.shape, dtype=bool)
        has_pair[owners[places[paired]], np.minimum(terms[paired], terms[paired + 1])] = True

        threads = np.ascontiguousarray(rows["thread_id"]).view(">u8").reshape(-1, 2)
        order = np.lexsort((rows["part"], rows["position"], threads[:, 1], threads[:, 0]))
        new_terms = _new_terms(rows, order, term_ids, owners)
        return cls(rows.take(order), counts[order], has_pair.sum(axis=1)[order], new_terms[order])

    def statistics(self, size: float | None = None) -> CorpusStats:
        """The statistics of these rows, or of `size` rows of which they are a sample."""
        held = max(len(self.rows), 1)
        size = size or held
        cosines = self.rows["cosine"].astype(float)
        return CorpusStats(
            size=size,
            mean_length=max(self.rows["length"].sum() / held, 1.0),
            frequencies=(self.counts > 0).sum(axis=0) * size / held,
            cosines=cosines[~np.isnan(cosines)],
        )


def _new_terms(
    rows: np.ndarray, order: np.ndarray, term_ids: np.ndarray, owners: np.ndarray
) -> np.ndarray:
    messages = order[rows["source"][order] == SourceCode.MESSAGE]
    if not len(messages):
        return np.zeros(len(rows), dtype=np.int64)
    by_time = messages[np.argsort(rows["occurred_at"][messages], kind="stable")]
    never = len(by_time)
    turns = np.full(len(rows), never, dtype=np.int32)
    turns[by_time] = np.arange(never)
    # A table by the codes' low bits is much quicker than sorting them, and a clash costs little.
    first_turn = np.full(TERM_SLOTS, never, dtype=np.int32)
    np.minimum.at(first_turn, term_ids & (TERM_SLOTS - 1), turns[owners])
    per_turn = np.bincount(first_turn[first_turn < never], minlength=never + 1)
    return per_turn[turns]

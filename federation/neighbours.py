"""Finds, in another scope, the few memories that are worth comparing with each of a batch."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from uuid import UUID

import numpy as np
from django.db.models import QuerySet

from memory.kinds import RULES, Kind
from memory.models import IndexEntry, Memory
from memory.search.statement_vectors import statement_vectors
from memory.search.vectors import PACKED_VECTOR, embedded_entries, unpack
from memory.write.reconcile.neighbours import SERIES

# How many of the other side's vectors are held at once.
BLOCK = 2_000
# A neighbour this much further than the nearest is not judged.
WITHIN = 0.1
SERIES_WITHIN = 0.05
SAME_TEXT = 0.998
DIGITS = re.compile(r"\d+")
ALWAYS_JUDGED = RULES | {Kind.DECISION}


def embedded() -> QuerySet[IndexEntry]:
    return embedded_entries().filter(part=0)


def nearest(
    batch: Sequence[Memory],
    candidates: QuerySet[Memory],
    *,
    least: float,
    most: int,
    same_kind: bool = False,
) -> dict[UUID, list[Memory]]:
    """For each memory, at most `most` candidates whose cosine with it is at least `least`."""
    shortlists = _shortlists(batch, candidates, least, max(most, SERIES), same_kind)
    others = candidates.in_bulk({key for keys in shortlists.values() for key in keys})
    listed = [memory for memory in batch if shortlists.get(memory.id)]
    # The index may use any embedder. The thresholds are for the default one.
    vectors = statement_vectors([(one.text, one.id) for one in (*listed, *others.values())])
    found: dict[UUID, list[Memory]] = defaultdict(list)
    for memory in listed:
        own = vectors[memory.text].astype(np.float32)
        near = [others[key] for key in shortlists[memory.id] if key in others]
        scored = [(float(own @ vectors[one.text]), one) for one in near]
        scored.sort(key=lambda pair: -pair[0])
        floor = max(least, _floor(memory, scored))
        found[memory.id] = [one for cosine, one in scored[:most] if cosine >= floor]
    return found


def _floor(memory: Memory, scored: Sequence[tuple[float, Memory]]) -> float:
    """The least similarity that counts. In a series, such as table rows, the text must be equal."""
    best = scored[0][0] if scored else 1
    pattern = DIGITS.sub("0", memory.text)
    look_alikes = sum(
        cosine >= best - SERIES_WITHIN or DIGITS.sub("0", other.text) == pattern
        for cosine, other in scored
    )
    in_series = look_alikes >= SERIES and memory.kind not in ALWAYS_JUDGED
    return SAME_TEXT if in_series else best - WITHIN


def in_same_slot(batch: Sequence[Memory], candidates: QuerySet[Memory]) -> dict[UUID, list[Memory]]:
    by_key = defaultdict(list)
    for other in candidates.filter(key__in={memory.key for memory in batch} - {""}):
        by_key[other.key].append(other)
    return {memory.id: by_key[memory.key] for memory in batch}


def _shortlists(
    batch: Sequence[Memory], candidates: QuerySet[Memory], least: float, most: int, same_kind: bool
) -> dict[UUID, list[UUID]]:
    own = embedded().filter(record_id__in=[memory.id for memory in batch])
    ids, kinds, vectors = next(_blocks(own, len(batch)), ([], np.array([]), np.array([])))
    best: dict[UUID, list[tuple[float, UUID]]] = defaultdict(list)
    theirs = embedded().filter(record_id__in=candidates.values("id")).order_by("record_id")
    for other_ids, other_kinds, other_vectors in _blocks(theirs, BLOCK) if ids else ():
        cosines = vectors @ other_vectors.T
        if same_kind:
            cosines[kinds[:, None] != other_kinds] = -1
        for row in np.flatnonzero(cosines.max(axis=1) >= least):
            scores, kept = cosines[row], best[ids[row]]
            for _ in range(most):
                column = int(scores.argmax())
                if scores[column] >= least:
                    kept.append((float(scores[column]), other_ids[column]))
                scores[column] = -1
            kept[:] = sorted(kept, reverse=True)[:most]
    return {key: [other_id for _, other_id in kept] for key, kept in best.items()}


def _blocks(
    entries: QuerySet[IndexEntry], size: int
) -> Iterator[tuple[list[UUID], np.ndarray, np.ndarray]]:
    """Ids, a code for each kind, and vectors."""
    rows = entries.values_list("record_id", "kind", PACKED_VECTOR).iterator(chunk_size=size)
    while block := list(islice(rows, size)):
        ids, kinds, vectors = zip(*block, strict=True)
        yield list(ids), np.array([hash(kind) for kind in kinds]), unpack(vectors)

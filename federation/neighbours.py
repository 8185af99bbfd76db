"""Finds, in another scope, the few memories that are worth comparing with each of a batch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from uuid import UUID

import numpy as np
from django.db.models import BinaryField, Func, QuerySet

from memory.models import IndexEntry, Memory
from memory.providers import get_embedder
from memory.recall.embedding import embedder_code
from memory.recall.statement_vectors import statement_vectors

# How many of the other side's vectors are held at once.
BLOCK = 2_000
# A neighbour this much further than the nearest is not judged.
WITHIN = 0.1


def embedded() -> QuerySet[IndexEntry]:
    return IndexEntry.objects.filter(
        part=0, embedder=embedder_code(get_embedder()), vector__isnull=False
    )


def nearest(
    batch: Sequence[Memory],
    candidates: QuerySet[Memory],
    *,
    least: float,
    most: int,
    same_kind: bool = False,
) -> dict[UUID, list[Memory]]:
    """For each memory, at most `most` candidates whose cosine with it is at least `least`."""
    shortlists = _shortlists(batch, candidates, least, most, same_kind)
    others = candidates.in_bulk({key for keys in shortlists.values() for key in keys})
    listed = [memory for memory in batch if shortlists.get(memory.id)]
    # The index may use any embedder. The thresholds are for the default one.
    vectors = statement_vectors([(one.text, one.id) for one in (*listed, *others.values())])
    found: dict[UUID, list[Memory]] = defaultdict(list)
    for memory in listed:
        own = vectors[memory.text].astype(np.float32)
        near = [others[key] for key in shortlists[memory.id] if key in others]
        cosines = [float(own @ vectors[other.text]) for other in near]
        floor = max([least, *(cosine - WITHIN for cosine in cosines)])
        found[memory.id] = [
            one for one, cosine in zip(near, cosines, strict=True) if cosine >= floor
        ]
    return found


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
    packed = Func("vector", function="halfvec_send", output_field=BinaryField())
    rows = entries.values_list("record_id", "kind", packed).iterator(chunk_size=size)
    while block := list(islice(rows, size)):
        ids, kinds, vectors = zip(*block, strict=True)
        # Each vector begins with two words that give its size.
        halves = np.frombuffer(b"".join(vectors), ">f2").reshape(len(block), -1)[:, 2:]
        yield list(ids), np.array([hash(kind) for kind in kinds]), halves.astype(np.float32)

"""Choose the few memories that a new one is worth comparing with."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from django.db.models import QuerySet

from memory import access
from memory.inference import get_embedder
from memory.kinds import SUMMARY_KINDS, Kind
from memory.models import Memory, Status
from memory.search import store
from memory.search.query_embedding import QueryEmbedding
from memory.search.statement_vectors import statement_vectors
from memory.search.vectors import embedder_code, stored_vectors
from memory.write.reconcile import cues, pairs, policy
from permissions.actor import Actor

NEVER_COMPARED = SUMMARY_KINDS | {Kind.SKILL}
SHORTLIST = 12
LATEST_WITHOUT_A_VECTOR = 100
MOST_JUDGED = 3
JUDGED_WITHIN = 0.2

# One writer's memories count as an import when this many arrive around the same minute.
IMPORT_SIZE = 300
IMPORT_WINDOW = timedelta(minutes=1)
IMPORT_POOL = 3000
IMPORT_NEAR = 0.7
# So that judging an import costs about as much as embedding it.
IMPORTED_FOR_EACH_JUDGED = 16
# With this many look-alikes, a memory is one of a series, such as the rows of a table.
SERIES = 4
ANNOUNCED_BONUS = 0.2


@dataclass(frozen=True)
class Neighbours:
    memory: Memory
    others: list[Memory]


def is_comparable(memory: Memory) -> bool:
    is_current = memory.status == Status.ACTIVE and memory.published and not memory.verbatim
    is_statement = memory.kind not in NEVER_COMPARED and len(memory.text) <= pairs.LONGEST
    return is_current and is_statement and not memory.scope.archived_at


def is_imported(actor: Actor, memory: Memory) -> bool:
    around = (memory.created_at - IMPORT_WINDOW, memory.created_at + IMPORT_WINDOW)
    company = access.same_audience(actor, memory).filter(
        status=Status.ACTIVE, author_id=memory.author_id, created_at__range=around
    )
    return memory.version == 1 and company[IMPORT_SIZE - 1 :].exists()


def peers(actor: Actor, memory: Memory) -> QuerySet[Memory]:
    current = access.same_audience(actor, memory).filter(status=Status.ACTIVE, verbatim=False)
    return current.exclude(kind__in=NEVER_COMPARED)


def of_one(actor: Actor, memory: Memory) -> Neighbours:
    """Find neighbours among reconciled memories. The others meet this one when their turn comes."""
    settled = peers(actor, memory).filter(unreconciled=False)
    vector = stored_vectors([memory.id]).get(memory.id)
    if vector is None:
        shortlist = list(settled.order_by("-created_at")[:LATEST_WITHOUT_A_VECTOR])
    else:
        embedding = QueryEmbedding(vector, embedder_code(get_embedder()))
        nearest = store.nearest_memories(settled, memory.scope_id, embedding, SHORTLIST)
        shortlist = list(settled.filter(id__in=nearest))
    alike = [
        other for other in shortlist if cues.template(other.text) == cues.template(memory.text)
    ]
    if len(alike) >= SERIES - 1:
        shortlist = [other for other in shortlist if other not in alike]
    shortlist = [other for other in shortlist if policy.may_compare(memory, other)]
    if not shortlist:
        return Neighbours(memory, [])
    cosines = _cosines([memory], shortlist)[0]
    least = max(pairs.NEAR, cosines.max() - JUDGED_WITHIN)
    best = np.argsort(-cosines, kind="stable")[:MOST_JUDGED]
    return Neighbours(memory, [shortlist[number] for number in best if cosines[number] >= least])


def of_import(actor: Actor, batch: Sequence[Memory]) -> list[Neighbours]:
    """The likeliest pairs of a batch that has one audience, oldest first, within a budget."""
    # With those written since, which went first and so have not met the batch.
    settled = peers(actor, batch[0]).filter(unreconciled=False)
    latest = settled.order_by("-created_at").values_list("id", "text")[:IMPORT_POOL]
    pool = [Memory(id=key, text=text[: pairs.LONGEST]) for key, text in latest]
    earlier = len(pool)
    pool += batch
    cosines = _cosines(batch, pool)
    cosines[:, earlier:][np.triu_indices(len(batch))] = 0
    best = cosines.max(axis=1)
    announced = np.array([cues.announces_change(memory.text) for memory in batch])
    in_series = (cosines >= best[:, None] - 0.05).sum(axis=1) >= SERIES
    promise = np.where(in_series, 0, best + ANNOUNCED_BONUS * announced)
    budget = 1 + len(batch) // IMPORTED_FOR_EACH_JUDGED
    chosen = [row for row in np.argsort(-promise)[:budget] if promise[row] >= IMPORT_NEAR]
    ids = {row: pool[cosines[row].argmax()].id for row in sorted(chosen)}
    others = access.memories(actor).in_bulk(ids.values())
    return [
        Neighbours(batch[row], [others[key]])
        for row, key in ids.items()
        if policy.may_compare(batch[row], others[key])
    ]


def _cosines(rows: Sequence[Memory], columns: Sequence[Memory]) -> np.ndarray:
    vectors = statement_vectors([(memory.text, memory.id) for memory in (*rows, *columns)])

    def matrix(memories: Sequence[Memory]) -> np.ndarray:
        return np.array([vectors[memory.text] for memory in memories], dtype=np.float32)

    return matrix(rows) @ matrix(columns).T

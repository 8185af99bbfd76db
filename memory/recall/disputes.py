"""Of two memories in conflict that match about as well, the likelier to hold comes first."""

from memory.models import Authority
from memory.recall.filters import MEMORY
from memory.recall.hits import Hit
from permissions.statements import array, fetch

# A query that matches one side much better is asking about that side.
NEAR_TIE = 0.8
CONFLICTS = """
    SELECT source_id, target_id FROM unnest(%s::uuid[]) AS hit (id), LATERAL (
        SELECT * FROM memory_edge WHERE source_id = hit.id AND type = 'contradicts' OFFSET 0
    ) AS edge
"""


def likelier_first(hits: list[Hit]) -> list[Hit]:
    """That is the one of higher authority, or else the one that was said last."""
    memories = {hit.id: hit for hit in hits if hit.source == MEMORY}
    if len(memories) < 2:
        return hits
    pairs = [
        sorted((memories[source], memories[target]), key=_standing, reverse=True)
        for source, target in fetch(CONFLICTS, [array(memories)], prepare=True)
        if target in memories
    ]
    for likelier, other in sorted(pairs, key=lambda pair: list(map(_standing, pair)), reverse=True):
        if NEAR_TIE * other.score <= likelier.score < other.score:
            likelier.score, other.score = other.score, likelier.score
    return sorted(hits, key=lambda hit: -hit.score) if pairs else hits


def _standing(hit: Hit) -> tuple:
    return Authority.rank(hit.record.authority), hit.record.said_at

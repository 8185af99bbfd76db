"""Of two memories in conflict that match about as well, the likelier to hold comes first."""

from lorecore.statements import array, fetch
from memory.models import Authority
from memory.search.filters import MEMORY
from memory.search.hits import Hit
from memory.search.terms import terms

# A query that matches one side much better is asking about that side.
NEAR_TIE = 0.8
LONGEST_READ = 400
CONFLICTS = """
    SELECT source_id, target_id FROM unnest(%s::uuid[]) AS hit (id), LATERAL (
        SELECT * FROM memory_edge WHERE source_id = hit.id AND type = 'contradicts' OFFSET 0
    ) AS edge
"""


def order_conflicts(hits: list[Hit]) -> list[Hit]:
    """That is the one of higher authority, or else the one that was said last."""
    memories = {hit.id: hit for hit in hits if hit.source == MEMORY}
    if len(memories) < 2:
        return hits
    edges = fetch(CONFLICTS, [array(memories)], prepare=True)
    conflicting = [(memories[one], memories[other]) for one, other in edges if other in memories]
    conflicting += _repeated_values(list(memories.values()))
    pairs = [sorted(pair, key=_precedence, reverse=True) for pair in conflicting]
    for likelier, other in sorted(
        pairs, key=lambda pair: list(map(_precedence, pair)), reverse=True
    ):
        if NEAR_TIE * other.score <= likelier.score < other.score:
            likelier.score, other.score = other.score, likelier.score
    return sorted(hits, key=lambda hit: -hit.score) if pairs else hits


def _repeated_values(hits: list[Hit]) -> list[tuple[Hit, Hit]]:
    """One thing was said, then another much like it, then the first again.

    That is a value coming back, even if no judge saw that the two cannot both hold.
    """
    pairs = [
        (hit, other)
        for hit in hits
        if hit.record.repeated_at
        for other in hits
        if hit.record.occurred_at < other.record.occurred_at
        and other.record.said_at < hit.record.said_at
    ]
    texts = {hit.id: hit.text[:LONGEST_READ] for pair in pairs for hit in pair}
    words = {key: set(terms(text, keep_stop_words=True)) for key, text in texts.items()}
    return [(hit, other) for hit, other in pairs if _are_alike(words[hit.id], words[other.id])]


def _are_alike(ours: set[str], theirs: set[str]) -> bool:
    return 2 * len(ours & theirs) >= max(len(ours), len(theirs))


def _precedence(hit: Hit) -> tuple:
    return Authority.rank(hit.record.authority), hit.record.said_at

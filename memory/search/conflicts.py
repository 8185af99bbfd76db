"""Of two memories in conflict that match about as well, the one more likely true comes first."""

from memory.models import Authority, EdgeType
from memory.search import store
from memory.search.filters import MEMORY
from memory.search.hits import Hit
from memory.search.terms import terms

# A query that matches one side much better is asking about that side.
NEAR_TIE = 0.8
LONGEST_READ = 400


def order_conflicts(hits: list[Hit]) -> list[Hit]:
    """Prefer the memory of higher authority, or else the one that was said last."""
    memories = {hit.id: hit for hit in hits if hit.source == MEMORY}
    if len(memories) < 2:
        return hits
    edges = store.edges_among(memories, EdgeType.CONTRADICTS)
    conflicting = [(memories[one], memories[other]) for one, _, other in edges]
    conflicting += _repeated_values(list(memories.values()))
    pairs = [sorted(pair, key=_precedence, reverse=True) for pair in conflicting]
    pairs.sort(key=lambda pair: list(map(_precedence, pair)), reverse=True)
    for likelier, other in pairs:
        if NEAR_TIE * other.score <= likelier.score < other.score:
            likelier.score, other.score = other.score, likelier.score
    return sorted(hits, key=lambda hit: -hit.score) if pairs else hits


def _repeated_values(hits: list[Hit]) -> list[tuple[Hit, Hit]]:
    """Pairs where A was said, then a similar B, then A again. They count as a conflict."""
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

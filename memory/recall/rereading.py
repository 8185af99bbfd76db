"""`effort: best`: a cross-encoder reads the query with each leading candidate."""

from memory.providers import ModelUnavailable, rerank
from memory.recall import ranking
from memory.recall.entries import embedded_text
from memory.recall.filters import Filters
from memory.recall.hits import Hit
from memory.recall.query import Query
from permissions.actor import Actor

REREAD = 30
LONGEST_QUESTION = 500


def reread(actor: Actor, filters: Filters, query: Query, hits: list[Hit]) -> None:
    """Add its opinion to their strength. Without the model they stay as they are."""
    leading = hits[:REREAD]
    try:
        logits = rerank(query.text[:LONGEST_QUESTION], [_as_read(hit) for hit in leading])
    except ModelUnavailable:
        return
    for hit, logit in zip(leading, logits.tolist(), strict=True):
        # Counted from the lowest, so that none falls below those that were not read.
        hit.strength += ranking.RERANKER_WEIGHT * (logit - float(logits.min()))
        hit.reasons.append("reranked")


def _as_read(hit: Hit) -> str:
    if hit.source == "document":
        return f"{hit.record.title}: {hit.passage}"
    return embedded_text(hit.record, hit.start, hit.end)

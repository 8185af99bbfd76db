"""`effort: best`: rerank the leading candidates with a cross-encoder."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from uuid import UUID

import numpy as np
from django.db.models import Q
from django.db.models.functions import Right

from memory import access
from memory.inference import ModelUnavailable, rerank
from memory.inference.embedder import unit_length
from memory.search import ranking
from memory.search.entries import DOCUMENT, MESSAGE, embedded_text
from memory.search.filters import MEMORY
from memory.search.hits import Hit
from memory.search.query import Query
from memory.search.query_embedding import QueryEmbedding
from memory.search.vectors import entry_vectors
from permissions.actor import Actor

RERANK_DEPTH = 40
LONGEST_QUESTION = 500
# A message this short is also read after the end of the one before it.
LONGEST_REPLY = 400
LEAD_IN = 160
LEAD_IN_SHARE = 0.7
FEEDBACK_WEIGHT = 2.5
FEWEST_FOR_FEEDBACK = 10


def rerank_hits(
    actor: Actor, query: Query, embedding: QueryEmbedding | None, hits: list[Hit]
) -> None:
    """Rescore the leading hits in place. Without the cross-encoder they stay as they are."""
    leading = hits[:RERANK_DEPTH]
    if not leading:
        return
    texts = [_reranker_input(hit) for hit in leading]
    try:
        z_scores = cross_encoder_scores(query.text, texts, _lead_ins(actor, leading))
    except ModelUnavailable:
        return
    weakest_before = min(hit.fused for hit in leading)
    scores = [hit.rerank_base for hit in leading] + ranking.RERANKER_WEIGHT * z_scores
    if embedding:
        vectors = entry_vectors([hit.entry_id for hit in leading], len(embedding.vector))
        scores += FEEDBACK_WEIGHT * feedback_scores(scores, vectors)
    for hit, fused in zip(leading, scores.tolist(), strict=True):
        hit.fused = fused
        hit.reasons.append("reranked")
    # The hits that were not reranked stay below those that were.
    shift = min(hit.fused for hit in leading) - weakest_before
    for hit in hits[RERANK_DEPTH:]:
        hit.fused += shift


def cross_encoder_scores(
    question: str,
    texts: Sequence[str],
    lead_ins: Sequence[str],
    score: Callable[[str, Sequence[str]], np.ndarray] = rerank,
) -> np.ndarray:
    """A z-score for each text. A lead-in may be empty."""
    replies = [at for at, text in enumerate(texts) if lead_ins[at] and len(text) <= LONGEST_REPLY]
    exchanges = [f"{lead_ins[at]}\n{texts[at]}" for at in replies]
    logits = score(question[:LONGEST_QUESTION], [*texts, *exchanges]).astype(float)
    alone, in_exchange = logits[: len(texts)], logits[len(texts) :]
    alone[replies] += LEAD_IN_SHARE * (in_exchange - alone[replies])
    return (alone - alone.mean()) / (alone.std() + 0.5)


def feedback_scores(scores: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Pseudo-relevance feedback: each candidate's similarity to the best-scoring others."""
    known = np.linalg.norm(vectors, axis=1) > 0
    if known.sum() < FEWEST_FOR_FEEDBACK:
        return np.zeros(len(scores))
    # What all candidates share is the query's subject, which has been counted already.
    own = unit_length((vectors - vectors[known].mean(axis=0)) * known[:, None])
    cosines = own @ own.T
    np.fill_diagonal(cosines, 0)
    shares = np.exp(scores - scores.max())
    return cosines @ shares / shares.sum()


def lead_in(name: str, content: str) -> str:
    """The end of a message, from the start of a word."""
    end = content if len(content) <= LEAD_IN else content[-LEAD_IN:].split(" ", 1)[-1]
    return f"{name}: {end}" if name else end


def _reranker_input(hit: Hit) -> str:
    if hit.source == DOCUMENT:
        return f"{hit.record.title}: {hit.passage}"
    passage = embedded_text(hit.record, hit.start, hit.end)
    if hit.source != MEMORY:
        return passage
    # Give a decision and its reason together, whichever of the two matched.
    if hit.start > len(hit.record.text):
        return f"{hit.record.text[:LONGEST_REPLY]}\n{passage}"
    return f"{passage}\n{hit.record.reason}".strip()


def _lead_ins(actor: Actor, hits: list[Hit]) -> list[str]:
    wanted: dict[UUID, list[int]] = defaultdict(list)
    for hit in hits:
        if hit.source == MESSAGE and hit.end - hit.start <= LONGEST_REPLY:
            wanted[hit.record.conversation_id].append(hit.position - 1)
    before = Q(pk__in=[])
    for conversation_id, positions in wanted.items():
        before |= Q(conversation_id=conversation_id, position__in=positions)
    rows = access.messages(actor).filter(before).annotate(end=Right("content", LEAD_IN + 1))
    found = {
        (conversation_id, position + 1): lead_in(name, end)
        for conversation_id, position, name, end in rows.values_list(
            "conversation_id", "position", "name", "end"
        )
    }
    return [
        found.get((hit.record.conversation_id, hit.position), "") if hit.source == MESSAGE else ""
        for hit in hits
    ]

"""One search: retrieve what the caller sees, fuse the signals, rerank, boost and expand."""

import logging
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal
from uuid import UUID

import numpy as np
from django.utils import timezone

from memory import access
from memory.inference import ModelUnavailable
from memory.search import conflicts, expansion, ranking, retrievers, store, variety
from memory.search.candidates import ROW, SourceCode
from memory.search.filters import MEMORY, Filters
from memory.search.hits import Hit, most_recent, with_records
from memory.search.query import Query, read_query
from memory.search.query_embedding import (
    QueryEmbedding,
    embed_waiting_passages,
    finish_embedding,
    may_embed_query,
)
from memory.search.reranking import RERANK_DEPTH, rerank_hits
from memory.search.signals import Evidence, compute_signals
from memory.search.store import Visible
from memory.search.terms import term_code, terms
from memory.search.when import Span, When
from permissions.actor import Actor

logger = logging.getLogger(__name__)

# Memories just past the limit are read too, since a boost may bring them within it.
MOST_RUNNERS_UP = 20
# The coverage of a text with all of the query's terms, and `soon_after` three weeks on.
WHOLE_QUERY = 0.99
LONG_AFTER = 0.05

Mode = Literal["hybrid", "semantic", "keyword", "recency"]


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    # The search mode that ran.
    mode: Mode
    # None unless the mode is hybrid or semantic.
    embedding: QueryEmbedding | None
    scope_filter: access.ScopeFilter | None
    # By the code of each of the query's terms: the share of the searched passages that hold it.
    term_shares: dict[int, float] = field(default_factory=dict)


def find(
    *,
    actor: Actor,
    query: str,
    filters: Filters,
    limit: int = 10,
    effort: str = "fast",
    fusion: str = "score",
    floor: float = ranking.MIN_RELEVANCE,
    hop: bool = True,
    embedding: QueryEmbedding | Future[QueryEmbedding] | None = None,
) -> Found:
    """Search in the best mode that the embedder and the index allow now.

    A query past the limit is read up to it. `embedding` is from `start_embedding`, or from an
    earlier search for the same query. `fusion` is "score", "rank" or, for Ask, "varied".
    """
    now = timezone.now()
    zone = timezone.get_current_timezone()
    parsed = read_query(query, timezone.localdate(filters.as_of or now, zone), zone)
    if parsed.when.only:
        periods = [_meant(actor, filters, readings, now) for readings in parsed.when.only]
        parsed = replace(parsed, when=When(periods))
        filters = replace(filters, periods=periods)
    visible = store.visible_entries(actor, filters, now)
    depth = max(limit, RERANK_DEPTH) if effort == "best" else limit
    for mode, asked, vector in _modes(actor, filters, parsed, embedding):
        try:
            with store.reading_index():
                hits, shares = _candidates(actor, visible, asked, vector, depth, fusion, floor)
                hits = with_records(actor, filters, hits)
                if effort == "best":
                    rerank_hits(actor, asked, hits)
                hits = conflicts.order_conflicts(_scored(hits, asked, now))
                if hop and not parsed.when.is_bare_date:
                    hits = _expanded(actor, filters, visible, asked, hits)
            return Found(hits[:limit], mode, vector, filters.scope_filter, shares)
        except (store.IndexUnavailable, ModelUnavailable) as error:
            logger.warning("A %s search failed: %s", mode, error)
    return Found(most_recent(actor, filters, limit, now), "recency", None, filters.scope_filter)


def _meant(actor: Actor, filters: Filters, readings: list[Span], now: datetime) -> Span:
    """ "In March" is the latest March from which the caller has anything."""
    if len(readings) > 1:
        for latest in most_recent(actor, replace(filters, periods=readings), 1, now):
            holding = (span for span in readings if span[0] <= latest.occurred_at <= span[1])
            return next(holding, readings[0])
    return readings[0]


def _modes(
    actor: Actor,
    filters: Filters,
    query: Query,
    started: QueryEmbedding | Future[QueryEmbedding] | None,
) -> list[tuple[Mode, Query, QueryEmbedding | None]]:
    """The modes to try, best first."""
    if not query.text:
        return []
    if not may_embed_query(actor, filters.scope_filter):
        return [("keyword", query, None)]
    try:
        embedding = finish_embedding(query.text, started)
    except ModelUnavailable:
        return [("keyword", query, None)]
    without_terms = replace(query, codes=query.codes[:0], is_identifier=query.is_identifier[:0])
    return [
        ("hybrid", query, embedding),
        ("semantic", without_terms, embedding),
        ("keyword", query, None),
    ]


def _candidates(
    actor: Actor,
    visible: Visible,
    query: Query,
    embedding: QueryEmbedding | None,
    depth: int,
    fusion: str,
    floor: float,
) -> tuple[list[Hit], dict[int, float]]:
    candidates, corpus = retrievers.gather(
        visible, query, embedding, depth=max(depth, retrievers.DEPTH)
    )
    if not len(candidates.rows):
        return [], {}
    if embedding:
        corpus = embed_waiting_passages(actor, candidates, corpus, embedding)
    evidence = compute_signals(query, candidates, corpus, embedding.baseline if embedding else 0.0)
    ranked = ranking.rank(evidence, fusion=fusion, floor=floor)
    if fusion == "varied":
        ranked = variety.by_variety(ranked, evidence)
    if query.when.spans and not evidence.has_subject:
        ranked = _by_period(ranked, evidence, query.when)
    places = ranked.order[:depth]
    if len(ranked.order) > depth:
        runners_up = ranked.order[depth : depth + MOST_RUNNERS_UP]
        least = ranked.fused[places[-1]] - ranking.LARGEST_ADJUSTMENT
        within_reach = ranked.fused[runners_up] > least
        is_memory = evidence.rows["source"][runners_up] == SourceCode.MEMORY
        places = np.concatenate([places, runners_up[within_reach & is_memory]])
    shares = (corpus.frequencies / corpus.size).tolist()
    return _hits(evidence, ranked, places), dict(zip(query.codes.tolist(), shares, strict=True))


def _by_period(ranked: ranking.Ranking, evidence: Evidence, when: When) -> ranking.Ranking:
    """With no subject to match, a record from another time is like the query only by chance."""
    is_dated = (evidence.signals["date"] > 0) | (evidence.coverage > WHOLE_QUERY)
    is_told_later = evidence.signals["soon_after"] > LONG_AFTER
    setback = ranking.SCORE_SPAN * ~(is_dated | is_told_later)
    order = ranked.order[is_dated[ranked.order]] if when.is_bare_date else ranked.order
    fused = ranked.fused - setback
    order = order[np.argsort(-fused[order], kind="stable")]
    return replace(ranked, order=order, fused=fused, rerank_base=ranked.rerank_base - setback)


def _hits(evidence: Evidence, ranked: ranking.Ranking, places: np.ndarray) -> list[Hit]:
    hits, similarity = [], np.nan_to_num(evidence.similarity)
    for place, values in zip(places.tolist(), evidence.rows.take(places).tolist(), strict=True):
        row = dict(zip(ROW.names or (), values, strict=True))
        hit = Hit(
            source=SourceCode(row["source"]).name.lower(),
            id=UUID(bytes=row["record_id"]),
            start=row["start"],
            end=row["end"],
            position=row["position"],
            relevance=float(ranked.relevance[place]),
            similarity=float(similarity[place]),
            fused=float(ranked.fused[place]),
            rerank_base=float(ranked.rerank_base[place]),
            reasons=ranking.reasons_for(evidence, place),
        )
        hits.append(hit)
    return hits


def _scored(hits: list[Hit], query: Query, now: datetime) -> list[Hit]:
    for hit in hits:
        if hit.source == MEMORY:
            hit.fused -= ranking.penalty(hit.record)
    best_fused = max((hit.fused for hit in hits), default=0.0)
    most_relevant = max((hit.relevance for hit in hits), default=0.0)
    asked = set(query.codes.tolist())
    for hit in hits:
        if hit.source == MEMORY:
            names = [set(map(term_code, terms(key))) for key in hit.record.entity_keys]
            names_entity = any(name and name <= asked for name in names)
            boosts = ranking.memory_boosts(hit.record, names_entity=names_entity, now=now)
        else:
            boosts = ranking.passage_boosts(hit.occurred_at, now)
        score = ranking.score_of(hit.fused, best_fused=best_fused, most_relevant=most_relevant)
        hit.score = ranking.boosted(score, boosts)
        hit.reasons += [name for name, value in boosts.items() if value >= ranking.NOTABLE[name]]
    return sorted(hits, key=lambda hit: -hit.score)


def _expanded(
    actor: Actor, filters: Filters, visible: Visible, query: Query, hits: list[Hit]
) -> list[Hit]:
    known = {hit.id: hit for hit in hits}
    fresh = []
    for reached in expansion.expand(visible, hits, asks_why=query.asks_why):
        if reached.id not in known:
            fresh.append(reached)
        elif reached.score > known[reached.id].score:
            known[reached.id].score = reached.score
            known[reached.id].reasons += reached.reasons
    fresh = with_records(actor, filters, fresh)
    fresh.sort(key=lambda hit: hit.occurred_at, reverse=True)
    return sorted(hits + fresh, key=lambda hit: -hit.score)

"""Gathers the passages worth ranking, and the statistics to rank them by, from visible rows only.

One statement estimates how many passages the caller sees. If they are few it returns them all, and
the search is exact. Otherwise it returns a sample, and each retriever then adds its best.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from memory.search import store, vector_index
from memory.search.candidates import CandidateSet, CorpusStats, translated
from memory.search.entries import lexeme, scope_term
from memory.search.query import Query
from memory.search.query_embedding import QueryEmbedding
from memory.search.signals import bm25_scores, idf
from memory.search.store import Visible

# Up to about this many passages, reading them all is quicker than choosing among them.
READ_ALL = 2500
ESTIMATE_FROM_ONE_IN = 64
SAMPLE = 400
DEPTH = 100
# The rarest terms are looked up, until they are expected to bring this many rows.
KEYWORD_ROWS = 3000
MOST_TERMS_LOOKED_UP = 24
DATED_ROWS = 2000
# With more scopes than this, naming them in a keyword look-up costs more than it saves.
MOST_SCOPE_TERMS = 16
# The share of the vector index's lists that a search reads.
PROBED_SHARE = 0.12
# About that of a keyword and a short text that holds it.
STEMS_COSINE = 0.5


def gather(
    visible: Visible, query: Query, embedding: QueryEmbedding | None, *, depth: int = DEPTH
) -> tuple[CandidateSet, CorpusStats]:
    """A query with no terms reads no keyword column, and one with no embedding reads no vector."""
    with_terms = len(query.codes) > 0
    size, passages = store.all_or_sample(
        visible,
        embedding,
        with_terms=with_terms,
        all_up_to=READ_ALL,
        sample_size=SAMPLE,
        estimate_from_one_in=ESTIMATE_FROM_ONE_IN,
    )
    sample = _candidates(passages, query)
    if size <= READ_ALL:
        return sample, sample.statistics()

    corpus = sample.statistics(size)
    ids: list[int] = []
    if with_terms:
        ids, corpus = _by_keyword(visible, query, corpus, depth)
    if embedding:
        ids += _by_vector(visible, embedding, size, depth)
    if query.when.spans:
        ids += _by_date(visible, query, embedding, depth // 2 if len(query.subject) else depth)
    passages = store.with_neighbours(visible, ids, embedding, with_terms=with_terms)
    return _candidates(passages, query), corpus


def _candidates(passages: store.Passages, query: Query) -> CandidateSet:
    rows, term_ids = passages
    as_asked = translated(term_ids, query.terms_by_stem)
    if query.is_english and query.terms_by_stem:
        rows = _near_by_stems(rows, as_asked, as_asked != term_ids, len(query.codes))
    return CandidateSet.of(rows, as_asked, query.codes)


def _near_by_stems(
    rows: np.ndarray, ids: np.ndarray, is_stem: np.ndarray, asked: int
) -> np.ndarray:
    """A word or two that passed for English are foreign after all, where a stem matches them.

    Their vector then says nothing, so the share of them that a passage holds stands in for it.
    """
    if not is_stem.any():
        return rows
    owners = np.repeat(np.arange(len(rows)), rows["length"])[is_stem]
    matched = np.unique(np.stack([owners, ids[is_stem]]), axis=1)[0]
    places, counts = np.unique(matched, return_counts=True)
    rows = rows.copy()
    rows["cosine"][places] = np.maximum(rows["cosine"][places], STEMS_COSINE * counts / asked)
    return rows


def _lexemes(query: Query, code: int) -> str:
    """A tsquery for the term or any of its stems."""
    stems = [lexeme(stem) for stem, term in query.terms_by_stem.items() if term == code]
    return f"({' | '.join([lexeme(code), *stems])})" if stems else lexeme(code)


def _by_keyword(
    visible: Visible, query: Query, corpus: CorpusStats, depth: int
) -> tuple[list[int], CorpusStats]:
    """Look up the rarer terms, which also counts them. The sample has counted the common ones."""
    rarest_first = np.lexsort((corpus.frequencies, ~query.is_identifier))[:MOST_TERMS_LOOKED_UP]
    lexemes = [_lexemes(query, int(code)) for code in query.codes[rarest_first]]
    expected = corpus.frequencies[rarest_first]
    rare_count = int((np.cumsum(expected) <= KEYWORD_ROWS).sum())
    wanted, common = lexemes[:rare_count], lexemes[rare_count:]
    if len(common) > 1 or not wanted:
        # Require several common terms at once: as many as make the combination rare.
        together = corpus.size * np.cumprod(expected[rare_count:] / corpus.size)
        wanted.append(" & ".join(common[: 1 + int((together > KEYWORD_ROWS / 3).sum())]))
    tsquery = " | ".join(wanted)
    if 0 < len(visible.scope_ids) * len(visible.subjects) <= MOST_SCOPE_TERMS:
        pairs = product(visible.scope_ids, visible.subjects)
        scopes = " | ".join(lexeme(scope_term(*pair)) for pair in pairs)
        tsquery = f"({tsquery}) & ({scopes})"
    matches = store.keyword_matches(visible, tsquery, lexemes)
    holds = (matches["terms"][:, None] >> np.arange(len(lexemes))) & 1
    frequencies = corpus.frequencies.copy()
    frequencies[rarest_first[:rare_count]] = holds.sum(axis=0)[:rare_count]
    corpus = replace(corpus, frequencies=frequencies)
    weights = idf(corpus)[rarest_first] * (1 + query.is_identifier[rarest_first])
    scores = bm25_scores(holds, matches["length"], weights, corpus.mean_length)
    # Break ties by content, since ids and the order on disk change when the index is rebuilt.
    return matches["id"][np.lexsort((matches["tiebreak"], -scores))[:depth]].tolist(), corpus


def _by_vector(visible: Visible, embedding: QueryEmbedding, size: float, depth: int) -> list[int]:
    """Exact or approximate, whichever reads fewer rows. Postgres's planner often chooses badly."""
    index = vector_index.current(embedding.code) if size > vector_index.FEWEST_ROWS else None
    if index and index.dimensions == len(embedding.vector) and index.rows * PROBED_SHARE <= size:
        return store.approximately_nearest(visible, embedding, depth, index, share=PROBED_SHARE)
    return store.nearest(visible.where, embedding, depth)


def _by_date(
    visible: Visible, query: Query, embedding: QueryEmbedding | None, depth: int
) -> list[int]:
    periods = query.when.spans + query.when.near
    # A named month may hold most of the store, so only its latest rows are compared.
    return store.nearest_in_periods(visible, periods, embedding, depth, among_latest=DATED_ROWS)

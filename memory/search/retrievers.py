"""Gathers the passages worth ranking, and the statistics to rank them by, from visible rows only.

One statement estimates how many passages the caller sees. If they are few it returns them all, and
the search is exact. Otherwise it returns a sample, and each retriever then adds its best.
"""

import math
from dataclasses import replace
from datetime import UTC, datetime, time
from itertools import product
from typing import Any

import numpy as np
from django.db import connection, transaction

from lorecore.statements import fetch
from memory.search import vector_index
from memory.search.candidates import ROW, CandidateSet, CorpusStats
from memory.search.entries import SAMPLE_BUCKETS, lexeme, scope_term
from memory.search.filters import Visible
from memory.search.query import Query
from memory.search.query_embedding import QueryEmbedding
from memory.search.signals import bm25_scores, idf
from memory.search.vectors import halfvec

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
NEIGHBOURS = 2
NEIGHBOUR_PARTS = 4

PACKED = """
    string_agg(
        int8send(id) || uuid_send(record_id) || uuid_send(thread_id) || int4send(position)
        || int4send(part) || int4send(parts) || int4send(start) || int4send("end")
        || float8send(date_part('epoch', occurred_at)) || int8send(speaker) || int2send(traits)
        || int2send((CASE kind WHEN 'message' THEN 1 WHEN 'document' THEN 2 ELSE 0 END)::int2)
        || int4send(length({bag}) / 4) || float4send(({cosine})::float4),
        ''
    ),
    string_agg({bag}, '')
"""
SURVEY = f"""
    WITH seen AS MATERIALIZED (
        SELECT count(*) * {{one_in}} AS size FROM memory_indexentry
        WHERE {{visible}} AND lot >= 0 AND lot < {SAMPLE_BUCKETS} / {{one_in}}
    )
    SELECT (SELECT size FROM seen), {{packed}} FROM memory_indexentry
    WHERE {{visible}} AND lot >= 0 AND lot <= (
        SELECT CASE WHEN size <= %s THEN {SAMPLE_BUCKETS} ELSE {SAMPLE_BUCKETS * SAMPLE} / (size + 1) END FROM seen
    )
"""
WITH_NEIGHBOURS = f"""
    SELECT {{packed}} FROM memory_indexentry WHERE {{visible}} AND id = ANY(%s::int8[] || ARRAY(
        SELECT near.id FROM memory_indexentry AS found, LATERAL (
            SELECT id FROM memory_indexentry
            WHERE status = '' AND thread_id = found.thread_id AND part < {NEIGHBOUR_PARTS}
            AND position BETWEEN found.position - {NEIGHBOURS} AND found.position + {NEIGHBOURS}
            OFFSET 0
        ) AS near
        WHERE found.id = ANY(%s::int8[]) AND found.status = ''
    ))
"""
MATCH = np.dtype([("id", ">i8"), ("draw", ">i8"), ("length", ">i4"), ("terms", ">i4")])


def gather(
    visible: Visible, query: Query, embedding: QueryEmbedding | None, *, depth: int = DEPTH
) -> tuple[CandidateSet, CorpusStats]:
    """A query with no terms reads no keyword column, and one with no embedding reads no vector."""
    packed, packed_values = _packed(query, embedding)
    survey = SURVEY.format(visible=visible.sql, packed=packed, one_in=ESTIMATE_FROM_ONE_IN)
    values = [*visible.values, *packed_values, *visible.values, READ_ALL]
    [(size, rows, term_ids)] = fetch(survey, values, prepare=visible.is_plain)
    sample = _candidate_set(rows, term_ids, query)
    if size <= READ_ALL:
        return sample, sample.statistics()

    corpus = sample.statistics(size)
    ids: list[int] = []
    if len(query.codes):
        ids, corpus = _by_keyword(visible, query, corpus, depth)
    if embedding:
        ids += _by_meaning(visible, embedding, size, depth)
    if query.periods:
        ids += _by_date(visible, query, embedding, depth // 2)
    statement = WITH_NEIGHBOURS.format(visible=visible.sql, packed=packed)
    rows, term_ids = fetch(statement, [*packed_values, *visible.values, ids, ids])[0]
    return _candidate_set(rows, term_ids, query), corpus


def _packed(query: Query, embedding: QueryEmbedding | None) -> tuple[str, list[Any]]:
    cosine, values = _cosine(embedding)
    return PACKED.format(bag="bag" if len(query.codes) else "''::bytea", cosine=cosine), values


def _cosine(embedding: QueryEmbedding | None) -> tuple[str, list[Any]]:
    if embedding is None:
        return "'NaN'::float8", []
    # The size is checked too, since an endpoint may change the model behind a name.
    comparable = f"embedder = {embedding.code} AND vector_dims(vector) = {len(embedding.vector)}"
    sql = f"CASE WHEN {comparable} THEN -(vector <#> %s::halfvec) ELSE 'NaN' END"
    return sql, [halfvec(embedding.vector)]


def _candidate_set(rows: bytes | None, term_ids: bytes | None, query: Query) -> CandidateSet:
    return CandidateSet.of(
        np.frombuffer(rows or b"", ROW), np.frombuffer(term_ids or b"", "<u4"), query.codes
    )


def _by_keyword(
    visible: Visible, query: Query, corpus: CorpusStats, depth: int
) -> tuple[list[int], CorpusStats]:
    """Look up the rarer terms, which also counts them. The sample has counted the common ones."""
    rarest_first = np.lexsort((corpus.frequencies, ~query.is_identifier))[:MOST_TERMS_LOOKED_UP]
    lexemes = [lexeme(int(code)) for code in query.codes[rarest_first]]
    expected = corpus.frequencies[rarest_first]
    rare_count = int((np.cumsum(expected) <= KEYWORD_ROWS).sum())
    wanted, common = lexemes[:rare_count], lexemes[rare_count:]
    if len(common) > 1 or not wanted:
        # Common terms must come together, as many as it takes to be rare.
        together = corpus.size * np.cumprod(expected[rare_count:] / corpus.size)
        wanted.append(" & ".join(common[: 1 + int((together > KEYWORD_ROWS / 3).sum())]))
    condition = " | ".join(wanted)
    if 0 < len(visible.scope_ids) * len(visible.subjects) <= MOST_SCOPE_TERMS:
        homes = product(visible.scope_ids, visible.subjects)
        scopes = " | ".join(lexeme(scope_term(*home)) for home in homes)
        condition = f"({condition}) & ({scopes})"
    bits = " + ".join(
        f"(terms @@ '{term}'::tsquery)::int * {1 << bit}" for bit, term in enumerate(lexemes)
    )
    packed = fetch(
        "SELECT string_agg(int8send(id) || int8send(digest # lot) || int4send(length(bag) / 4) "
        f"|| int4send({bits}), '') FROM memory_indexentry "
        f"WHERE {visible.sql} AND terms @@ '{condition}'::tsquery",
        visible.values,
    )[0][0]
    matches = np.frombuffer(packed or b"", MATCH)
    holds = (matches["terms"][:, None] >> np.arange(len(lexemes))) & 1
    frequencies = corpus.frequencies.copy()
    frequencies[rarest_first[:rare_count]] = holds.sum(axis=0)[:rare_count]
    corpus = replace(corpus, frequencies=frequencies)
    weights = idf(corpus)[rarest_first] * (1 + query.is_identifier[rarest_first])
    scores = bm25_scores(holds, matches["length"], weights, corpus.mean_length)
    # Ties fall by the entries' own contents: ids and the order on disk change with a rebuild.
    return matches["id"][np.lexsort((matches["draw"], -scores))[:depth]].tolist(), corpus


def _by_meaning(visible: Visible, embedding: QueryEmbedding, size: float, depth: int) -> list[int]:
    """Exact or approximate, whichever reads fewer rows. The planner cannot be left to choose."""
    index = vector_index.current(embedding.code) if size > vector_index.FEWEST_ROWS else None
    usable = index is not None and index.dimensions == len(embedding.vector)
    if index is None or not usable or index.rows * PROBED_SHARE > size:
        return _nearest(visible.sql, visible.values, embedding, depth)
    settings = {
        "ivfflat.probes": str(math.ceil(index.lists * PROBED_SHARE)),
        "ivfflat.iterative_scan": "relaxed_order",
        "enable_sort": "off",
    }
    nested = connection.in_atomic_block
    with transaction.atomic():
        fetch(
            "SELECT set_config(name, value, true) FROM unnest(%s::text[], %s::text[]) "
            "AS setting (name, value)",
            [list(settings), list(settings.values())],
        )
        rows = fetch(
            f"SELECT id FROM memory_indexentry WHERE {visible.sql} AND {index.condition} "
            f"ORDER BY {index.expression} <#> %s::halfvec LIMIT {depth}",
            [*visible.values, halfvec(embedding.vector)],
        )
        # A commit ends the settings too, and unlike a rollback it keeps the prepared statements.
        transaction.set_rollback(nested)
    return [row[0] for row in rows]


def _by_date(
    visible: Visible, query: Query, embedding: QueryEmbedding | None, depth: int
) -> list[int]:
    within = " OR ".join(["occurred_at BETWEEN %s AND %s"] * len(query.periods))
    bounds = [
        datetime.combine(day, moment, UTC)
        for period in query.periods
        for day, moment in ((period.first, time.min), (period.last, time.max))
    ]
    # A named month may hold most of the store, so only its latest rows are compared.
    latest = (
        f"id IN (SELECT id FROM memory_indexentry WHERE {visible.sql} AND ({within}) "
        f"ORDER BY occurred_at DESC, lot LIMIT {DATED_ROWS})"
    )
    return _nearest(latest, [*visible.values, *bounds], embedding, depth)


def _nearest(
    condition: str, values: list[Any], embedding: QueryEmbedding | None, depth: int
) -> list[int]:
    cosine, cosine_values = _cosine(embedding)
    # NaN sorts above every number, so the sign is turned to put rows with no vector last.
    rows = fetch(
        f"SELECT id FROM memory_indexentry WHERE {condition} "
        f"ORDER BY -({cosine}), occurred_at DESC, lot LIMIT {depth}",
        [*values, *cosine_values],
    )
    return [row[0] for row in rows]

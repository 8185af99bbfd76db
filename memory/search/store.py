"""The hand-written SQL of search. Each query is limited by the gate, or given ids that passed it.

`OFFSET 0` keeps Postgres from flattening a subquery, which pins the join order. A prepared plan
does not know its values, and could otherwise start from a large scope instead of from a few ids.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_
from uuid import UUID

import numpy as np
from django.db import DatabaseError, connection, transaction
from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL
from psycopg import errors

from lorecore.statements import array, fetch
from memory import access
from memory.access.sql import Sql, condition
from memory.models import Document, EdgeType, IndexEntry, Memory
from memory.search.candidates import ROW
from memory.search.entries import SAMPLE_BUCKETS
from memory.search.filters import Filters, entry_filter, scopes_covered, subjects_covered
from memory.search.query_embedding import QueryEmbedding
from memory.search.vector_index import VectorIndex
from memory.search.vectors import halfvec
from permissions.actor import Actor

# A prepared plan scans a list of values for each row, where a fresh plan would hash it.
LONGEST_PREPARED_LIST = 20
# How many messages before and after a match are read with it, and how many passages of each.
NEIGHBOURS = 2
NEIGHBOUR_PARTS = 4
# Postgres sends a time as microseconds since 2000, which is this many after 1970.
POSTGRES_EPOCH = 946_684_800_000_000
# `terms` has a bit for each term that was asked about. `tiebreak` depends only on the entry.
KEYWORD_MATCH = np.dtype([("id", ">i8"), ("tiebreak", ">i8"), ("length", ">i4"), ("terms", ">i4")])

# Rows of `candidates.ROW`, and their term ids, one row's after another's.
Passages = tuple[np.ndarray, np.ndarray]


class IndexUnavailable(Exception):
    """The index is damaged or timed out. The database itself still answers."""


@contextmanager
def reading_index() -> Iterator[None]:
    """Raise IndexUnavailable for a fault of the index. Any other error passes through."""
    try:
        # A failed statement would otherwise abort the caller's transaction.
        with transaction.atomic() if connection.in_atomic_block else nullcontext():
            yield
    except DatabaseError as error:
        cause = error.__cause__
        is_fault = isinstance(
            cause, errors.QueryCanceled | errors.DataCorrupted | errors.IndexCorrupted
        )
        # A mistake in a query raises these too, so the table must really lack something.
        is_missing = isinstance(cause, errors.UndefinedTable | errors.UndefinedColumn)
        if is_fault or (is_missing and not _index_table_is_complete()):
            raise IndexUnavailable(type(cause).__name__) from error
        raise


def _index_table_is_complete() -> bool:
    rows = fetch(
        "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass('memory_indexentry')"
    )
    return {name for (name,) in rows} >= {each.column for each in IndexEntry._meta.concrete_fields}


@dataclass(frozen=True)
class Visible:
    """The index entries that one search may read."""

    where: Sql
    scope_ids: list[UUID]
    # With "" for the general records. Empty if the entries may be of any subject.
    subjects: list[str]
    # Whether one prepared plan is good for all values of `where`.
    can_prepare: bool


def visible_entries(actor: Actor, filters: Filters, now: datetime) -> Visible:
    scope_ids, subjects = scopes_covered(actor, filters.scope_filter), subjects_covered(actor)
    longest = max(len(scope_ids), len(subjects), len(access.effective_permissions(actor).granted))
    narrowing = (filters.since, filters.until, filters.as_of, filters.memories)
    can_prepare = longest <= LONGEST_PREPARED_LIST and not any(narrowing)
    return Visible(condition(entry_filter(actor, filters, now)), scope_ids, subjects, can_prepare)


def all_or_sample(
    visible: Visible,
    embedding: QueryEmbedding | None,
    *,
    with_terms: bool,
    all_up_to: int,
    sample_size: int,
    estimate_from_one_in: int,
) -> tuple[int, Passages]:
    """Estimate how many passages are visible. Give them all if they are few, or else a sample."""
    where, packed = visible.where, _packed(embedding, with_terms)
    query = f"""
        WITH estimate AS MATERIALIZED (
            SELECT count(*) * {estimate_from_one_in} AS size FROM memory_indexentry
            WHERE {where.text} AND sample_bucket >= 0
            AND sample_bucket < {SAMPLE_BUCKETS // estimate_from_one_in}
        )
        SELECT (SELECT size FROM estimate), {packed.text} FROM memory_indexentry
        WHERE {where.text} AND sample_bucket >= 0 AND sample_bucket <= (
            SELECT CASE WHEN size <= {all_up_to} THEN {SAMPLE_BUCKETS}
                ELSE {SAMPLE_BUCKETS * sample_size} / (size + 1) END
            FROM estimate
        )
    """
    [(size, *passages)] = fetch(query, where.values | packed.values, prepare=visible.can_prepare)
    return size, _unpacked(*passages)


def with_neighbours(
    visible: Visible, ids: list[int], embedding: QueryEmbedding | None, *, with_terms: bool
) -> Passages:
    """These entries, and those around them in their conversations and documents."""
    where, packed = visible.where, _packed(embedding, with_terms)
    query = f"""
        SELECT {packed.text} FROM memory_indexentry
        WHERE {where.text} AND id = ANY(%(ids)s::int8[] || ARRAY(
            SELECT near.id FROM memory_indexentry AS found, LATERAL (
                SELECT id FROM memory_indexentry
                WHERE status = '' AND thread_id = found.thread_id AND part < {NEIGHBOUR_PARTS}
                AND position BETWEEN found.position - {NEIGHBOURS} AND found.position + {NEIGHBOURS}
                OFFSET 0
            ) AS near
            WHERE found.id = ANY(%(ids)s::int8[]) AND found.status = ''
        ))
    """
    return _unpacked(*fetch(query, where.values | packed.values | {"ids": ids})[0])


def _packed(embedding: QueryEmbedding | None, with_terms: bool) -> Sql:
    """Two byte strings for all the rows, since numpy reads those far quicker than tuples."""
    similarity = cosine(embedding)
    term_ids = "term_ids" if with_terms else "''::bytea"
    text = f"""
        string_agg(
            int8send(id) || uuid_send(record_id) || uuid_send(thread_id) || int4send(position)
            || int4send(part) || int4send(parts) || int4send(start) || int4send("end")
            || timestamptz_send(occurred_at) || int8send(speaker) || int2send(traits)
            || int2send((CASE kind WHEN 'message' THEN 1 WHEN 'document' THEN 2 ELSE 0 END)::int2)
            || int4send(length({term_ids}) / 4) || float4send(({similarity.text})::float4),
            ''
        ),
        string_agg({term_ids}, '')
    """
    return Sql(text, similarity.values)


def _unpacked(rows: bytes | None, term_ids: bytes | None) -> Passages:
    table = np.frombuffer(bytearray(rows or b""), ROW)
    table["occurred_at"] = (table["occurred_at"].view(">i8") + POSTGRES_EPOCH) / 1e6
    return table, np.frombuffer(term_ids or b"", "<u4")


def keyword_matches(visible: Visible, tsquery: str, lexemes: Sequence[str]) -> np.ndarray:
    """The entries that match, as rows of KEYWORD_MATCH."""
    bits = " + ".join(
        f"(terms @@ '{term}'::tsquery)::int * {1 << bit}" for bit, term in enumerate(lexemes)
    )
    query = f"""
        SELECT string_agg(
            int8send(id) || int8send(digest # sample_bucket)
            || int4send(length(term_ids) / 4) || int4send({bits}), ''
        )
        FROM memory_indexentry WHERE {visible.where.text} AND terms @@ %(tsquery)s::tsquery
    """
    [(packed,)] = fetch(query, visible.where.values | {"tsquery": tsquery})
    return np.frombuffer(packed or b"", KEYWORD_MATCH)


def comparable(embedding: QueryEmbedding) -> str:
    """The size is checked too, since an endpoint may change the model behind a name."""
    return f"embedder = {embedding.code} AND vector_dims(vector) = {len(embedding.vector)}"


def cosine(embedding: QueryEmbedding | None) -> Sql:
    """An entry's cosine with the embedding. NaN if it has no comparable vector."""
    if embedding is None:
        return Sql("'NaN'::float8", {})
    text = (
        f"CASE WHEN {comparable(embedding)} THEN -(vector <#> %(vector)s::halfvec) ELSE 'NaN' END"
    )
    return Sql(text, {"vector": halfvec(embedding.vector)})


def nearest_query(where: str, similarity: Sql, limit: int, *, of_memories: bool = False) -> str:
    """The exact nearest-neighbour search. It selects the ids of entries, or of their memories."""
    key = "record_id" if of_memories else "id"
    ties = "record_id" if of_memories else "occurred_at DESC, sample_bucket"
    # NaN sorts above every number, so negating the cosine puts entries with no vector last.
    return f"""
        SELECT {key} FROM memory_indexentry WHERE {where}
        ORDER BY -({similarity.text}), {ties} LIMIT {limit:d}
    """


def nearest(where: Sql, embedding: QueryEmbedding | None, limit: int) -> list[int]:
    similarity = cosine(embedding)
    query = nearest_query(where.text, similarity, limit)
    return [key for (key,) in fetch(query, where.values | similarity.values)]


def nearest_memories(
    memories: QuerySet[Memory], scope_id: UUID, embedding: QueryEmbedding, limit: int
) -> list[UUID]:
    """Among memories of one scope that have passed the gate and have been embedded."""
    entries = Q(scope_id=scope_id, part=0, embedder=embedding.code)
    where, similarity = (
        condition(entries & Q(record_id__in=memories.values("id"))),
        cosine(embedding),
    )
    query = nearest_query(where.text, similarity, limit, of_memories=True)
    return [key for (key,) in fetch(query, where.values | similarity.values)]


def nearest_in_periods(
    visible: Visible,
    periods: Iterable[tuple[datetime, datetime]],
    embedding: QueryEmbedding | None,
    limit: int,
    *,
    among_latest: int,
) -> list[int]:
    spans = (Q(occurred_at__gte=start, occurred_at__lte=end) for start, end in periods)
    within = condition(reduce(or_, spans), "period")
    latest = f"""id IN (
        SELECT id FROM memory_indexentry WHERE {visible.where.text} AND {within.text}
        ORDER BY occurred_at DESC, sample_bucket LIMIT {among_latest}
    )"""
    return nearest(Sql(latest, visible.where.values | within.values), embedding, limit)


def approximately_nearest(
    visible: Visible, embedding: QueryEmbedding, limit: int, index: VectorIndex, *, share: float
) -> list[int]:
    """Through the vector index, reading this share of its lists."""
    settings = f"""
        SELECT set_config('ivfflat.probes', '{math.ceil(index.lists * share)}', true),
            set_config('ivfflat.iterative_scan', 'relaxed_order', true),
            set_config('enable_sort', 'off', true)
    """
    query = f"""
        SELECT id FROM memory_indexentry WHERE {visible.where.text} AND {index.condition}
        ORDER BY {index.expression} <#> %(vector)s::halfvec LIMIT {limit:d}
    """
    nested = connection.in_atomic_block
    with transaction.atomic():
        fetch(settings)
        rows = fetch(query, visible.where.values | {"vector": halfvec(embedding.vector)})
        # A commit ends the settings too, and unlike a rollback it keeps the prepared statements.
        transaction.set_rollback(nested)
    return [key for (key,) in rows]


def passages_matching(visible: Visible, tsquery: str, limit: int) -> list[tuple]:
    """The kind, record id, start and end of each."""
    # The limit is outside, or Postgres might scan the whole table in the hope of an early match.
    query = f"""
        SELECT * FROM (
            SELECT kind, record_id, start, "end" FROM memory_indexentry
            WHERE terms @@ %(tsquery)s::tsquery AND {visible.where.text} OFFSET 0
        ) AS matching LIMIT {limit:d}
    """
    return fetch(query, visible.where.values | {"tsquery": tsquery})


def records_by_lexeme(visible: Visible, lexemes: list[str], limit: int) -> dict[str, list[UUID]]:
    query = f"""
        SELECT lexeme, ARRAY(
            SELECT record_id FROM (
                SELECT record_id FROM memory_indexentry
                WHERE terms @@ lexeme::tsquery AND {visible.where.text} OFFSET 0
            ) AS matching LIMIT {limit:d}
        )
        FROM unnest(%(lexemes)s::text[]) AS lexeme
    """
    return dict(fetch(query, visible.where.values | {"lexemes": lexemes}))


def causes_and_effects(visible: Visible, ids: list[UUID], limit: int) -> list[tuple]:
    """Rows of "cause" or "effect", one of `ids`, and the visible memory at the other end."""
    query = f"""
        SELECT link.reason, link.seed_id, record_id FROM (
            SELECT 'cause', source_id, target_id FROM memory_edge
            WHERE source_id = ANY(%(ids)s::uuid[]) AND type = '{EdgeType.CAUSED_BY}'
            UNION ALL
            SELECT 'effect', target_id, source_id FROM memory_edge
            WHERE target_id = ANY(%(ids)s::uuid[]) AND type = '{EdgeType.CAUSED_BY}'
        ) AS link (reason, seed_id, other_id), LATERAL (
            SELECT record_id, occurred_at FROM memory_indexentry
            WHERE record_id = link.other_id AND part = 0 AND {visible.where.text} OFFSET 0
        ) AS other
        ORDER BY link.reason, occurred_at DESC, record_id LIMIT {limit:d}
    """
    return fetch(query, visible.where.values | {"ids": array(ids)}, prepare=visible.can_prepare)


def edges_among(ids: Iterable[UUID | str], *types: EdgeType) -> list[tuple]:
    """The source, type and target of each edge between these memories, which passed the gate."""
    query = """
        SELECT source_id, type, target_id FROM unnest(%(ids)s::uuid[]) AS hit (id), LATERAL (
            SELECT * FROM memory_edge
            WHERE source_id = hit.id AND type = ANY(%(types)s::text[]) OFFSET 0
        ) AS edge
        WHERE target_id = ANY(%(ids)s::uuid[]) ORDER BY edge.id
    """
    return fetch(query, {"ids": array(ids), "types": array(types)}, prepare=True)


def with_passages(documents: QuerySet[Document], spans: Sequence[tuple]) -> QuerySet:
    """In place of the text, load `passages`: the words and section of each (id, start, end)."""
    passages = """ARRAY(
        SELECT ARRAY[
            substr(memory_document.text, span.start + 1, span.stop - span.start),
            section_labels[width_bucket(span.start, section_starts)]
        ]
        FROM unnest(%s::uuid[], %s::int[], %s::int[])
            WITH ORDINALITY AS span (id, start, stop, turn)
        WHERE span.id = memory_document.id ORDER BY span.turn
    )"""
    columns = [list(column) for column in zip(*spans, strict=True)]
    wanted = documents.filter(id__in=columns[0]).defer(*Document.LARGE_FIELDS)
    return wanted.annotate(passages=RawSQL(passages, columns))


def memory_texts(rule: Q) -> list[tuple]:
    """The id as text, kind, text and paths of each memory that `rule` allows, newest first."""
    where = condition(rule)
    query = f"""
        SELECT id::text AS key, kind, text, paths FROM memory_memory WHERE {where.text}
        ORDER BY created_at DESC, id
    """
    return fetch(query, where.values)


def entity_counts(rule: Q, *, after: str, limit: int) -> list[tuple]:
    """Each entity's key, how many of the memories that `rule` allows name it, and the newest."""
    where = condition(rule)
    query = f"""
        SELECT entity, count(*), (array_agg(id ORDER BY created_at DESC))[1]
        FROM memory_memory, unnest(entity_keys) AS entity
        WHERE {where.text} AND entity_keys <> '{{}}' AND entity > %(after)s
        GROUP BY entity ORDER BY entity LIMIT {limit:d}
    """
    return fetch(query, where.values | {"after": after})

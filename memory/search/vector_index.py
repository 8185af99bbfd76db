"""The approximate vector index, which exists only once the store is large.

It is IVFFlat, not HNSW. pgvector before 0.8.4 has faults in HNSW's build and vacuum; an IVFFlat
insert costs far less; and a new row changes no other row's place, so hidden rows affect no result.
"""

import logging
import math
import time
from dataclasses import dataclass

from django.db import DatabaseError, connection
from django.db.backends.utils import CursorWrapper

logger = logging.getLogger(__name__)

# An exact scan of fewer rows is quick enough.
FEWEST_ROWS = 20_000
MOST_LISTS = 1000
MOST_DIMENSIONS = 4000
# Iterative scans, which keep a filtered page full, came with this version.
OLDEST_PGVECTOR = (0, 8)
RETRY_SECONDS = 3600
BUILD_MEMORY = "1GB"
BUILD_LOCK = 0x7D << 56
PREFIX = "entry_vectors_"
EXISTING = f"""
    SELECT relname, indisvalid, reltuples FROM pg_index JOIN pg_class ON oid = indexrelid
    WHERE indrelid = 'memory_indexentry'::regclass AND starts_with(relname, '{PREFIX}')
"""

_retry_at = 0.0


@dataclass(frozen=True)
class VectorIndex:
    code: int
    dimensions: int
    lists: int
    rows: float = 0

    @property
    def name(self) -> str:
        return f"{PREFIX}{self.code}_{self.dimensions}_{self.lists}"

    @property
    def expression(self) -> str:
        return f"(vector::halfvec({self.dimensions}))"

    @property
    def condition(self) -> str:
        return f"embedder = {self.code} AND vector_dims(vector) = {self.dimensions}"


def current(code: int) -> VectorIndex | None:
    """The index over one embedder's vectors, if it has been built."""
    with connection.cursor() as cursor:
        cursor.execute(EXISTING)
        found = [
            VectorIndex(int(parts[0]), int(parts[1]), int(parts[2]), rows)
            for name, valid, rows in cursor.fetchall()
            if valid and (parts := name.removeprefix(PREFIX).split("_"))[0] == str(code)
        ]
    return max(found, key=lambda index: index.lists, default=None)


def maintain(code: int) -> None:
    """Build the index when the store has become large, and again each time it has quadrupled."""
    global _retry_at
    if connection.in_atomic_block or time.monotonic() < _retry_at:
        return
    with connection.cursor() as cursor:
        index = wanted(cursor, code)
        if index is None:
            return
        cursor.execute("SELECT pg_try_advisory_lock(%s)", [BUILD_LOCK])
        if not cursor.fetchone()[0]:
            return
        try:
            if wanted(cursor, code):
                _build(cursor, index)
        except DatabaseError as error:
            _retry_at = time.monotonic() + RETRY_SECONDS
            logger.warning("The vector index was not built, so search stays exact. %s", error)
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [BUILD_LOCK])


def wanted(cursor: CursorWrapper, code: int) -> VectorIndex | None:
    cursor.execute(
        "SELECT reltuples, (SELECT extversion FROM pg_extension WHERE extname = 'vector') "
        "FROM pg_class WHERE oid = 'memory_indexentry'::regclass"
    )
    rows, version = cursor.fetchone()
    if rows < FEWEST_ROWS or tuple(map(int, version.split(".")[:2])) < OLDEST_PGVECTOR:
        return None
    lists = min(math.isqrt(int(rows)), MOST_LISTS)
    existing = current(code)
    if existing and existing.lists * 2 > lists:
        return None
    # The lists are trained on the existing vectors, so wait until there are enough.
    cursor.execute(
        "SELECT vector_dims(vector) FROM memory_indexentry "
        "WHERE embedder = %s AND vector IS NOT NULL OFFSET %s LIMIT 1",
        [code, FEWEST_ROWS // 2],
    )
    row = cursor.fetchone()
    return VectorIndex(code, row[0], lists) if row and row[0] <= MOST_DIMENSIONS else None


def _build(cursor: CursorWrapper, index: VectorIndex) -> None:
    cursor.execute(EXISTING)
    old_names = {row[0] for row in cursor.fetchall()} - {index.name}
    # An interrupted build leaves an invalid index of the same name.
    cursor.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {index.name}")
    cursor.execute(f"SET maintenance_work_mem = '{BUILD_MEMORY}'")
    try:
        cursor.execute(
            f"CREATE INDEX CONCURRENTLY {index.name} ON memory_indexentry "
            f"USING ivfflat ({index.expression} halfvec_ip_ops) WITH (lists = {index.lists}) "
            f"WHERE {index.condition}"
        )
    finally:
        cursor.execute("RESET maintenance_work_mem")
    for name in old_names:
        cursor.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {name}")

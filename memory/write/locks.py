"""Writes to one scope's memories take turns.

One lock covers duplicates, keys, versions and conflicts alike. Row locks could not, since the row
that a write races with may not exist yet.
"""

import hashlib
import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import connection


def lock_scopes(scope_ids: Iterable[UUID]) -> None:
    """Held until the transaction ends. Taken in one order, so that two callers cannot deadlock."""
    for scope_id in sorted(set(scope_ids)):
        lock(scope_id.bytes)


def lock(name: bytes) -> None:
    """`name` must be random in its first eight bytes, as ids and digests are."""
    if not connection.in_atomic_block:
        raise RuntimeError("A lock needs a transaction.")
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [int.from_bytes(name[:8], signed=True)])


@contextmanager
def alone_with(name: str, *, patience: float = 0) -> Iterator[bool]:
    """Whether this worker has the named work to itself. It blocks no write.

    The lock is the connection's, so it spans transactions and ends if the worker is killed.
    """
    # Locks of two numbers are apart from those of one.
    key = list(struct.unpack("ii", hashlib.sha256(name.encode()).digest()[:8]))
    deadline = time.monotonic() + patience
    while not (is_ours := _ask("pg_try_advisory_lock", key)) and time.monotonic() < deadline:
        time.sleep(0.02)
    try:
        yield is_ours
    finally:
        if is_ours:
            _ask("pg_advisory_unlock", key)


def _ask(function: str, key: list[int]) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s::integer, %s::integer)", key)
        return bool(cursor.fetchone()[0])

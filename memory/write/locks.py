"""Writes to one scope's memories take turns.

One lock covers duplicates, keys, versions and conflicts alike. Row locks could not, since the row
that a write races with may not exist yet.
"""

from collections.abc import Iterable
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

"""Advisory locks that serialise the writes to one scope.

One lock covers duplicates, keys, versions and conflicts. Row locks could not, since the row that a
write races with may not exist yet.
"""

import hashlib
import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import connection

from lorecore import long_work

# The timeout is set first, and holds for the row locks in the rest of the transaction too.
LOCK = """
    SELECT set_config('lock_timeout', coalesce(%s, current_setting('lock_timeout')), true),
        pg_advisory_xact_lock(%s)
"""


def lock_scopes(scope_ids: Iterable[UUID]) -> None:
    """Held until the transaction ends. Taken in one order, so that two callers cannot deadlock."""
    for scope_id in sorted(set(scope_ids)):
        lock(scope_id.bytes)


def lock(name: bytes) -> None:
    """The first eight bytes of `name` must be random, as they are in ids and hashes."""
    if not connection.in_atomic_block:
        raise RuntimeError("A lock needs a transaction.")
    with connection.cursor() as cursor:
        cursor.execute(LOCK, [long_work.lock_wait(), int.from_bytes(name[:8], signed=True)])
    long_work.note_write()


@contextmanager
def alone_with(name: str, *, patience: float = 0) -> Iterator[bool]:
    """Try to lock the named work for this worker, and yield whether that succeeded.

    The lock blocks no write. It belongs to the connection, so it spans transactions and ends if the
    worker is killed.
    """
    # Postgres keeps two-integer keys apart from the single-integer keys that `lock` uses.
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

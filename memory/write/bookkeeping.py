"""The writes that a read makes in passing: its trace, its counts and what its session holds.

They never fail the read, and its reply does not wait for the disk. A crash can lose the last
moment's rows, and nothing else.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

from django.db import DatabaseError, InterfaceError, connection, transaction

from lorecore.statements import fetch

logger = logging.getLogger(__name__)

# A statement for `write` selects or returns this.
UNHURRIED = "CASE WHEN %(unhurried)s THEN set_config('synchronous_commit', 'off', true) END"


@contextmanager
def best_effort(failure: str) -> Iterator[None]:
    """A database error ends the block, and is only logged, after the words `failure`."""
    try:
        # A failed statement would otherwise spoil the caller's transaction.
        with transaction.atomic() if connection.in_atomic_block else nullcontext():
            yield
    except (DatabaseError, InterfaceError) as error:
        logger.warning("%s: %s.", failure, type(error).__name__)


def write(statement: str, values: Mapping[str, Any]) -> None:
    """A transaction that is under way may hold other writes, so it still waits for the disk."""
    fetch(statement, {**values, "unhurried": not connection.in_atomic_block}, prepare=True)

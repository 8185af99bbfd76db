"""Keeps background tasks from waiting for a long transaction, such as a large erasure.

A task has one thread for all organisations, so they would all wait with it.
"""

import threading
from collections.abc import Callable, Iterable
from datetime import timedelta
from uuid import UUID

from django.db import OperationalError

from lorecore import long_work
from lorecore.statements import fetch
from permissions.models import Scope

LONG = timedelta(seconds=1)
LOCK_WAIT = "1s"
# `classid` is the first four bytes of a lock's name, which for a scope is its id.
HELD_LONG = """
    SELECT classid::bigint FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND objsubid = 1 AND granted
        AND datname = current_database() AND xact_start <= clock_timestamp() - %s
"""

_turn = threading.local()
# The organisations in whose work a task has lately met a lock.
_blocked: set[UUID] = set()


def held_long(scopes: Iterable[Scope]) -> list[Scope]:
    """Those that a long transaction has locked."""
    held = {prefix for (prefix,) in fetch(HELD_LONG, [LONG])}
    return [scope for scope in scopes if int.from_bytes(scope.id.bytes[:4]) in held]


def begin_turn(organisation_id: UUID) -> bool:
    """False if its work would only meet the same lock again."""
    if organisation_id in _blocked:
        if held_long(Scope.objects.filter(organisation=organisation_id)):
            return False
        _blocked.discard(organisation_id)
    _turn.organisation_id = organisation_id
    return True


def without_waiting(run: Callable[[], int], *, at_most: str = "") -> Callable[[], int]:
    """A turn that meets a lock is rolled back. It still counts, so that the next one follows."""

    def take_turn() -> int:
        try:
            with long_work.waiting_for_locks(at_most or LOCK_WAIT):
                return run()
        except OperationalError as error:
            if not long_work.is_lock_timeout(error):
                raise
            _blocked.add(_turn.organisation_id)
            return 1

    return take_turn

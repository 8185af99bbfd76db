"""Lets a request give its web thread back, and be run again from the start.

It does so when its work is long, or when a lock keeps it waiting. That is safe only until it has
committed a write. Outside a web thread, as in a worker or a command, nothing moves.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any
from uuid import UUID
from weakref import WeakSet

from django.conf import settings
from django.db import OperationalError, transaction
from django.db.models import QuerySet
from psycopg.errors import LockNotAvailable

from lorecore.errors import RateLimited

# Each of these is about a quarter of a second's work. Past it, a request is long.
MOST_CHARACTERS = 300_000
MOST_MEMORIES = 250
MOST_MESSAGES = 1_000
MOST_PASSAGES = 400
MOST_TRACES = 5_000
MOST_BODY_BYTES = 4 * 1024 * 1024

BRIEF_LOCK_WAIT = "250ms"
RETRY_SECONDS = 5


class Line(StrEnum):
    """What a request waits for. An organisation runs one of each at a time."""

    LOCK = auto()
    ERASURE = auto()
    IMPORT = auto()
    EXPORT = auto()
    WRITE = auto()


@dataclass
class Attempt:
    """One run of a request in a web thread."""

    # It has had its turn in a line, and now waits for locks in its thread.
    is_rerun: bool = False
    is_repeatable: bool = True
    # Set if it gave up its thread.
    line: Line | None = None
    organisation_id: UUID | None = None


class Moved(Exception):
    """Rolls the request back. It is no `Problem`, which a batch would report as one item's."""


class Busy(RateLimited):
    code = "busy"

    def __init__(self) -> None:
        super().__init__(
            "This waited too long for other work in your organisation, such as a large erasure "
            "or import, and was not finished. Try again shortly.",
            retry_after=RETRY_SECONDS,
        )


_attempt: ContextVar[Attempt | None] = ContextVar("attempt", default=None)
_lock_wait: ContextVar[str | None] = ContextVar("lock_wait", default=None)
_bounded: WeakSet[Any] = WeakSet()


def current() -> Attempt | None:
    return _attempt.get()


@contextmanager
def attempting(attempt: Attempt | None) -> Iterator[None]:
    """With None, what is written inside does not stop the request from being run again."""
    token = _attempt.set(attempt)
    try:
        yield
    finally:
        _attempt.reset(token)


def is_rerun() -> bool:
    attempt = current()
    return attempt is not None and attempt.is_rerun


def move_if(line: Line, is_long: Callable[[], bool]) -> None:
    """Stop here if the work is long. The request then starts again in a process of its own."""
    if (attempt := current()) and attempt.is_repeatable and is_long():
        attempt.line = line
        raise Moved


def move_if_over(line: Line, rows: QuerySet, most: int) -> None:
    move_if(line, rows[most:].exists)


def note_write() -> None:
    """Once the present transaction commits, the request must not be run again."""
    if attempt := current():
        transaction.on_commit(lambda: setattr(attempt, "is_repeatable", False))


@contextmanager
def waiting_for_locks(at_most: str) -> Iterator[None]:
    """For background work, which can leave off anywhere and come back later."""
    token = _lock_wait.set(at_most)
    try:
        yield
    finally:
        _lock_wait.reset(token)


@contextmanager
def giving_up_at_locks(*, after: str) -> Iterator[None]:
    """For a part of a request that can be left out. A lock ends the block, and not the request."""
    try:
        with waiting_for_locks(after):
            yield
    except OperationalError as error:
        if not is_lock_timeout(error):
            raise


def longest_lock_wait() -> str:
    return f"{settings.TEAMLORE_WAIT_SECONDS}s"


def lock_wait() -> str | None:
    """How long to wait for a lock now. None leaves it to the connection."""
    return _lock_wait.get() or (BRIEF_LOCK_WAIT if _impatient_attempt() else None)


def is_lock_timeout(error: BaseException) -> bool:
    return isinstance(error.__cause__, LockNotAvailable)


def after_lock_timeout() -> Busy:
    """The refusal. If the wait was only brief, its client never sees it."""
    if attempt := _impatient_attempt():
        attempt.line = Line.LOCK
    return Busy()


def bound_lock_waits(connection: Any, **_: Any) -> None:
    """For the connections of a process that serves requests."""
    if connection.connection not in _bounded:
        with connection.wrap_database_errors:
            connection.connection.execute(f"SET lock_timeout = '{longest_lock_wait()}'")
        _bounded.add(connection.connection)


def _impatient_attempt() -> Attempt | None:
    attempt = current()
    return attempt if attempt and attempt.is_repeatable and not attempt.is_rerun else None

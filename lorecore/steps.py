"""A call that may have to wait is a generator, which yields wherever it would hold up its thread.

The web server goes on with it later (`memory.api.waiting`). Any other caller uses `finish`.
"""

from collections.abc import Callable, Generator
from typing import NamedTuple, TypeVar
from uuid import UUID

Result = TypeVar("Result")


class ForWorker(NamedTuple):
    """A worker has been asked to do this. A caller may wait a moment instead of doing it."""

    work: Callable[[], object]


class Slow(NamedTuple):
    """The caller must do this, and it mostly waits for another service."""

    work: Callable[[], object]
    organisation_id: UUID


Step = ForWorker | Slow
Steps = Generator[Step, None, Result]


def finish(steps: Steps[Result]) -> Result:
    """Do all the work in this thread."""
    while True:
        try:
            step = next(steps)
        except StopIteration as end:
            return end.value
        step.work()

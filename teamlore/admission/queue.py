"""A fair queue for a web process's threads. It is used from the event loop only."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from enum import Enum
from typing import NamedTuple

from lorecore.errors import Overloaded

# So many may always wait in a lane. More may while it moves quickly, up to the second number.
BURST = 32
LONGEST_QUEUE = 64


class Priority(Enum):
    """The value is how many threads a tenant may hold for each one that stays free."""

    URGENT = 4
    NORMAL = 2
    ANONYMOUS = 1 / 3


class Lane(NamedTuple):
    tenant: Hashable
    priority: Priority


class FairQueue:
    """A free thread goes to the tenant that holds fewest, and to its urgent requests first.

    Nothing takes a thread back from a blocked request, so no tenant is given the last ones.
    """

    def __init__(self, *, threads: int, patience: float) -> None:
        self._threads = threads
        self._patience = patience
        self._held: Counter[Hashable] = Counter()
        # The lanes in the order of their turns, each with its requests' times of arrival.
        self._waiting: dict[Lane, dict[asyncio.Future[None], float]] = {}

    @asynccontextmanager
    async def turn(self, lane: Lane) -> AsyncIterator[None]:
        """Raises Overloaded if the lane is full, or after `patience`: twice that if it moves."""
        loop = asyncio.get_running_loop()
        if self._is_full(lane, loop.time()):
            raise Overloaded
        admitted: asyncio.Future[None] = loop.create_future()
        self._waiting.setdefault(lane, {})[admitted] = loop.time()
        try:
            self._admit()
            if not admitted.done():
                first = next(iter(self._waiting[lane]))
                await asyncio.wait([admitted], timeout=self._patience)
                if first.done():
                    await asyncio.wait([admitted], timeout=self._patience)
            if not admitted.done():
                raise Overloaded
            yield
        finally:
            if admitted.done():
                self._held -= Counter([lane.tenant])
                self._admit()
            else:
                del self._waiting[lane][admitted]
                if not self._waiting[lane]:
                    del self._waiting[lane]

    def _is_full(self, lane: Lane, now: float) -> bool:
        waiting = self._waiting.get(lane, {})
        if len(waiting) < BURST:
            return False
        is_slow = now - next(iter(waiting.values())) > self._patience / 4
        return is_slow or len(waiting) >= LONGEST_QUEUE

    def _admit(self) -> None:
        while lane := min(filter(self._has_room, self._waiting), key=self._rank, default=None):
            waiting = self._waiting.pop(lane)
            first = next(iter(waiting))
            del waiting[first]
            if waiting:
                self._waiting[lane] = waiting
            self._held[lane.tenant] += 1
            first.set_result(None)

    def _has_room(self, lane: Lane) -> bool:
        free, held = self._threads - self._held.total(), self._held[lane.tenant]
        return free > 1 and held < lane.priority.value * free if held else free > 0

    def _rank(self, lane: Lane) -> tuple[int, bool]:
        return self._held[lane.tenant], lane.priority is not Priority.URGENT

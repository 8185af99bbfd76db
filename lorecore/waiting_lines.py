"""Where requests that gave up their threads wait for a turn, in the event loop."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Hashable
from contextlib import AsyncExitStack, asynccontextmanager
from uuid import UUID
from weakref import WeakValueDictionary

from django.conf import settings

from lorecore.long_work import Attempt, Busy, Line

# The long requests that run at once: in all, and of one organisation.
MOST_RUNNING = 6
MOST_RUNNING_EACH = 3
MOST_WAITING_EACH = 256

_places: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()
_waiting: Counter[UUID | None] = Counter()


def waiting(organisation_id: UUID | None) -> int:
    return _waiting[organisation_id]


@asynccontextmanager
async def turn(attempt: Attempt) -> AsyncIterator[None]:
    """Raises `Busy` if it does not come.

    A request joins the shared line only from the head of its own, so organisations take turns.
    """
    organisation = attempt.organisation_id
    limits: dict[Hashable, int] = {(organisation, attempt.line): 1}
    if attempt.line != Line.LOCK:
        limits |= {organisation: MOST_RUNNING_EACH, "all": MOST_RUNNING}
    if waiting(organisation) >= MOST_WAITING_EACH:
        raise Busy
    async with AsyncExitStack() as taken:
        _waiting[organisation] += 1
        try:
            async with asyncio.timeout(settings.TEAMLORE_WAIT_SECONDS):
                for key, most in limits.items():
                    places = _places.setdefault(key, asyncio.Semaphore(most))
                    await taken.enter_async_context(places)
        except TimeoutError:
            raise Busy from None
        finally:
            _waiting[organisation] -= 1
        yield

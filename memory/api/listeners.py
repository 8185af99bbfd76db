"""What an organisation's sockets share: one Valkey subscription, one timer and one reader."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from channels.layers import get_channel_layer
from redis import RedisError

from lorecore.wakeups import group_name
from memory.api.batches import BatchReader, LoadActors
from permissions.models import Organisation

POLL_SECONDS = 3
# Lets a burst of writes arrive as one batch.
GATHER_SECONDS = 0.02
RETRY_SECONDS = 2

logger = logging.getLogger(__name__)


class Listener:
    """Wakes all the sockets together, so that their events are read in one batch."""

    def __init__(self, organisation: Organisation, load_actors: LoadActors) -> None:
        self.reader = BatchReader(organisation, load_actors)
        self.waiters: set[asyncio.Event] = set()
        self._heard = asyncio.Event()
        self._tasks = [
            asyncio.create_task(work) for work in (self._listen(organisation.id), self._wake())
        ]

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _wake(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._heard.wait()
            await asyncio.sleep(GATHER_SECONDS)
            self._heard.clear()
            for woken in self.waiters:
                woken.set()

    async def _listen(self, organisation_id: UUID) -> None:
        layer = get_channel_layer()
        while True:
            try:
                channel = await layer.new_channel()
                try:
                    await layer.group_add(group_name(organisation_id), channel)
                    while True:
                        # Also set on the first pass, in case a wake-up came before subscribing.
                        self._heard.set()
                        await layer.receive(channel)
                finally:
                    with suppress(RedisError, OSError):
                        await layer.group_discard(group_name(organisation_id), channel)
            except (RedisError, OSError):
                pass  # Valkey is down. The sockets poll until it is back.
            except Exception:
                logger.exception("The subscription to wake-ups failed.")
            await asyncio.sleep(RETRY_SECONDS)


_listeners: dict[UUID, Listener] = {}


@contextmanager
def listening(
    organisation: Organisation, load_actors: LoadActors
) -> Iterator[tuple[asyncio.Event, BatchReader]]:
    """The event is set at each wake-up, and every few seconds in case one was lost."""
    if organisation.id not in _listeners:
        _listeners[organisation.id] = Listener(organisation, load_actors)
    listener = _listeners[organisation.id]
    woken = asyncio.Event()
    listener.waiters.add(woken)
    try:
        yield woken, listener.reader
    finally:
        listener.waiters.remove(woken)
        if not listener.waiters:
            del _listeners[organisation.id]
            listener.stop()

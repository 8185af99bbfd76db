"""One channel-layer subscription for each organisation, however many of its sockets are open."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from channels.layers import get_channel_layer

from permissions.wakeups import group_name

RETRY_SECONDS = 2

_listeners: dict[UUID, tuple[asyncio.Task, set[asyncio.Event]]] = {}


@contextmanager
def listening(organisation_id: UUID) -> Iterator[asyncio.Event]:
    """An event that is set at each wake-up. It stays quiet while Valkey is down."""
    if organisation_id not in _listeners:
        fresh: set[asyncio.Event] = set()
        _listeners[organisation_id] = asyncio.create_task(_listen(organisation_id, fresh)), fresh
    task, waiters = _listeners[organisation_id]
    woken = asyncio.Event()
    waiters.add(woken)
    try:
        yield woken
    finally:
        waiters.remove(woken)
        if not waiters:
            del _listeners[organisation_id]
            task.cancel()


async def _listen(organisation_id: UUID, waiters: set[asyncio.Event]) -> None:
    layer = get_channel_layer()
    while True:
        with suppress(Exception):
            channel = await layer.new_channel()
            try:
                await layer.group_add(group_name(organisation_id), channel)
                while True:
                    # First of all too: a wake-up may have gone by before the subscription.
                    for woken in waiters:
                        woken.set()
                    await layer.receive(channel)
            finally:
                with suppress(Exception):
                    await layer.group_discard(group_name(organisation_id), channel)
        await asyncio.sleep(RETRY_SECONDS)

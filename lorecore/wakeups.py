"""Wakes sockets and workers after a commit.

A wake-up has no payload and may be lost: sockets and workers also poll. One thread sends them,
so a request never waits for Valkey and a burst of writes sends only a few.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Hashable
from functools import cache
from uuid import UUID

import redis
from celery import Celery
from celery.exceptions import OperationalError
from channels.layers import get_channel_layer
from django.conf import settings

from lorecore import valkey

PAUSE_SECONDS = 0.02
TIMEOUT_SECONDS = 2
# How long a queued task that nobody picked up keeps others of its name from being queued.
QUEUED_SECONDS = 30

logger = logging.getLogger(__name__)
_waiting: dict[Hashable, Callable[[], object]] = {}
_changed = threading.Condition()
_sender: threading.Thread | None = None


def group_name(organisation_id: UUID) -> str:
    return f"events.{organisation_id}"


def wake_sockets(organisation_id: UUID) -> None:
    def send() -> None:
        message = get_channel_layer().group_send(group_name(organisation_id), {"type": "wake"})
        asyncio.get_event_loop().run_until_complete(asyncio.wait_for(message, TIMEOUT_SECONDS))

    _enqueue(organisation_id, send)


def wake_worker(task: str, argument: str) -> None:
    """Queue a task, unless it is queued already. The task calls `picked_up` first."""

    def send() -> None:
        flag = _queued_flag(task, argument)
        if valkey.attempt(lambda client: client.set(flag, 1, nx=True, ex=QUEUED_SECONDS)):
            _producer().send_task(task, [argument], retry=False, ignore_result=True)

    _enqueue((task, argument), send)


def picked_up(task: str, argument: str) -> None:
    valkey.attempt(lambda client: client.delete(_queued_flag(task, argument)))


@cache
def _producer() -> Celery:
    """Not `current_app`, which has Celery's default broker in a process that never set one up."""
    return Celery(broker=settings.CELERY_BROKER_URL, set_as_current=False, fixups=[])


def _queued_flag(task: str, argument: str) -> str:
    return f"teamlore:queued:{task}:{argument}"


def _enqueue(key: Hashable, send: Callable[[], object]) -> None:
    global _sender
    with _changed:
        _waiting[key] = send
        if _sender is None or not _sender.is_alive():
            _sender = threading.Thread(target=_send_forever, name="wakeups", daemon=True)
            _sender.start()
        _changed.notify()


def _send_forever() -> None:
    asyncio.set_event_loop(asyncio.new_event_loop())
    while True:
        with _changed:
            _changed.wait_for(lambda: _waiting)
            batch = list(_waiting.values())
            _waiting.clear()
        for send in batch:
            try:
                send()
            except (redis.RedisError, OperationalError, OSError) as error:
                logger.warning("A wake-up was lost: %s", type(error).__name__)
            except Exception:
                # A bug. There is no caller to raise it to, and the other wake-ups must go out.
                logger.exception("A wake-up could not be sent.")
        time.sleep(PAUSE_SECONDS)

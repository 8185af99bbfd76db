"""The event feed, live."""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs

from channels.generic.websocket import AsyncWebsocketConsumer
from rest_framework.utils.encoders import JSONEncoder

from memory import limits
from memory.api import feed
from memory.api.listeners import listening
from memory.api.problems import CONTENT_TYPE, as_problem, present_problem
from memory.api.threads import SOCKETS, in_thread
from permissions.actor import Actor
from permissions.errors import Invalid, Problem, Unavailable

POLL_SECONDS = 3
# Lets a burst of writes arrive as one batch.
GATHER_SECONDS = 0.02
SEND_SECONDS = 30
# A close code is this plus the HTTP status: 4401 for a credential that no longer holds.
CLOSE_CODES = 4000
TOO_SLOW = 4408
SERVER_ERROR = 1011

logger = logging.getLogger(__name__)


class EventConsumer(AsyncWebsocketConsumer):
    """Needs `scope["load_actor"]`, which checks the credential anew each time it is called."""

    # Wake-ups come through `listening`, so that a socket opens and lives without Valkey.
    channel_layer_alias = "none"
    pump: asyncio.Task | None = None

    async def connect(self) -> None:
        self.load_actor: Callable[[], Actor] = self.scope["load_actor"]
        try:
            batch = await in_thread(SOCKETS, self._begin)
        except Exception as error:
            await self._refuse(_expected(error))
            return
        await self.accept()
        self.pump = asyncio.create_task(self._deliver(batch))

    async def disconnect(self, code: int) -> None:
        if self.pump:
            self.pump.cancel()

    def _begin(self) -> feed.Batch:
        actor = self.load_actor()
        self.organisation = actor.organisation
        query = parse_qs(self.scope["query_string"].decode(errors="replace"))
        if query.keys() - {"after"}:
            raise Invalid("This socket takes only `after`. Tokens go in the Authorization header.")
        return feed.locate(actor, query.get("after", [feed.NOW])[0])

    def _read(self, place: feed.Place) -> feed.Batch:
        until = feed.head(self.organisation)
        actor = self.load_actor()
        if until <= place.sequence:
            return feed.Batch([], place, has_more=False)
        return feed.read(actor, place, until=until, limit=limits.PAGE)

    async def _deliver(self, batch: feed.Batch) -> None:
        try:
            with listening(self.organisation.id) as woken:
                await self._send_all(batch)
                while True:
                    woken.clear()
                    batch = await self._next(batch.place)
                    await self._send_all(batch)
                    if not batch.has_more:
                        with suppress(TimeoutError):
                            await asyncio.wait_for(woken.wait(), POLL_SECONDS)
                        await asyncio.sleep(GATHER_SECONDS)
        except Problem as problem:
            await self.close(CLOSE_CODES + problem.status, problem.code)
        except TimeoutError:
            await self.close(TOO_SLOW, "too_slow")
        except OSError:
            pass  # The client left during a send.
        except Exception:
            logger.exception("A socket failed.")
            await self.close(SERVER_ERROR)

    async def _next(self, place: feed.Place) -> feed.Batch:
        try:
            return await in_thread(SOCKETS, self._read, place)
        except Exception as error:
            problem = _expected(error)
            if isinstance(problem, Unavailable):
                return feed.Batch([], place, has_more=False)
            raise problem from None

    async def _send_all(self, batch: feed.Batch) -> None:
        async with asyncio.timeout(SEND_SECONDS):
            for event in batch.events:
                await self.send(json.dumps(event, cls=JSONEncoder))

    async def _refuse(self, problem: Problem) -> None:
        if "websocket.http.response" not in self.scope.get("extensions", {}):
            await self.close(CLOSE_CODES + problem.status)
            return
        send: Any = self.base_send
        headers = [(b"content-type", CONTENT_TYPE.encode())]
        await send(
            {"type": "websocket.http.response.start", "status": problem.status, "headers": headers}
        )
        body = json.dumps(present_problem(problem)).encode()
        await send({"type": "websocket.http.response.body", "body": body})


def _expected(error: Exception) -> Problem:
    problem = as_problem(error)
    if problem is None:
        raise error
    return problem

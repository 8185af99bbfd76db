"""The event feed over a websocket."""

import asyncio
import json
import logging
from typing import Any
from urllib.parse import parse_qs

from channels.generic.websocket import AsyncWebsocketConsumer

from lorecore.errors import Invalid, Problem, Unavailable
from memory.api import feed
from memory.api.batches import BatchReader, Delivery, LoadActors, Subscriber, frame_of
from memory.api.listeners import listening
from memory.api.problems import CONTENT_TYPE, present_problem, problem_or_raise
from memory.api.threads import SOCKETS, in_thread

SEND_SECONDS = 30
# A close code is this plus the HTTP status: 4401 for a credential that is no longer valid.
CLOSE_CODES = 4000
TOO_SLOW = 4408
SERVER_ERROR = 1011

logger = logging.getLogger(__name__)


class EventConsumer(AsyncWebsocketConsumer):
    # Wake-ups come through `listening`, so that a socket opens and lives without Valkey.
    channel_layer_alias = "none"
    pump: asyncio.Task | None = None

    def __init__(self, load_actors: LoadActors) -> None:
        super().__init__()
        self.load_actors = load_actors

    async def connect(self) -> None:
        self.headers = headers_of(self.scope)
        try:
            batch = await in_thread(SOCKETS, self._begin)
        except Exception as error:
            await self._refuse(problem_or_raise(error))
            return
        await self.accept()
        self.pump = asyncio.create_task(self._deliver(batch))

    async def disconnect(self, code: int) -> None:
        if self.pump:
            self.pump.cancel()

    def _begin(self) -> feed.Batch:
        [actor] = self.load_actors([self.headers])
        if isinstance(actor, Problem):
            raise actor
        self.organisation = actor.organisation
        query = parse_qs(self.scope["query_string"].decode(errors="replace"))
        if query.keys() - {"after"}:
            raise Invalid("This socket takes only `after`. Tokens go in the Authorization header.")
        first = feed.locate(actor, query.get("after", [feed.NOW])[0])
        self.subscriber = Subscriber(self.headers, first.position.sequence)
        # Compile it now. In a batch, all the other sockets would wait for it.
        self.subscriber.rule.query_for(actor)
        return first

    async def _deliver(self, first: feed.Batch) -> None:
        subscriber = self.subscriber
        try:
            with listening(self.organisation, self.load_actors) as (woken, reader):
                await self._send_all(list(map(frame_of, first.events)))
                while True:
                    woken.clear()
                    frames, subscriber.sequence, has_more = await _next(reader, subscriber)
                    await self._send_all(frames)
                    if not has_more:
                        await woken.wait()
        except Problem as problem:
            await self.close(CLOSE_CODES + problem.status, problem.code)
        except TimeoutError:
            await self.close(TOO_SLOW, "too_slow")
        except OSError:
            pass  # The client left during a send.
        except Exception:
            logger.exception("A socket failed.")
            await self.close(SERVER_ERROR)

    async def _send_all(self, frames: list[str]) -> None:
        async with asyncio.timeout(SEND_SECONDS):
            for frame in frames:
                await self.send(frame)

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


def headers_of(scope: Any) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}


async def _next(reader: BatchReader, subscriber: Subscriber) -> Delivery:
    try:
        return await reader.next_for(subscriber)
    except Exception as error:
        problem = problem_or_raise(error)
        if isinstance(problem, Unavailable):
            return Delivery([], subscriber.sequence)
        raise problem from None

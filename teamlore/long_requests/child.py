"""Starts the process for long requests when one comes, and passes requests and replies along."""

import asyncio
import logging
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from pathlib import Path
from typing import Any

import httpx2
from structlog.contextvars import get_contextvars

from lorecore.errors import Invalid, Unavailable
from teamlore.long_requests.bodies import Message, Receive

Send = Callable[[Message], Awaitable[None]]

# It then ends, so that an idle server does not pay for its memory.
IDLE_SECONDS = 30
# A client that sends or takes nothing for this long is dropped, since others wait for its turn.
STALLED_SECONDS = 60
# Headers about one connection, and those that are set anew.
NOT_FORWARDED = {
    *(b"connection", b"date", b"expect", b"keep-alive", b"transfer-encoding", b"upgrade"),
    *(b"x-forwarded-for", b"x-forwarded-proto", b"x-request-id"),
}
STOPPED = "The server's process for long requests stopped before it answered. Send this again."

logger = logging.getLogger(__name__)


class Child:
    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self._running = 0
        self._ending: asyncio.TimerHandle | None = None

    async def forward(self, scope: Any, receive: Receive, send: Send) -> None:
        """Raises a `Problem` only before it has sent anything."""
        self._running += 1
        if self._ending:
            self._ending.cancel()
        try:
            async with aclosing(await self._reply_to(_request(scope, receive))) as reply:
                await _pass_on(reply, send)
        finally:
            self._running -= 1
            if not self._running:
                self._ending = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.stop)

    def stop(self) -> None:
        if self.process:
            with self.process:
                self.process.kill()
            shutil.rmtree(self._folder, ignore_errors=True)
            self.process = None

    async def _reply_to(self, request: httpx2.Request) -> httpx2.Response:
        try:
            if self.process is None or self.process.poll() is not None:
                self.stop()
                self._start()
            return await self._transport.handle_async_request(request)
        except (OSError, httpx2.TransportError) as error:
            logger.error("The process for long requests failed: %s.", type(error).__name__)
            raise Unavailable(STOPPED) from None

    def _start(self) -> None:
        """The socket listens before the process does, so a request simply waits in it."""
        self._folder = tempfile.mkdtemp(prefix="teamlore-")
        path = str(Path(self._folder, "socket"))
        environment = dict(os.environ)
        # This process counts the request. The other would only leave files of counts behind.
        environment.pop("PROMETHEUS_MULTIPROC_DIR", None)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(path)
            listener.listen()
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __package__, str(listener.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[listener.fileno()],
                env=environment,
            )
        self._transport = httpx2.AsyncHTTPTransport(
            uds=path, verify=False, limits=httpx2.Limits(max_keepalive_connections=0)
        )


async def _pass_on(reply: httpx2.Response, send: Send) -> None:
    async def send_in_time(message: Message) -> None:
        async with asyncio.timeout(STALLED_SECONDS):
            await send(message)

    start = {"status": reply.status_code, "headers": _forwarded(reply.headers.raw)}
    try:
        await send_in_time({"type": "http.response.start", **start})
        async for block in reply.aiter_raw():
            await send_in_time({"type": "http.response.body", "body": block, "more_body": True})
        await send_in_time({"type": "http.response.body"})
    except TimeoutError:
        # The reply is left without its end, so the client cannot take it for whole.
        logger.warning("A client took none of its reply for %s seconds.", STALLED_SECONDS)


def _request(scope: Any, receive: Receive) -> httpx2.Request:
    known = {
        b"x-forwarded-proto": scope["scheme"],
        b"x-forwarded-for": (scope.get("client") or [""])[0],
        b"x-request-id": get_contextvars().get("request_id", ""),
    }
    headers = _forwarded(scope["headers"]) + [(name, one.encode()) for name, one in known.items()]
    return httpx2.Request(
        scope["method"],
        "http://long-requests",
        headers=headers,
        content=_blocks(receive),
        extensions={"target": scope["raw_path"] + b"?" + scope["query_string"]},
    )


def _forwarded(headers: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    # uvicorn keeps a space at the end of a value, which httpx refuses to send.
    tidied = [(name.lower(), value.strip()) for name, value in headers]
    return [(name, value) for name, value in tidied if name not in NOT_FORWARDED]


async def _blocks(receive: Receive) -> AsyncIterator[bytes]:
    while (message := await _receive_in_time(receive))["type"] == "http.request":
        yield message.get("body", b"")
        if not message.get("more_body"):
            return
    raise Invalid("The connection closed before the whole body arrived.")


async def _receive_in_time(receive: Receive) -> Message:
    try:
        async with asyncio.timeout(STALLED_SECONDS):
            return await receive()
    except TimeoutError:
        raise Invalid(f"No more of the body arrived for {STALLED_SECONDS} seconds.") from None

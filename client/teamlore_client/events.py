"""The websocket event feed, which resumes from its cursor after a disconnection."""

import asyncio
import json
import logging
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode

from websockets.asyncio.client import connect as connect_async
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from teamlore_client.credentials import API_PATH
from teamlore_client.errors import error_for
from teamlore_client.transport import backoff
from teamlore_client.types import Event

logger = logging.getLogger("teamlore_client")
_CONNECTION_ERRORS = (OSError, EOFError, WebSocketException)


class Subscription:
    def __init__(self, url: str, headers: dict[str, str], cursor: str) -> None:
        self._url = "ws" + url.removeprefix("http") + API_PATH + "/events"
        self._headers = {"Authorization": headers["Authorization"]}
        self._cursor = cursor
        self._failures = 0

    def blocking(self) -> Iterator[Event]:
        while True:
            try:
                with self._socket() as socket:
                    while True:
                        yield self._read(socket.recv())
            except _CONNECTION_ERRORS as failure:
                time.sleep(self._wait_after(failure))

    async def awaiting(self) -> AsyncIterator[Event]:
        while True:
            try:
                async with connect_async(
                    self._address(), additional_headers=self._headers
                ) as socket:
                    while True:
                        yield self._read(await socket.recv())
            except _CONNECTION_ERRORS as failure:
                await asyncio.sleep(self._wait_after(failure))

    @contextmanager
    def _socket(self) -> Iterator[ClientConnection]:
        with ExitStack() as stack:
            try:
                yield stack.enter_context(
                    connect(self._address(), additional_headers=self._headers)
                )
            finally:
                # Closing waits for the socket's thread, which an exiting interpreter has frozen.
                if sys.is_finalizing():
                    stack.pop_all()

    def _address(self) -> str:
        return f"{self._url}?{urlencode({'after': self._cursor})}"

    def _read(self, frame: str | bytes) -> Event:
        event: Event = json.loads(frame)
        self._cursor = event["cursor"]
        self._failures = 0
        return event

    def _wait_after(self, failure: Exception) -> float:
        """Return the seconds until the next attempt. Raises if the server refused the request."""
        if isinstance(failure, InvalidStatus):
            status = failure.response.status_code
            if status < 500 and status != 429:
                raise error_for(status, bytes(failure.response.body or b"")) from None
        logger.info("The event feed broke (%s); reconnecting.", failure)
        self._failures += 1
        return backoff(self._failures - 1)

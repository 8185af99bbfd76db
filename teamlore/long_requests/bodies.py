"""A request's body that can be read again from its start."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from teamlore.chunked_bodies import SPOOL_IN_MEMORY_BYTES

Message = Any
Receive = Callable[[], Awaitable[Message]]

BLOCK_BYTES = 256 * 1024


class Body:
    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        # On disk it has no name, so it goes with the request, or with the process.
        self._kept = tempfile.SpooledTemporaryFile(SPOOL_IN_MEMORY_BYTES)  # noqa: SIM115
        self._size = self._position = 0
        self._has_ended = False
        # False once something was read that could not be kept.
        self.is_whole = True

    def close(self) -> None:
        with suppress(OSError):
            self._kept.close()

    def reader(self, *, is_last: bool = False) -> Receive:
        """An ASGI `receive`. The last one keeps nothing more, since an import may be gigabytes."""
        self._position, is_first = 0, True

        async def receive() -> Message:
            nonlocal is_first
            is_kept = self._position < self._size or (is_first and self._has_ended)
            is_first = False
            if not is_kept:
                message = await (self._receive() if is_last else self._receive_and_keep())
                self._position = self._size
                return message
            self._kept.seek(self._position)
            block = self._kept.read(BLOCK_BYTES)
            self._position += len(block)
            has_more = self._position < self._size or not self._has_ended
            return {"type": "http.request", "body": block, "more_body": has_more}

        return receive

    async def is_abandoned(self) -> bool:
        """Whether the client has hung up. It does not wait to find out."""
        with suppress(TimeoutError):
            async with asyncio.timeout(0):
                return bool((await self._receive_and_keep())["type"] == "http.disconnect")
        return False

    async def _receive_and_keep(self) -> Message:
        message = await self._receive()
        if message["type"] == "http.request" and self.is_whole:
            try:
                self._kept.seek(self._size)
                self._size += self._kept.write(message.get("body", b""))
                self._kept.flush()
            except OSError:
                # The disk is full. A request that only reads must still work.
                self.is_whole = False
            else:
                self._has_ended = not message.get("more_body")
        return message

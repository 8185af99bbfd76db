"""Runs Django's synchronous views in a pool of threads, for an ASGI server.

Django's ASGI handler and a2wsgi both cross between the loop and a thread several times a request,
which together takes longer than most queries. An ordinary request crosses once here.
"""

import asyncio
import contextvars
import io
import tempfile
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from a2wsgi.wsgi import Body, build_environ

from lorecore import limits

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]

# A body up to this long is read before a thread is taken. A longer one is read as the view asks.
READ_AHEAD_BYTES = 64 * 1024
SPOOL_IN_MEMORY_BYTES = 1024 * 1024


class Bridge:
    def __init__(self, application: Callable[..., Any], *, threads: int) -> None:
        self._application = application
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix="web")

    async def __call__(self, scope: Any, receive: Any, send: Send) -> None:
        loop = asyncio.get_running_loop()
        environ: Any = build_environ(scope, Body(loop, receive))
        if _is_short(environ.get("CONTENT_LENGTH", "")):
            environ["wsgi.input"] = await _whole_body(receive)

        def send_now(message: Message) -> None:
            sending: Any = send(message)
            asyncio.run_coroutine_threadsafe(sending, loop).result()

        context = contextvars.copy_context()
        unsent = await loop.run_in_executor(
            self._threads, context.run, self._respond, environ, send_now
        )
        for message in unsent:
            await send(message)

    def _respond(self, environ: dict[str, Any], send_now: Callable[[Message], None]) -> list:
        """Gives the messages that are left to send. A stream goes at the client's pace."""
        start: Message = {"type": "http.response.start"}

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            start["status"] = int(status.partition(" ")[0])
            start["headers"] = [
                (name.lower().encode("latin-1"), value.strip().encode("latin-1"))
                for name, value in headers
            ]

        if "HTTP_TRANSFER_ENCODING" in environ and not environ.get("CONTENT_LENGTH"):
            _count_chunked_body(environ)
        response = self._application(environ, start_response)
        try:
            if not response.streaming:
                return [start, {"type": "http.response.body", "body": response.content}]
            send_now(start)
            for piece in response:
                send_now({"type": "http.response.body", "body": piece, "more_body": True})
            return [{"type": "http.response.body"}]
        finally:
            response.close()


def _is_short(length: str) -> bool:
    return length.isdecimal() and len(length) < 10 and 0 < int(length) <= READ_AHEAD_BYTES


async def _whole_body(receive: Any) -> io.BytesIO:
    body, has_more = b"", True
    while has_more:
        message = await receive()
        body += message.get("body", b"")
        has_more = message.get("more_body", False)
    return io.BytesIO(body)


def _count_chunked_body(environ: dict[str, Any]) -> None:
    """Django reads a body with no length as empty."""
    spool = tempfile.SpooledTemporaryFile(SPOOL_IN_MEMORY_BYTES)  # noqa: SIM115
    # One piece past the limit is enough for the route to refuse it.
    while spool.tell() <= limits.BODY_BYTES:
        piece = environ["wsgi.input"].read(SPOOL_IN_MEMORY_BYTES)
        if not piece:
            break
        spool.write(piece)
    environ.update({"CONTENT_LENGTH": str(spool.tell()), "wsgi.input": spool})
    spool.seek(0)

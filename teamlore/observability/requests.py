"""Gives every request, MCP call and socket an id, a log line and a count."""

import logging
import re
import secrets
import time
from collections.abc import Awaitable, Callable, MutableMapping
from functools import lru_cache
from typing import Any

from django.urls import Resolver404, resolve
from structlog.contextvars import bound_contextvars

from teamlore.observability import metrics

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Any, Any, Any], Awaitable[None]]

logger = logging.getLogger(__name__)

HEADER = b"x-request-id"
ACCEPTABLE_ID = re.compile(rb"[A-Za-z0-9_.-]{8,64}")
METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
LOGGED_ONLY_ON_ERROR = {"/healthz", "/readyz", "/metrics", "/static"}
SOCKET_STATUS = {"websocket.accept": 101, "websocket.close": 403}


class ObservabilityMiddleware:
    """It also serves `/metrics`, so that metrics work while all of Django's threads are busy."""

    def __init__(self, application: Application) -> None:
        self.application = application

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.application(scope, receive, send)
            return
        request_id = _request_id(scope)
        path = scope["path"]
        started = time.perf_counter()
        status = 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (HEADER, request_id)]
            status = status or message.get("status") or SOCKET_STATUS.get(message["type"], 0)
            await send(message)

        with bound_contextvars(request_id=request_id.decode()):
            try:
                if scope["type"] == "websocket":
                    with metrics.OPEN_SOCKETS.track_inprogress():
                        await self.application(scope, receive, send_with_id)
                elif path == "/metrics" and metrics.is_enabled():
                    await metrics.respond(scope, send_with_id)
                else:
                    await self.application(scope, receive, send_with_id)
            finally:
                _record(scope, _route(path), status or 500, time.perf_counter() - started)


def _request_id(scope: Message) -> bytes:
    """A proxy's or client's own id is kept, so that its logs and these can be joined."""
    for name, value in scope["headers"]:
        if name == HEADER and ACCEPTABLE_ID.fullmatch(value):
            return value
    return secrets.token_hex(8).encode()


@lru_cache(maxsize=64)
def _route(path: str) -> str:
    """The pattern that matched, never the path itself."""
    bare = path.rstrip("/") or "/"
    if bare in ("/healthz", "/mcp", "/metrics"):
        return bare
    if path.startswith("/static/"):
        return "/static"
    for candidate in (path, bare):
        try:
            return f"/{resolve(candidate).route}"
        except Resolver404:
            continue
    return "unmatched"


def _record(scope: Message, route: str, status: int, seconds: float) -> None:
    if scope["type"] == "websocket":
        method = "SOCKET"
    else:
        method = scope["method"] if scope["method"] in METHODS else "OTHER"
        metrics.REQUEST_SECONDS.labels(method, route).observe(seconds)
    metrics.REQUESTS.labels(method, route, status).inc()
    if status >= 400 or route not in LOGGED_ONLY_ON_ERROR:
        fields = {
            "method": method,
            "route": route,
            "status": status,
            "ms": round(seconds * 1000, 1),
            "client": (scope.get("client") or [None])[0],
        }
        logger.info("request", extra={"fields": fields})

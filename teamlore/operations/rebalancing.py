"""Spreads kept-alive connections over the web processes that share a port.

The process that wakes first may accept a whole burst of connections, and would keep them. So one
that has several requests in hand now and then asks a client to connect again, and a less busy
process is quicker to accept it.
"""

import time

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

INTERVAL_SECONDS = 0.1


class Rebalancing:
    def __init__(self, application: ASGIApp) -> None:
        self.application = application
        self._requests = 0
        self._next_at = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # MCP's stream stays open, which is no sign of being busy.
        if scope["type"] != "http" or (scope["method"], scope["path"]) == ("GET", "/mcp"):
            await self.application(scope, receive, send)
            return

        async def send_and_close(message: Message) -> None:
            # Not on a refusal: closing with its body unread could cost the client the reply.
            is_success = message["type"] == "http.response.start" and message["status"] < 300
            if is_success and self._requests > 1 and (now := time.monotonic()) >= self._next_at:
                self._next_at = now + INTERVAL_SECONDS
                MutableHeaders(scope=message)["connection"] = "close"
            await send(message)

        self._requests += 1
        try:
            await self.application(scope, receive, send_and_close)
        finally:
            self._requests -= 1

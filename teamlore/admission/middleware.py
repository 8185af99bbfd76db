"""ASGI middleware: a request waits for its turn in the event loop, where it holds no thread."""

from collections.abc import Mapping
from contextlib import AsyncExitStack
from functools import cache

from django.template.loader import render_to_string
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agents.tenants import Tenants
from lorecore.errors import Overloaded
from memory.api.problems import problem_response
from memory.api.sockets import headers_of
from teamlore.admission.queue import FairQueue, Lane, Priority
from teamlore.chunked_bodies import RECEIVED_BODY

# A hook asks `/me` for its scopes before a check, and to learn that a slow server is still up.
URGENT_ROUTES = {("POST", "/api/v1/check"), ("GET", "/api/v1/me")}
# A body up to this size is received first, so that a slow sender holds no thread.
SMALL_BODY_BYTES = 64 * 1024


class Admission:
    """With `until_reply`, a turn ends as the reply starts: for streams that hold no thread."""

    def __init__(
        self, application: ASGIApp, queue: FairQueue, tenants: Tenants, *, until_reply: bool = False
    ) -> None:
        self.application = application
        self.queue = queue
        self.tenants = tenants
        self.until_reply = until_reply

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = headers_of(scope)
        if 0 < int(headers.get("content-length", 0)) <= SMALL_BODY_BYTES:
            if (body := await _whole_body(receive)) is None:
                await Response(status_code=400)(scope, receive, send)
                return
            receive, scope[RECEIVED_BODY] = _replaying(body, receive), body
        lane = await self._lane(scope, headers)
        async with AsyncExitStack() as turn:
            try:
                await turn.enter_async_context(self.queue.turn(lane))
            except Overloaded as problem:
                await _refusal(problem, headers)(scope, receive, send)
                return

            async def leave_and_send(message: Message) -> None:
                await turn.aclose()
                await send(message)

            await self.application(scope, receive, leave_and_send if self.until_reply else send)

    async def _lane(self, scope: Scope, headers: Mapping[str, str]) -> Lane:
        path = scope["path"].removesuffix("/")
        # These have lanes of their own, so that a flood of strangers does not refuse them.
        if path.startswith("/static/"):
            return Lane("static", Priority.ANONYMOUS)
        if path == "/readyz":
            return Lane("readiness", Priority.ANONYMOUS)
        if not (organisation := await self.tenants.organisation_of(headers)):
            return Lane("strangers", Priority.ANONYMOUS)
        is_mcp_check = path == "/mcp" and headers.get("mcp-name") == "check"
        is_urgent = is_mcp_check or (scope["method"], path) in URGENT_ROUTES
        return Lane(organisation, Priority.URGENT if is_urgent else Priority.NORMAL)


async def _whole_body(receive: Receive) -> bytes | None:
    """None if the client hangs up first."""
    body = bytearray()
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if not message.get("more_body"):
            return bytes(body)
    return None


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _refusal(problem: Overloaded, headers: Mapping[str, str]) -> Response:
    if "text/html" in headers.get("accept", "") or "hx-request" in headers:
        wait = {"Retry-After": str(problem.retry_after), "Cache-Control": "no-store"}
        return HTMLResponse(busy_page(), problem.status, wait)
    reply = problem_response(problem)
    return Response(reply.content, reply.status_code, dict(reply.headers))


@cache
def busy_page() -> str:
    return render_to_string("busy.html", {"problem": Overloaded()})

"""MCP over streamable HTTP. It keeps no sessions, so any web process can take any call."""

import json
from functools import partial
from typing import Any

from django.conf import settings
from django.utils import timezone
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from agents import throttles
from agents.authentication import actor_of, find_token
from agents.mcp import sessions
from agents.mcp.schemas import tool_schema
from agents.mcp.tools import INSTRUCTIONS, TOOLS
from agents.models import Token
from agents.oauth import discovery
from lorecore import limits
from lorecore.errors import Invalid, NotFound, Problem, Unauthenticated
from lorecore.zones import caller_zone
from memory.api.endpoints import about_named
from memory.api.inputs import validate
from memory.api.parsing import check_values, parse_json
from memory.api.problems import present_problem, problem_or_raise, problem_response
from memory.api.sockets import headers_of
from memory.api.threads import TOOLS as TOOL_THREADS
from memory.api.threads import in_thread


class McpApplication:
    """An ASGI application. `manager.run()` must be open for as long as it serves."""

    def __init__(self) -> None:
        server: Server = Server(
            "teamlore",
            instructions=INSTRUCTIONS,
            on_list_tools=_list_tools,
            on_call_tool=_call_tool,
        )
        hosts = [form for host in settings.ALLOWED_HOSTS for form in (host, f"{host}:*")]
        self.manager = StreamableHTTPSessionManager(
            server,
            stateless=True,
            json_response=True,
            max_request_body_size=limits.MCP_BODY_BYTES,
            security_settings=TransportSecuritySettings(
                allowed_hosts=hosts, allowed_origins=settings.CSRF_TRUSTED_ORIGINS
            ),
        )

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        headers = headers_of(scope)
        header = headers.get("authorization", "")
        authenticate = partial(find_token, header, resource=discovery.resource())
        try:
            token = await in_thread(TOOL_THREADS, authenticate)
            body = await _read_body(Request(scope, receive))
            connection = await in_thread(
                TOOL_THREADS, sessions.connection_id, token, scope["method"], headers, body
            )
        except Exception as error:
            refusal = problem_response(problem_or_raise(error))
            if refusal.status_code == Unauthenticated.status:
                refusal["WWW-Authenticate"] = discovery.challenge(
                    host=headers.get("host", ""), sent_token=bool(header)
                )
            reply = Response(refusal.content, refusal.status_code, dict(refusal.headers))
            await reply(scope, receive, send)
        else:
            unread = [{"type": "http.request", "body": body}]

            async def replay() -> Any:
                return unread.pop() if unread else await receive()

            async def send_named(message: Any) -> None:
                if connection and message["type"] == "http.response.start":
                    MutableHeaders(scope=message)[sessions.CONNECTION_HEADER] = connection
                await send(message)

            await self.manager.handle_request({**scope, "token": token}, replay, send_named)


async def _read_body(request: Request) -> bytes:
    """Check the limits here, because the MCP library would parse the whole body first."""
    length = int(request.headers.get("content-length", 0))
    limits.check_size("body", length, limits.MCP_BODY_BYTES, "bytes")
    pieces = bytearray()
    try:
        async for piece in request.stream():
            pieces += piece
            limits.check_size("body", len(pieces), limits.MCP_BODY_BYTES, "bytes")
    except ClientDisconnect:
        raise Invalid("The connection closed before the whole body arrived.") from None
    body = bytes(pieces)
    if len(body) > limits.JSON_VALUES:
        await in_thread(TOOL_THREADS, check_values, body)
    return body


async def _list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
    return types.ListToolsResult(
        tools=[
            types.Tool(
                name=name,
                description=tool.description,
                input_schema=tool_schema(tool.arguments(), tool.unlisted),
                annotations=types.ToolAnnotations(
                    read_only_hint=tool.reads_only, destructive_hint=False, open_world_hint=False
                ),
            )
            for name, tool in TOOLS.items()
        ]
    )


async def _call_tool(context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
    token = context.request.scope["token"]
    try:
        session = sessions.session_of(token, context.request.headers, context.meta or {})
        arguments = call.arguments or {}
        run = timezone.override(caller_zone(context.request.headers, arguments))(_run)
        reply = await in_thread(TOOL_THREADS, run, token, session, call.name, arguments)
    except Exception as error:
        return _refusal(problem_or_raise(error))
    # No `structured_content`: clients would put it before the model, beside the text or instead.
    return types.CallToolResult(content=[types.TextContent(type="text", text=reply)])


def _run(token: Token, session: str, name: str, arguments: dict[str, Any]) -> str:
    if name not in TOOLS:
        raise NotFound(f"There is no such tool. There are: {', '.join(TOOLS)}.")
    tool = TOOLS[name]
    throttles.spend(token, writes=not tool.reads_only)
    # The library's parser accepts NaN, so parse the arguments again as REST does.
    given = parse_json(json.dumps(arguments).encode())
    checked = validate(tool.arguments(), given)
    actor = actor_of(token)
    actor.session = session
    return tool.run(about_named(actor, checked), checked)


def _refusal(problem: Problem) -> types.CallToolResult:
    text = json.dumps(present_problem(problem), ensure_ascii=False, separators=(",", ":"))
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text)],
        structured_content=json.loads(text),
        is_error=True,
    )

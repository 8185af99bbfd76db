"""The one ASGI application: Django for HTTP, Channels for sockets, and MCP at /mcp."""

import os
import threading
from typing import Any

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db.backends.signals import connection_created
from starlette.responses import JSONResponse

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "teamlore.settings")
django_application = get_wsgi_application()

import teamlore.celery  # noqa: E402, F401
from agents.mcp.server import McpApplication  # noqa: E402
from agents.sockets import load_actors  # noqa: E402
from agents.tenants import Tenants  # noqa: E402
from lorecore.long_work import bound_lock_waits  # noqa: E402
from memory.api.sockets import EventConsumer  # noqa: E402
from memory.api.waiting import with_waiting  # noqa: E402
from memory.rules.service import warm_up  # noqa: E402
from teamlore.admission.middleware import Admission  # noqa: E402
from teamlore.admission.queue import FairQueue  # noqa: E402
from teamlore.chunked_bodies import with_content_length  # noqa: E402
from teamlore.long_requests.middleware import LongRequests  # noqa: E402

queue = FairQueue(threads=settings.TEAMLORE_WEB_THREADS, patience=settings.TEAMLORE_QUEUE_SECONDS)
tenants = Tenants(patience=max(settings.TEAMLORE_QUEUE_SECONDS / 2, 1))
# A fixed pool of threads. Django's own ASGI handler would start one for every request.
http: Any = WSGIMiddleware(
    with_content_length(django_application), workers=settings.TEAMLORE_WEB_THREADS
)
http = long_requests = LongRequests(Admission(http, queue, tenants))
http = with_waiting(http)
events = EventConsumer.as_asgi(load_actors=load_actors)
mcp = McpApplication()
tools = Admission(mcp, queue, tenants, until_reply=True)


async def application(scope: Any, receive: Any, send: Any) -> None:
    if scope["type"] == "lifespan":
        await _lifespan(receive, send)
        return
    path = scope["path"].removesuffix("/")
    if scope["type"] == "http" and path == "/healthz":
        await JSONResponse({"status": "ok"})(scope, receive, send)
    elif scope["type"] == "http":
        await (tools if path == "/mcp" else http)(scope, receive, send)
    elif path == "/api/v1/events":
        await events(scope, receive, send)
    else:
        await send({"type": "websocket.close"})


async def _lifespan(receive: Any, send: Any) -> None:
    await receive()
    connection_created.connect(bound_lock_waits)
    threading.Thread(target=warm_up, name="warm-up").start()
    async with mcp.manager.run():
        await send({"type": "lifespan.startup.complete"})
        await receive()
    long_requests.child.stop()
    await send({"type": "lifespan.shutdown.complete"})

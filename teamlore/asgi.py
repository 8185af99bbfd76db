"""The one ASGI application: Django for HTTP, Channels for sockets, and MCP at /mcp."""

import os
import tempfile
import threading
from typing import Any

from a2wsgi import WSGIMiddleware
from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "teamlore.settings")
django_application = get_wsgi_application()

import teamlore.celery  # noqa: E402, F401
from agents.mcp.server import Door  # noqa: E402
from agents.sockets import with_credentials  # noqa: E402
from memory import limits  # noqa: E402
from memory.api.sockets import EventConsumer  # noqa: E402
from memory.recall.check.checking import warm_up  # noqa: E402

SPOOL_IN_MEMORY_BYTES = 1024 * 1024


def _with_content_length(environ: dict[str, Any], start_response: Any) -> Any:
    """Django reads a chunked body as empty, so it is counted first."""
    if "HTTP_TRANSFER_ENCODING" in environ and not environ.get("CONTENT_LENGTH"):
        spool = tempfile.SpooledTemporaryFile(SPOOL_IN_MEMORY_BYTES)  # noqa: SIM115
        # One piece past the limit is enough for the route to refuse it.
        while spool.tell() <= limits.BODY_BYTES:
            piece = environ["wsgi.input"].read(SPOOL_IN_MEMORY_BYTES)
            if not piece:
                break
            spool.write(piece)
        environ.update({"CONTENT_LENGTH": str(spool.tell()), "wsgi.input": spool})
        spool.seek(0)
    return django_application(environ, start_response)


# The views are synchronous, and a plain thread pool runs them faster than Django's ASGI handler.
http: Any = WSGIMiddleware(_with_content_length, workers=settings.TEAMLORE_WEB_THREADS)  # type: ignore[arg-type]
events = with_credentials(EventConsumer.as_asgi())
mcp = Door()


async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
    if scope["type"] == "lifespan":
        await _lifespan(receive, send)
        return
    path = scope["path"].removesuffix("/")
    if scope["type"] == "http":
        await (mcp if path == "/mcp" else http)(scope, receive, send)
    elif path == "/api/v1/events":
        await events(scope, receive, send)
    else:
        await send({"type": "websocket.close"})


async def _lifespan(receive: Any, send: Any) -> None:
    await receive()
    threading.Thread(target=warm_up, name="warm-up").start()
    async with mcp.manager.run():
        await send({"type": "lifespan.startup.complete"})
        await receive()
    await send({"type": "lifespan.shutdown.complete"})

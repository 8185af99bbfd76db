"""The process for long requests: the same Django application, on a socket that it inherits."""

import logging
import os
import shutil
import socket
import sys
import threading
from pathlib import Path
from typing import Any

import uvicorn
from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application
from django.db.backends.signals import connection_created
from structlog.contextvars import bound_contextvars

from lorecore import long_work, waiting_lines
from lorecore.errors import Unavailable
from teamlore.chunked_bodies import with_content_length
from teamlore.embedded.errors import OperatorError

UPGRADED = "The server was upgraded while it ran. Ask whoever runs it to restart it."

logger = logging.getLogger(__name__)


def main() -> None:
    listener = socket.socket(fileno=int(sys.argv[1]))
    folder = Path(listener.getsockname()).parent
    threading.Thread(target=_end_with_parent, args=[folder], daemon=True).start()
    connection_created.connect(long_work.bound_lock_waits)
    django: Any = with_content_length(get_wsgi_application())
    # These need Django to be set up.
    from memory.api.waiting import with_waiting
    from teamlore.long_requests.middleware import refuse
    from teamlore.operations import schema

    http = with_waiting(WSGIMiddleware(django, workers=waiting_lines.MOST_RUNNING))
    refusal = None
    try:
        # This process runs the code that is installed now, which may be newer than its parent's.
        schema.refuse_other_version()
    except OperatorError as error:
        logger.error("Long requests are refused. %s", str(error))
        refusal = Unavailable(UPGRADED)

    async def application(scope: Any, receive: Any, send: Any) -> None:
        if refusal:
            await refuse(refusal, scope, send)
            return
        request_id = dict(scope["headers"])[b"x-request-id"].decode()
        last = long_work.Attempt(is_rerun=True, is_repeatable=False)
        with bound_contextvars(request_id=request_id), long_work.attempting(last):
            await http(scope, receive, send)

    config = uvicorn.Config(
        application,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        # Only the web process can reach the socket.
        forwarded_allow_ips="*",
    )
    try:
        uvicorn.Server(config).run(sockets=[listener])
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _end_with_parent(folder: Path) -> None:
    """Its pipe closes however it ends. Postgres rolls back whatever was under way."""
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main()

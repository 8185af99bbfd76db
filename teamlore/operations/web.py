"""The web server."""

import socket

import uvicorn
from django.conf import settings

from teamlore.asgi import application
from teamlore.observability.requests import Observed
from teamlore.operations import trimming

# Longer than clients and load balancers keep an idle connection, so that they close it first.
KEEP_ALIVE_SECONDS = 75
SHUTDOWN_SECONDS = 3
SOCKET_MESSAGE_BYTES = 65_536  # Clients only listen.


def run(listener: socket.socket) -> None:
    config = uvicorn.Config(
        Observed(application),
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        forwarded_allow_ips=settings.TEAMLORE_TRUSTED_PROXIES,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        ws_max_size=SOCKET_MESSAGE_BYTES,
        # Compression costs memory for every socket, and events are tiny.
        ws_per_message_deflate=False,
    )
    trimming.start()
    uvicorn.Server(config).run(sockets=[listener])

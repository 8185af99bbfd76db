"""The web server."""

import gc
import socket

import uvicorn
from django.conf import settings
from django.urls import get_resolver
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from lorecore import limits
from teamlore.asgi import application
from teamlore.observability.requests import Application, ObservabilityMiddleware
from teamlore.operations import malloc_trim
from teamlore.operations.rebalancing import Rebalancing

# Longer than clients and load balancers keep an idle connection, so that they close it first.
KEEP_ALIVE_SECONDS = 75
SHUTDOWN_SECONDS = 3


class BoundedHeaders(HttpToolsProtocol):
    """Limits the URL, headers and trailers, which httptools would buffer at any length."""

    _buffered = 0

    def data_received(self, data: bytes) -> None:
        self._buffered += len(data)
        super().data_received(data)
        if self._buffered > limits.HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(
                f"The address and headers are over {limits.HEADER_BYTES:,} bytes."
            )

    def on_headers_complete(self) -> None:
        self._buffered = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._buffered = 0
        super().on_body(body)


def configuration(served: Application) -> uvicorn.Config:
    return uvicorn.Config(
        served,
        http=BoundedHeaders,
        lifespan="on",
        # Or a request that arrives before the last reply has ended inherits that one's variables.
        reset_contextvars=True,
        log_config=None,
        access_log=False,
        server_header=False,
        forwarded_allow_ips=settings.TEAMLORE_TRUSTED_PROXIES,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        ws_max_size=limits.SOCKET_MESSAGE_BYTES,
        # Compression costs memory for every socket, and events are tiny.
        ws_per_message_deflate=False,
    )


def run(listener: socket.socket, *, is_shared: bool) -> None:
    served = ObservabilityMiddleware(Rebalancing(application) if is_shared else application)
    config = configuration(served)
    malloc_trim.start()
    # This imports every view now, and not during the first request.
    get_resolver().url_patterns  # noqa: B018
    # Objects made by imports never become garbage, and scanning them would stall requests.
    gc.freeze()
    uvicorn.Server(config).run(sockets=[listener])

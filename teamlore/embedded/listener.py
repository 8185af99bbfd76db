"""The web server's socket. The launcher owns it, so requests wait while the server restarts."""

import errno
import http.client
import socket

from teamlore.embedded.errors import OperatorError

EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def reserve(host: str, port: int) -> socket.socket:
    """Take the port at once. Connections are refused until `open_to_clients`."""
    listener = socket.socket(
        socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP
    )
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
        listener.bind((host, port))
        # Linux lets two sockets with this option share a port until one of them listens.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, False)
    except (OSError, TypeError) as error:
        listener.close()
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise OperatorError(
                f"Port {port} is already in use on {host}: choose another with --port."
            ) from error
        cause = getattr(error, "strerror", error)
        raise OperatorError(f"Cannot listen on {host}, port {port}: {cause}.") from error
    return listener


def open_to_clients(listener: socket.socket) -> None:
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
    listener.listen(2048)


def url(host: str, listener: socket.socket) -> str:
    name = EVERY_ADDRESS.get(host, host) or "127.0.0.1"
    return f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"


def readiness(listen_url: str, *, timeout: float) -> int | None:
    """The status of `/readyz`, or None without an answer. Any proxy setting is ignored."""
    connection = http.client.HTTPConnection(listen_url.removeprefix("http://"), timeout=timeout)
    try:
        connection.request("GET", "/readyz")
        return connection.getresponse().status
    except (OSError, http.client.HTTPException):
        return None
    finally:
        connection.close()

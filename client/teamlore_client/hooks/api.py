"""REST calls from a hook.

Over HTTPS, importing any HTTP library, even httptools, would overrun a hook's start-up budget
(see `bench/hook`).
"""

import io
import json
import os
import socket
from urllib.parse import SplitResult, urlsplit

from teamlore_client import zones
from teamlore_client.credentials import API_PATH
from teamlore_client.errors import Unavailable, error_for

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def call(
    url: str, token: str, method: str, path: str, body: dict | None = None, session: str = ""
) -> dict:
    """Follows no redirect, and sets no timeout: the runner exits at the hook's deadline."""
    server = urlsplit(url)
    if _may_need_proxy(server):
        from teamlore_client.client import Teamlore

        with Teamlore(url, token, retries=0) as lore:
            return lore.session(session).request(method, path, body)
    content = b"" if body is None else json.dumps(body).encode()
    named = f"Teamlore-Session: {session}\r\n" if session else ""
    head = (
        f"{method} {server.path}{API_PATH}{path} HTTP/1.1\r\n"
        f"Host: {server.netloc}\r\n"
        f"Authorization: Bearer {token}\r\n"
        f"{named}User-Agent: teamlore-hook\r\n"
        f"{zones.HEADER}: {zones.machine_zone()}\r\n"
        "Accept: application/json\r\n"
        "Content-Type: application/json\r\n"
        f"Content-Length: {len(content)}\r\n"
        "Connection: close\r\n\r\n"
    )
    try:
        with _connect(server) as connection:
            connection.sendall(head.encode() + content)
            status, reply = _parse(b"".join(iter(lambda: connection.recv(1 << 16), b"")))
        if status >= 300:
            raise error_for(status, reply)
        return json.loads(reply)
    except (OSError, ValueError) as error:
        raise Unavailable(f"No answer from {url}: {error}") from error


def _parse(response: bytes) -> tuple[int, bytes]:
    """The status and body of a whole response. A body that was cut short fails as JSON."""
    head, _, body = response.partition(b"\r\n\r\n")
    if not head.startswith(b"HTTP/1."):
        raise ValueError("the reply is not HTTP" if response else "the connection was closed")
    status = int(head[9:12])
    if status < 200:
        return _parse(body)
    if b"\r\ntransfer-encoding:chunked" not in head.lower().replace(b" ", b""):
        return status, body
    stream, chunks = io.BytesIO(body), []
    while size := int(stream.readline().partition(b";")[0], 16):
        chunks.append(stream.read(size))
        stream.readline()
    return status, b"".join(chunks)


def _may_need_proxy(server: SplitResult) -> bool:
    names = (f"{server.scheme}_proxy", "all_proxy")
    is_set = any(os.environ.get(name) or os.environ.get(name.upper()) for name in names)
    return is_set and server.hostname not in _LOOPBACK


def _connect(server: SplitResult) -> socket.socket:
    name = server.hostname or ""
    # Given a str, `socket` and `ssl` would import the IDNA codec even for an ASCII name.
    host = name.encode("ascii" if name.isascii() else "idna")

    def open_socket(default_port: int) -> socket.socket:
        return socket.create_connection((host, server.port or default_port))  # type: ignore[arg-type]

    if server.scheme != "https":
        return open_socket(80)
    from teamlore_client.hooks import tls

    return tls.connect(host, lambda: open_socket(443))

"""REST calls from a hook, with httptools to parse the response.

Importing httpx or `http.client` would use up a hook's start-up budget (see `bench/hook`).
"""

import json
import os
import socket
from types import SimpleNamespace
from urllib.parse import SplitResult, urlsplit

from httptools import HttpParserError, HttpResponseParser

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
        "Accept: application/json\r\n"
        "Content-Type: application/json\r\n"
        f"Content-Length: {len(content)}\r\n"
        "Connection: close\r\n\r\n"
    )
    chunks: list[bytes] = []
    response = HttpResponseParser(SimpleNamespace(on_body=chunks.append))
    try:
        with _connect(server) as connection:
            connection.sendall(head.encode() + content)
            while data := connection.recv(1 << 16):
                response.feed_data(data)
        if response.get_status_code() >= 300:
            raise error_for(response.get_status_code(), b"".join(chunks))
        return json.loads(b"".join(chunks))
    except (OSError, ValueError, HttpParserError) as error:
        raise Unavailable(f"No answer from {url}: {error}") from error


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

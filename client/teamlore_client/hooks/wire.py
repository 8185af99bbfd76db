"""Just enough HTTP for a hook. Importing `http.client` alone costs three bare interpreters."""

import json
import os
import socket
from urllib.parse import urlsplit

from teamlore_client.credentials import API_PATH
from teamlore_client.errors import Unavailable, error_for

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Wire:
    """It sets no time limit of its own: the runner ends the whole process at its deadline."""

    def __init__(self, url: str, token: str) -> None:
        self._url = url
        self._token = token
        self._parts = urlsplit(url)
        self._host = self._parts.hostname or ""

    def call(self, method: str, path: str, body: dict | None = None) -> dict:
        if self._may_need_proxy():
            from teamlore_client.client import Teamlore

            with Teamlore(self._url, self._token, retries=0) as lore:
                return lore.request(method, path, body)
        try:
            status, content = _parse(self._exchange(self._request(method, path, body)))
            if status >= 300:
                raise error_for(status, content)
            return json.loads(content)
        except (OSError, ValueError, IndexError) as error:
            raise Unavailable(f"No answer from {self._url}: {error}") from error

    def _may_need_proxy(self) -> bool:
        names = (f"{self._parts.scheme}_proxy", "all_proxy")
        is_set = any(os.environ.get(name) or os.environ.get(name.upper()) for name in names)
        return is_set and self._host not in _LOOPBACK

    def _request(self, method: str, path: str, body: dict | None) -> bytes:
        content = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{method} {self._parts.path}{API_PATH}{path} HTTP/1.1\r\n"
            f"Host: {self._parts.netloc}\r\n"
            f"Authorization: Bearer {self._token}\r\n"
            "User-Agent: teamlore-hook\r\n"
            "Accept: application/json\r\n"
            "Content-Type: application/json\r\n"
            f"Content-Length: {len(content)}\r\n"
            "Connection: close\r\n\r\n"
        )
        return head.encode() + content

    def _exchange(self, request: bytes) -> bytes:
        if self._parts.scheme == "https":
            from teamlore_client.hooks import tls

            connection = tls.connect(self._host, lambda: self._open(default_port=443))
        else:
            connection = self._open(default_port=80)
        with connection:
            connection.sendall(request)
            return b"".join(iter(lambda: connection.recv(1 << 16), b""))

    def _open(self, *, default_port: int) -> socket.socket:
        # As bytes, the name goes round the import of the IDNA codec.
        host = self._host.encode() if self._host.isascii() else self._host
        return socket.create_connection((host, self._parts.port or default_port))  # type: ignore[arg-type]


def _parse(reply: bytes) -> tuple[int, bytes]:
    head, _, content = reply.partition(b"\r\n\r\n")
    status = int(head.split(maxsplit=2)[1])
    if b"\ntransfer-encoding:chunked" not in head.lower().replace(b" ", b""):
        return status, content
    chunks: list[bytes] = []
    position = 0
    while True:
        start = content.index(b"\r\n", position) + 2
        size = int(content[position:start].split(b";")[0], 16)
        if not size:
            return status, b"".join(chunks)
        chunks.append(content[start : start + size])
        position = start + size + 2

"""A relay in front of the real server, for the faults that a network has."""

import socket
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address

import httpx
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

LOOPBACK = IPv4Address("127.0.0.1")


class Relay:
    """`mode` is `open`, `stalled`, `dripping`, or `deaf`: the server acts but its reply is lost."""

    def __init__(self, url, *, tls=None):
        self.mode = "open"
        self.lost_replies = 0
        self.sent = bytearray()
        # A request that starts with these bytes is never answered.
        self.swallowed = None
        self._target = (httpx.URL(url).host, httpx.URL(url).port)
        self._tls = tls
        self._sockets = []
        self._port = 0
        self.start()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._port}"

    def start(self):
        self._listener = socket.create_server(("127.0.0.1", self._port))
        self._port = self._listener.getsockname()[1]
        _in_background(self._accept, self._listener)

    def stop(self):
        _close(self._listener)
        self.cut()

    def cut(self):
        while self._sockets:
            _close(self._sockets.pop())

    def _accept(self, listener):
        while True:
            client, _ = listener.accept()
            self._sockets.append(client)
            _in_background(self._serve, client)

    def _serve(self, client):
        if self._tls:
            client = self._tls.wrap_socket(client, server_side=True)
        while self.mode == "dripping":
            client.sendall(b"H")
            threading.Event().wait(0.1)
        if self.mode == "stalled":
            return
        server = socket.create_connection(self._target)
        self._sockets.append(server)
        _in_background(self._copy, client, server, False)
        self._copy(server, client, True)

    def _copy(self, source, target, is_reply):
        while data := source.recv(1 << 16):
            if is_reply and self.mode == "deaf":
                self.mode = "open"
                self.lost_replies += 1
                break
            if self.swallowed and data.startswith(self.swallowed):
                return
            if not is_reply:
                self.sent += data
            target.sendall(data)
        _close(target)


def self_signed(path):
    """A key and a certificate for the loopback address, in one file."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string(f"CN={path.stem}")
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(LOOPBACK)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path.write_bytes(secret + certificate.public_bytes(Encoding.PEM))
    return path


def _close(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()


def _in_background(function, *arguments):
    def run():
        with suppress(OSError):
            function(*arguments)

    threading.Thread(target=run, daemon=True).start()

"""A relay in front of the real server, for the faults that a network has."""

import socket
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address

import httpx
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from lorecore.errors import Overloaded

LOOPBACK = IPv4Address("127.0.0.1")


class Relay:
    """`mode` is `open`, `stalled`, `dripping`, `deaf` or `mute`.

    With the last two the server acts but its reply is lost: the next reply only, or every one.
    Use `mute` with hooks, whose detached processes and probes may make the next request.
    """

    def __init__(self, url, *, tls=None):
        self.mode = "open"
        self.lost_replies = 0
        self.sent = bytearray()
        # A request that starts with these bytes is never answered.
        self.swallowed = None
        # So many more requests that start with these bytes are refused, as by a busy server.
        self.refusals = Counter()
        self.refusal = Overloaded()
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
            if is_reply and self.mode in ("deaf", "mute"):
                if self.mode == "deaf":
                    self.mode = "open"
                self.lost_replies += 1
                break
            if self.swallowed and data.startswith(self.swallowed):
                return
            if refused := next(filter(data.startswith, +self.refusals), None):
                self.refusals[refused] -= 1
                source.sendall(_reply_of(self.refusal))
                source.shutdown(socket.SHUT_WR)
                while source.recv(1 << 16):
                    pass
                break
            if not is_reply:
                self.sent += data
            target.sendall(data)
        _close(target)


def _reply_of(problem):
    # It needs Django's settings, which the benchmarks that use the relay do not load.
    from memory.api.problems import problem_response

    reply = problem_response(problem)
    reply["Connection"], reply["Content-Length"] = "close", len(reply.content)
    return b"HTTP/1.1 %d Refused\r\n" % problem.status + reply.serialize()


@contextmanager
def answering(reply, *, tls=None):
    """The address of a server that sends these bytes to every request."""

    def answer(client):
        with tls.wrap_socket(client, server_side=True) if tls else client as connection:
            connection.recv(1 << 16)
            connection.sendall(reply)

    def accept():
        while True:
            _in_background(answer, listener.accept()[0])

    listener = socket.create_server(("127.0.0.1", 0))
    _in_background(accept)
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        _close(listener)


def self_signed(path):
    """A key and a certificate for the loopback address, in one file."""
    path.write_bytes(_pem(*_certificate(path.stem)))
    return path


def issued(folder):
    """A root's certificate file, and a server's key with a chain through an intermediate."""
    root = _certificate("root", is_ca=True)
    intermediate = _certificate("intermediate", root, is_ca=True)
    chain = _pem(*_certificate("server", intermediate)) + intermediate[1].public_bytes(Encoding.PEM)
    (folder / "root.pem").write_bytes(root[1].public_bytes(Encoding.PEM))
    (folder / "chain.pem").write_bytes(chain)
    return folder / "root.pem", folder / "chain.pem"


def _certificate(common_name, issuer=None, *, is_ca=False):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string(f"CN={common_name}")
    signer, signer_name = (issuer[0], issuer[1].subject) if issuer else (key, name)
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        signer_name, name, key.public_key(), 1, now, now + timedelta(days=1)
    )
    extensions = [
        x509.SubjectAlternativeName([x509.IPAddress(LOOPBACK)]),
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    ]
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    if is_ca:
        signs_certificates = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
        for extension in (x509.BasicConstraints(True, None), signs_certificates):
            builder = builder.add_extension(extension, critical=True)
    return key, builder.sign(signer, hashes.SHA256())


def _pem(key, certificate):
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return secret + certificate.public_bytes(Encoding.PEM)


def _close(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()


def _in_background(function, *arguments):
    def run():
        with suppress(OSError):
            function(*arguments)

    threading.Thread(target=run, daemon=True).start()

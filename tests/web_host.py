"""A web server on loopback that stands in for somebody else's."""

import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Received(NamedTuple):
    method: str
    path: str
    headers: Any
    body: bytes


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(Received(self.command, self.path, self.headers, body))
        page = self.server.pages.get(self.path.partition("?")[0], (404, {}, b""))
        with suppress(OSError):
            if callable(page):
                page(self.wfile)
                return
            status, headers, content = page
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def web_host(*, tls=None):
    """`pages` maps a path to (status, headers, body), or to a function that writes the raw reply.

    With a folder as `tls`, it speaks HTTPS as `localhost`. Trust it by its `certificate` file.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as host:
        host.url = f"http://127.0.0.1:{host.server_port}"
        host.pages, host.requests = {}, []
        if tls:
            host.url = f"https://localhost:{host.server_port}"
            host.certificate = _self_signed(tls / "localhost.pem")
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(host.certificate)
            host.socket = context.wrap_socket(host.socket, server_side=True)
        threading.Thread(target=host.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield host
        finally:
            host.shutdown()


def _self_signed(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1)
        )
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path

"""TLS for a hook. It trusts the same certificate authorities as the SDK's httpx."""

import os
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import PathFinder
from pathlib import Path

from teamlore_client.private_files import read_json, state_folder, write_json
from teamlore_client.transcripts import digest


def connect(host: bytes, open_socket: Callable[[], socket.socket]) -> socket.socket:
    """Loading the CA bundle is slow, so a certificate that it has verified is cached."""
    bundle = _ca_bundle()
    if bundle is None:
        return ssl.create_default_context().wrap_socket(open_socket(), server_hostname=host)
    # A changed bundle may no longer trust the issuer, so its mtime is part of the cache key.
    key = digest(host.decode(), str(bundle), bundle.stat().st_mtime_ns)
    cache = state_folder() / "certificates" / key
    if cached := read_json(cache).get("der"):
        with suppress(ssl.SSLCertVerificationError):
            return _trusting(cached).wrap_socket(open_socket(), server_hostname=host)
    context = ssl.create_default_context(cafile=bundle)
    connection = context.wrap_socket(open_socket(), server_hostname=host)
    with suppress(OSError):
        write_json(cache, {"der": (connection.getpeercert(binary_form=True) or b"").hex()})
    return connection


@lru_cache
def _trusting(certificate: str) -> ssl.SSLContext:
    """The host name and the expiry date are still checked."""
    context = ssl.create_default_context(cadata=bytes.fromhex(certificate))
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


@lru_cache
def _certifi_bundle() -> Path | None:
    certifi = PathFinder.find_spec("certifi")
    bundle = Path(certifi.origin).with_name("cacert.pem") if certifi and certifi.origin else None
    return bundle if bundle and bundle.is_file() else None


def _ca_bundle() -> Path | None:
    if file := os.environ.get("SSL_CERT_FILE"):
        return Path(file)
    return None if os.environ.get("SSL_CERT_DIR") else _certifi_bundle()

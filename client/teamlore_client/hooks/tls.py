"""HTTPS for a hook, trusting the same authorities as httpx does for the rest of `lore`."""

import os
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

from teamlore_client.private_files import read_json, state_folder, write_json
from teamlore_client.transcripts import digest


def connect(host: str, open_socket: Callable[[], socket.socket]) -> socket.socket:
    """Loading every authority costs two bare interpreters, so the one that signed is kept."""
    bundle = _bundle()
    if bundle is None:
        return ssl.create_default_context().wrap_socket(open_socket(), server_hostname=host)
    # A changed bundle may have withdrawn that authority, so the note belongs to one version of it.
    note = state_folder() / "authorities" / digest(host, str(bundle), bundle.stat().st_mtime_ns)
    if root := read_json(note).get("root"):
        with suppress(ssl.SSLCertVerificationError):
            context = ssl.create_default_context(cadata=root)
            return context.wrap_socket(open_socket(), server_hostname=host)
    context = ssl.create_default_context(cafile=bundle)
    connection = context.wrap_socket(open_socket(), server_hostname=host)
    with suppress(AttributeError, OSError):
        # The public method for this came only with Python 3.13.
        chain = connection._sslobj.get_verified_chain()  # type: ignore[attr-defined]
        write_json(note, {"root": chain[-1].public_bytes()})
    return connection


def _bundle() -> Path | None:
    if file := os.environ.get("SSL_CERT_FILE"):
        return Path(file)
    certifi = None if os.environ.get("SSL_CERT_DIR") else PathFinder.find_spec("certifi")
    bundle = Path(certifi.origin).with_name("cacert.pem") if certifi and certifi.origin else None
    return bundle if bundle and bundle.is_file() else None

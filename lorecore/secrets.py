"""The secrets of tokens and one-time links, which are shown once and stored only as hashes."""

import hashlib
import secrets


def generate(prefix: str = "") -> str:
    return prefix + secrets.token_urlsafe(32)


def hash_of(secret: str) -> str:
    """A fast hash is enough for 256 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

"""Secrets that are shown once and kept only as digests: tokens' and one-time links'."""

import hashlib
import secrets


def generate(prefix: str = "") -> str:
    return prefix + secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    """A fast hash is enough for 256 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

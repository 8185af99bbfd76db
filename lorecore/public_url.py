"""Links that leave the server."""

from django.conf import settings


def absolute_url(path: str) -> str:
    """Built from the settings, never from a request's `Host` header."""
    return f"{settings.TEAMLORE_PUBLIC_URL}{path}"

"""The client for Teamlore, a shared memory for a team's AI agents."""

from teamlore_client.errors import (
    BadRequest,
    Conflict,
    Forbidden,
    NotConfigured,
    NotFound,
    Overloaded,
    RateLimited,
    ServerError,
    TeamloreError,
    TooLarge,
    Unauthorized,
    Unavailable,
)

__version__ = "0.1.0"
__all__ = [
    "AsyncTeamlore",
    "BadRequest",
    "Conflict",
    "Forbidden",
    "NotConfigured",
    "NotFound",
    "Overloaded",
    "RateLimited",
    "ServerError",
    "Teamlore",
    "TeamloreError",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
]

# Hooks import this package on every tool call, so the clients and httpx are loaded on first use.
# Type checkers know this name, and importing it from `typing` would slow every hook.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from teamlore_client.client import AsyncTeamlore, Teamlore
else:

    def __getattr__(name: str) -> type:
        if name not in ("Teamlore", "AsyncTeamlore"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from teamlore_client import client

        return getattr(client, name)

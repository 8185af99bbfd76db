"""The SDK's exceptions."""

import json


class TeamloreError(Exception):
    """The base class. `status` is None if there was no response; `problem` is its JSON body."""

    def __init__(
        self, detail: str, *, status: int | None = None, problem: dict | None = None
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status
        self.problem = problem or {}
        self.code: str | None = self.problem.get("code")


class NotConfigured(TeamloreError):
    """The server's address, the token or another setting is missing or malformed."""


class BadRequest(TeamloreError):
    """400: the input is wrong, and `detail` says how."""


class Unauthorized(TeamloreError):
    """401: the token is unknown, expired or revoked."""


class Forbidden(TeamloreError):
    """403: the caller sees the object but may not do this to it."""


class NotFound(TeamloreError):
    """404: the object does not exist, or is hidden from the caller."""


class Conflict(TeamloreError):
    """409: a stale version, or a name that is taken."""


class TooLarge(TeamloreError):
    """413: send less at a time."""


class RateLimited(TeamloreError):
    """429: too many requests. `retry_after` is the wait that the server asks for, in seconds."""

    retry_after: float | None = None


class Unavailable(TeamloreError):
    """The server, or its database, cannot be reached just now."""


class Overloaded(Unavailable):
    """503: the server was too busy to start the request. Send it again after `retry_after`."""

    retry_after: float = 1.0


class ServerError(TeamloreError):
    """The server failed, or what answered is not a Teamlore server."""


_BY_STATUS: dict[int, type[TeamloreError]] = {
    400: BadRequest,
    401: Unauthorized,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    413: TooLarge,
    429: RateLimited,
    502: Unavailable,
    503: Unavailable,
    504: Unavailable,
}


def error_for(status: int, body: bytes, *, retry_after: str = "") -> TeamloreError:
    """The exception for a reply that is not a success."""
    try:
        problem = json.loads(body)
    except ValueError:
        problem = None
    if not isinstance(problem, dict):
        problem = {}
    fallback = f"The server answered {status} with no explanation. Is its address right?"
    is_overloaded = status == 503 and problem.get("code") == "overloaded"
    kind = Overloaded if is_overloaded else _BY_STATUS.get(status, ServerError)
    error = kind(str(problem.get("detail") or fallback), status=status, problem=problem)
    if isinstance(error, RateLimited | Overloaded) and retry_after.isdecimal():
        error.retry_after = float(retry_after)
    return error

"""The ways a request can be refused. REST, MCP and the pages each turn them into a reply."""


class Problem(Exception):
    """A refusal with a stable `code`. `str()` names the cause."""

    status = 400
    code = "invalid"

    def __init__(self, detail: str, *, code: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        if code:
            self.code = code


class Invalid(Problem):
    pass


class Unauthenticated(Problem):
    status = 401
    code = "unauthenticated"


class Forbidden(Problem):
    status = 403
    code = "forbidden"


class NotFound(Problem):
    """Absent or hidden: the two must look alike."""

    status = 404
    code = "not_found"


class Conflict(Problem):
    status = 409
    code = "conflict"


class TooLarge(Problem):
    status = 413
    code = "too_large"


class RateLimited(Problem):
    status = 429
    code = "rate_limited"

    def __init__(self, detail: str, *, retry_after: int) -> None:
        super().__init__(detail)
        self.retry_after = retry_after


class Unavailable(Problem):
    status = 503
    code = "unavailable"


class Overloaded(Unavailable):
    """The request was never started, so it is always safe to send again."""

    code = "overloaded"
    retry_after = 1

    def __init__(self) -> None:
        super().__init__("The server is busy, so nothing was done. Try again in a moment.")

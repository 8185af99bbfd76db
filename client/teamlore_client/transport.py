"""Builds HTTP requests, decides on retries, and turns responses into values or errors."""

import random
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from teamlore_client.calls import Call, encode_body, encode_query
from teamlore_client.errors import (
    BadRequest,
    NotConfigured,
    Overloaded,
    RateLimited,
    ServerError,
    TeamloreError,
    Unavailable,
    error_for,
)

MAX_RETRY_SECONDS = 60.0
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


def backoff(attempt: int) -> float:
    """Return the seconds to wait before a retry: exponential backoff with jitter."""
    return min(0.25 * 2 ** min(attempt, 8), 15.0) * random.uniform(0.5, 1.0)


@contextmanager
def checking_http_settings() -> Iterator[None]:
    """Raise NotConfigured if httpx cannot use the URL, proxy or certificate settings."""
    try:
        yield
    except (httpx.InvalidURL, ImportError, OSError, ValueError) as error:
        raise NotConfigured(
            f"The server's address, a proxy variable or SSL_CERT_FILE cannot be used: {error}"
        ) from None


def connection_error(error: httpx.RequestError) -> Unavailable:
    url = error.request.url
    cause = str(error) or type(error).__name__
    return Unavailable(f"No answer from {url.scheme}://{url.netloc.decode()}: {cause}")


def response_error(response: httpx.Response) -> TeamloreError:
    if response.is_redirect:
        target = response.headers.get("Location", "another address")
        detail = f"The server redirects to {target}. Use the address that it redirects to."
        return ServerError(detail, status=response.status_code)
    retry_after = response.headers.get("Retry-After", "")
    return error_for(response.status_code, response.content, retry_after=retry_after)


def wait_for_room(response: httpx.Response, failures: int, retries: int) -> float:
    """For a request that is retried only when the server asks for that.

    Return the seconds to wait, or raise the response's error if there will be no retry.
    """
    error = response_error(response)
    if isinstance(error, RateLimited | Overloaded) and failures < retries:
        return min(error.retry_after or 0, MAX_RETRY_SECONDS) + backoff(failures)
    raise error


def parse_response(response: httpx.Response) -> Any:
    if not response.is_success:
        raise response_error(response)
    if not response.content:
        return None
    try:
        return response.json()
    except ValueError:
        detail = f"{response.url} did not answer with JSON. Is it a Teamlore server?"
        raise ServerError(detail, status=response.status_code) from None


def _checked_key(key: str) -> str:
    if not (key.isascii() and key.isprintable()) or key != key.strip():
        raise BadRequest("idempotency_key: use printable ASCII, with no space at either end.")
    return key


class RetryingRequest:
    def __init__(
        self,
        call: Call[Any],
        http: httpx.Client | httpx.AsyncClient,
        retries: int,
        session: str = "",
    ):
        headers = {"Teamlore-Session": session} if session else {}
        if call.method == "POST" and (call.idempotency_key or not call.repeatable):
            # Every attempt carries the same key, so the server acts on one of them only.
            headers["Idempotency-Key"] = _checked_key(call.idempotency_key or uuid.uuid4().hex)
        content = call.body
        if isinstance(content, bytes):
            headers["Content-Type"] = "application/octet-stream"
        elif content is not None:
            headers["Content-Type"], content = "application/json", encode_body(content)
        self.request = http.build_request(
            call.method,
            call.path,
            params=encode_query(call.query) or None,
            content=content,
            headers=headers,
        )
        self._call = call
        self._retries = retries
        self._failures = 0

    def result(self, response: httpx.Response) -> Any:
        reply = parse_response(response)
        return reply[self._call.pick] if self._call.pick else reply

    def wait_after(self, failure: httpx.RequestError | TeamloreError) -> float:
        """Return the seconds to wait before a retry, or raise if there will be no retry."""
        wait = backoff(self._failures)
        asked = (
            failure.retry_after if isinstance(failure, RateLimited | Overloaded) else None
        ) or 0
        self._failures += 1
        if (
            self._failures <= self._retries
            and asked <= MAX_RETRY_SECONDS
            and self._may_repeat(failure)
        ):
            return asked + wait
        if isinstance(failure, httpx.RequestError):
            raise connection_error(failure) from failure
        raise failure

    def _may_repeat(self, failure: httpx.RequestError | TeamloreError) -> bool:
        if isinstance(failure, (RateLimited, Overloaded, *_NEVER_SENT)):
            return True
        # If the first PATCH arrived, a retry would fail as a version conflict with itself.
        if self._call.method == "PATCH":
            return False
        return isinstance(failure, httpx.TransportError | Unavailable)

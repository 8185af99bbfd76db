"""Describes each API operation once, as a `Call` that either client can send.

A method under `@operation` returns a `Call[T]`. On `Teamlore` it gives a `T`, and on
`AsyncTeamlore` an awaitable `T`, which type checkers see too. `@listing` does the same for routes
that come in pages.
"""

import functools
import json
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from types import MethodType
from typing import Any, Concatenate, Generic, Literal, ParamSpec, Protocol, TypeVar, overload
from urllib.parse import quote

from teamlore_client.errors import BadRequest

P = ParamSpec("P")
T = TypeVar("T")
PAGE_SIZE = 200


@dataclass(frozen=True)
class Call(Generic[T]):
    """One request, whose reply (or the reply's `pick` field) is a `T`."""

    method: str
    path: str
    body: Any = None
    query: Mapping[str, Any] = field(default_factory=dict)
    pick: str | None = None
    repeatable: bool = False  # Repeating this POST is harmless, so it needs no idempotency key.
    idempotency_key: str | None = None

    def page(self, cursor: str | None) -> "Call[Any]":
        return replace(self, query={"limit": PAGE_SIZE, **self.query, "cursor": cursor})


def route(*segments: str) -> str:
    """Build a URL path, escaping each segment."""
    if any(segment in ("", ".", "..") for segment in segments):
        raise BadRequest(f"An id or name is empty or only dots in {'/'.join(segments)!r}.")
    return "/" + "/".join(quote(segment, safe=":") for segment in segments)


def given(**fields: Any) -> dict[str, Any]:
    """Return the fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def encode_body(body: Any) -> bytes:
    try:
        return json.dumps(body, default=_plain, allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError) as error:
        raise BadRequest(f"The request cannot be written as JSON: {error}") from None


def encode_query(query: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _as_parameter(value) for name, value in given(**query).items()}


def _as_parameter(value: Any) -> Any:
    if isinstance(value, Mapping):
        return encode_body(value).decode()
    return _plain(value) if isinstance(value, date) else value


def _plain(value: object) -> Any:
    if isinstance(value, datetime):
        # As everywhere in Python, a time without a zone is local time.
        return (value if value.tzinfo else value.astimezone()).isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, AbstractSet):
        return sorted(value)
    raise TypeError(f"{type(value).__name__} is not a JSON type")


class _Blocking(Protocol):
    @property
    def is_async(self) -> Literal[False]: ...


class _Awaiting(Protocol):
    @property
    def is_async(self) -> Literal[True]: ...


class _Described(Generic[P, T]):
    runner: str

    def __init__(self, describe: Callable[Concatenate[Any, P], Call[T]]) -> None:
        @functools.wraps(describe)
        def blocking(client: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
            return getattr(client, self.runner)(describe(client, *args, **kwargs))

        self._method: Callable[..., Any] = blocking
        self._async_method = self._for_async(blocking)

    def _for_async(self, method: Callable[..., Any]) -> Callable[..., Any]:
        return method

    def _bind(self, client: Any) -> Any:
        if client is None:
            return self._method
        return MethodType(self._async_method if client.is_async else self._method, client)


class operation(_Described[P, T]):
    runner = "_send"

    def _for_async(self, method: Callable[..., Any]) -> Callable[..., Any]:
        # Agent frameworks ask `iscoroutinefunction` whether to await a tool.
        @functools.wraps(method)
        async def awaiting(*args: Any, **kwargs: Any) -> Any:
            return await method(*args, **kwargs)

        return awaiting

    @overload
    def __get__(self, client: _Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: _Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        return self._bind(client)


class listing(_Described[P, T]):
    runner = "_pages"

    @overload
    def __get__(self, client: _Blocking, owner: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, client: _Awaiting, owner: type) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        return self._bind(client)

"""The blocking client and the async client."""

import asyncio
import copy
import io
import itertools
import time
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from typing import Any, Literal, Self, TypeVar
from urllib.parse import quote

import httpx

from teamlore_client import __version__, credentials, transport, zones
from teamlore_client.api.briefings import Briefings
from teamlore_client.api.conversations import Conversations
from teamlore_client.api.documents import Documents
from teamlore_client.api.memories import Memories
from teamlore_client.api.organisation import Organisation
from teamlore_client.api.search import Search
from teamlore_client.api.tasks import Tasks
from teamlore_client.calls import Call, given
from teamlore_client.errors import TeamloreError
from teamlore_client.events import Subscription
from teamlore_client.types import Event, Record

T = TypeVar("T")
# As a cursor it would move with every reconnection, and skip what happened in between.
_NOW = "now"
_JSON_LINES = {"Content-Type": "application/x-ndjson"}
# The server answers an import only when it has stored all of it.
_IMPORT_TIMEOUT = httpx.Timeout(60, read=None)


class _Client(Memories, Tasks, Search, Briefings, Conversations, Documents, Organisation):
    is_async: bool
    _session = ""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 60.0,
        retries: int = 4,
        time_zone: str | None = None,
    ) -> None:
        """Defaults to TEAMLORE_URL and TEAMLORE_TOKEN, then to what `lore login` saved.

        `time_zone` is for "yesterday" and bare dates. By default it is this machine's.
        """
        self.url, token = credentials.resolve(url, token)
        self.retries = retries
        self._headers = {
            "Authorization": f"Bearer {token}",
            "User-Agent": f"teamlore-client/{__version__}",
            zones.HEADER: quote(time_zone, safe="/+:") if time_zone else zones.machine_zone(),
        }
        with transport.checking_http_settings():
            self._http = (httpx.AsyncClient if self.is_async else httpx.Client)(
                base_url=self.url + credentials.API_PATH,
                headers=self._headers,
                timeout=httpx.Timeout(timeout, connect=min(timeout, 10.0)),
            )

    def session(self, name: str) -> Self:
        """This client for one running conversation, which gets notices of its own.

        It shares this client's connections, so it costs nothing to make and needs no closing.
        """
        named = copy.copy(self)
        named._session = quote(name, errors="replace")
        return named

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r})"


class Teamlore(_Client):
    """A blocking client. Threads may share one."""

    is_async: Literal[False] = False
    _http: httpx.Client

    def close(self) -> None:
        if not self._session:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _send(self, call: Call[T]) -> T:
        attempts = transport.RetryingRequest(call, self._http, self.retries, self._session)
        while True:
            try:
                return attempts.result(self._http.send(attempts.request))
            except (httpx.RequestError, TeamloreError) as failure:
                time.sleep(attempts.wait_after(failure))

    def _pages(self, call: Call[T]) -> Iterator[T]:
        page = self._send(call.page(None))
        yield from page["results"]
        while page.get("next"):
            page = self._send(call.page(page["next"]))
            yield from page["results"]

    def watch(self, after: str | None = None) -> Iterator[Event]:
        """Yield events after a cursor, or from now. Reconnects without losing or repeating any."""
        cursor = after if after and after != _NOW else self.latest_cursor()
        return Subscription(self.url, self._headers, cursor).blocking()

    def export_lines(
        self, scope: str | None = None, *, subject: str | None = None
    ) -> Iterator[bytes]:
        """Stream the export of a scope or a subject, as chunks of JSON Lines."""
        query = given(scope=scope, subject=subject)
        try:
            for failures in itertools.count():
                with self._http.stream("GET", "/export", params=query) as response:
                    if response.is_success:
                        yield from response.iter_bytes()
                        return
                    response.read()
                time.sleep(transport.wait_for_room(response, failures, self.retries))
        except httpx.RequestError as error:
            raise transport.connection_error(error) from error

    def import_lines(self, lines: bytes | Iterable[bytes], scope: str | None = None) -> Record:
        """Load an export, from bytes or an open binary file, into a scope that you administer."""
        file: io.IOBase | None = None
        if isinstance(lines, io.IOBase) and lines.seekable():
            file, start = lines, lines.tell()
        # Any other stream can be sent only once.
        retries = self.retries if file or isinstance(lines, bytes) else 0
        try:
            for failures in itertools.count():
                response = self._http.post("/import", **_import_request(lines, scope))
                if response.is_success:
                    break
                time.sleep(transport.wait_for_room(response, failures, retries))
                if file:
                    file.seek(start)
        except httpx.RequestError as error:
            raise transport.connection_error(error) from error
        return transport.parse_response(response)


class AsyncTeamlore(_Client):
    """The same methods as `Teamlore`, to await. Lists are async iterators."""

    is_async: Literal[True] = True
    _http: httpx.AsyncClient

    async def close(self) -> None:
        if not self._session:
            await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _send(self, call: Call[T]) -> T:
        attempts = transport.RetryingRequest(call, self._http, self.retries, self._session)
        while True:
            try:
                return attempts.result(await self._http.send(attempts.request))
            except (httpx.RequestError, TeamloreError) as failure:
                await asyncio.sleep(attempts.wait_after(failure))

    async def _pages(self, call: Call[T]) -> AsyncIterator[T]:
        cursor = None
        while True:
            page = await self._send(call.page(cursor))
            for row in page["results"]:
                yield row
            if not (cursor := page.get("next")):
                return

    async def watch(self, after: str | None = None) -> AsyncIterator[Event]:
        """Yield events after a cursor, or from the first iteration. Reconnects without loss."""
        cursor = after if after and after != _NOW else await self.latest_cursor()
        async for event in Subscription(self.url, self._headers, cursor).awaiting():
            yield event

    async def export_lines(
        self, scope: str | None = None, *, subject: str | None = None
    ) -> AsyncIterator[bytes]:
        """Stream the export of a scope or a subject, as chunks of JSON Lines."""
        query = given(scope=scope, subject=subject)
        try:
            for failures in itertools.count():
                async with self._http.stream("GET", "/export", params=query) as response:
                    if response.is_success:
                        async for piece in response.aiter_bytes():
                            yield piece
                        return
                    await response.aread()
                await asyncio.sleep(transport.wait_for_room(response, failures, self.retries))
        except httpx.RequestError as error:
            raise transport.connection_error(error) from error

    async def import_lines(
        self, lines: bytes | AsyncIterable[bytes], scope: str | None = None
    ) -> Record:
        """Load an export into a scope that you administer."""
        retries = self.retries if isinstance(lines, bytes) else 0
        try:
            for failures in itertools.count():
                response = await self._http.post("/import", **_import_request(lines, scope))
                if response.is_success:
                    break
                await asyncio.sleep(transport.wait_for_room(response, failures, retries))
        except httpx.RequestError as error:
            raise transport.connection_error(error) from error
        return transport.parse_response(response)


def _import_request(lines: object, scope: str | None) -> dict[str, Any]:
    return {
        "content": lines,
        "params": given(scope=scope),
        "headers": _JSON_LINES,
        "timeout": _IMPORT_TIMEOUT,
    }

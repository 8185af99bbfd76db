"""Proxies stdio MCP to the server over HTTP, so that tools' settings need hold no token."""

import itertools
import json
import threading
import time
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import httpx

from teamlore_client import zones
from teamlore_client.errors import TeamloreError
from teamlore_client.hooks import mcp_calls
from teamlore_client.transcripts import as_object
from teamlore_client.transport import checking_http_settings, connection_error, wait_for_room

_PARSE_ERROR = -32700
_SERVER_ERROR = -32000
_RETRIES = 4
_VERSION_FIELD = "io.modelcontextprotocol/protocolVersion"


class Bridge:
    def __init__(self, url: str, token: str, tool: str | None = None, repository: str = "") -> None:
        self._tool = tool
        self._loader = {"tool": tool} | ({"repository": repository} if repository else {})
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            zones.HEADER: zones.machine_zone(),
            # A tool starts one bridge for each conversation, which gets notices of its own.
            "Mcp-Session-Id": uuid.uuid4().hex,
        }
        with checking_http_settings():
            self._url = httpx.URL(f"{url}/mcp")
            self._http = httpx.Client(headers=headers, timeout=httpx.Timeout(60, connect=5))
        self._version: str | None = None
        self._writing = threading.Lock()

    def serve(self, lines: Iterable[bytes], output: IO[bytes]) -> None:
        with self._http, ThreadPoolExecutor(max_workers=8) as pool:
            for line in lines:
                if line.strip():
                    pool.submit(self._answer_line, line, output)

    def answer(self, message: dict) -> dict | None:
        """The reply to a request; None for a notification."""
        try:
            reply = self._post(message)
        except httpx.RequestError as error:
            reply = _error(message.get("id"), _SERVER_ERROR, connection_error(error).detail)
        except TeamloreError as error:
            reply = _error(None, _SERVER_ERROR, error.detail)
        if "id" not in message or "method" not in message:
            return None
        if message["method"] == "initialize" and "result" in reply:
            self._version = reply["result"].get("protocolVersion")
        return reply | {"id": message["id"]}

    def _post(self, message: dict) -> dict:
        # httpx's `json=` fails on lone surrogates, which JavaScript leaves when it cuts a string.
        content = json.dumps(self._with_tool(message))
        headers, failures = self._headers(message), itertools.count()
        while True:
            response = self._http.post(self._url, content=content, headers=headers)
            if reply := _reply_in(response):
                return reply
            time.sleep(wait_for_room(response, next(failures), _RETRIES))

    def _with_tool(self, message: dict) -> dict:
        """Name the coding tool, so that a context leaves out the files that it has loaded."""
        parameters = as_object(message.get("params"))
        arguments = parameters.get("arguments") or {}
        if not self._tool or message.get("method") != "tools/call" or type(arguments) is not dict:
            return message
        if parameters.get("name") != "context" and arguments.get("hints") is not True:
            return message
        return message | {"params": parameters | {"arguments": self._loader | arguments}}

    def _answer_line(self, line: bytes, output: IO[bytes]) -> None:
        try:
            reply = self.answer(json.loads(line))
        except (ValueError, AttributeError, RecursionError):
            reply = _error(None, _PARSE_ERROR, "Each line must be one JSON-RPC message.")
        if reply:
            with self._writing:
                output.write(json.dumps(reply).encode() + b"\n")
                output.flush()

    def _headers(self, message: dict) -> dict[str, str]:
        """MCP over HTTP requires some fields of the message as headers too."""
        parameters = as_object(message.get("params"))
        meta = as_object(parameters.get("_meta"))
        headers = {
            "MCP-Protocol-Version": meta.get(_VERSION_FIELD, self._version),
            "Mcp-Method": message.get("method"),
            "Mcp-Name": parameters.get("name") or parameters.get("uri"),
        }
        if message.get("method") == "tools/call":
            call = str(parameters.get("name")), parameters.get("arguments")
            headers["Teamlore-Session"] = mcp_calls.session_of(*call)
        return {
            name: value
            for name, value in headers.items()
            if isinstance(value, str) and value.isascii() and value.isprintable()
        }


def _reply_in(response: httpx.Response) -> dict | None:
    try:
        reply = response.json()
    except ValueError:
        return None
    return reply if isinstance(reply, dict) and "jsonrpc" in reply else None


def _error(id: Any, code: int, message: str) -> dict:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}

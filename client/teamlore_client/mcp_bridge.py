"""MCP on standard input and output, passed on with a token that no tool has to hold."""

import json
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import httpx

from teamlore_client.exchange import refusal, setting_up_http, unreachable

_PARSE_ERROR = -32700
_SERVER_ERROR = -32000
_VERSION_FIELD = "io.modelcontextprotocol/protocolVersion"


class Bridge:
    def __init__(self, url: str, token: str) -> None:
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
        }
        with setting_up_http():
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
        # httpx's own encoding fails on half an emoji, which JavaScript leaves when it cuts text.
        content = json.dumps(message)
        try:
            response = self._http.post(self._url, content=content, headers=self._headers(message))
        except httpx.RequestError as error:
            reply = _error(message.get("id"), _SERVER_ERROR, unreachable(error).detail)
        else:
            reply = _reply_in(response) or _error(None, _SERVER_ERROR, refusal(response).detail)
        if "id" not in message or "method" not in message:
            return None
        if message["method"] == "initialize" and "result" in reply:
            self._version = reply["result"].get("protocolVersion")
        return reply | {"id": message["id"]}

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
        """Over HTTP, the protocol wants parts of the message repeated as headers."""
        parameters = _as_object(message.get("params"))
        meta = _as_object(parameters.get("_meta"))
        headers = {
            "MCP-Protocol-Version": meta.get(_VERSION_FIELD, self._version),
            "Mcp-Method": message.get("method"),
            "Mcp-Name": parameters.get("name") or parameters.get("uri"),
        }
        return {
            name: value
            for name, value in headers.items()
            if isinstance(value, str) and value.isascii() and value.isprintable()
        }


def _as_object(value: object) -> dict:
    return value if isinstance(value, dict) else {}


def _reply_in(response: httpx.Response) -> dict | None:
    try:
        reply = response.json()
    except ValueError:
        return None
    return reply if isinstance(reply, dict) and "jsonrpc" in reply else None


def _error(id: Any, code: int, message: str) -> dict:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}

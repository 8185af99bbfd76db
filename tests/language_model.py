"""A stand-in for a paid language model: a scripted chat endpoint on loopback.

    def test_judging(language_model):
        language_model.script(Status(429), {"comparisons": []})
        ...
        assert len(language_model.requests) == 2

A step is a dict (the answer), a string (the raw content), one of the faults below, or a function
from the request's records to any of those. The last step repeats. For a real server, use
`with StandIn() as model, Server(environment=model.environment)`.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass
class Status:
    code: int
    message: str = "The stand-in refuses."
    headers: dict = field(default_factory=dict)


@dataclass
class Body:
    """A 200 with these bytes in place of a chat completion."""

    content: bytes


class Hang:
    """Says nothing until the stand-in closes."""


class Trickle:
    """Sends a space now and then, for ever."""


class Drop:
    """Closes the connection."""


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def purpose(self):
        return self.body["response_format"].get("json_schema", {}).get("name")

    @property
    def records(self):
        return json.loads(self.body["messages"][-1]["content"])


class StandIn:
    def __init__(self):
        self.requests = []
        self.closed = threading.Event()
        self._steps = [Status(500, "The stand-in has no script.")]
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def environment(self):
        return {"TEAMLORE_LLM_URL": self.url, "TEAMLORE_LLM_MODEL": "stand-in"}

    @property
    def heard(self):
        """All that was sent, for a test that some text was not."""
        return json.dumps([request.records for request in self.requests], ensure_ascii=False)

    def script(self, *steps):
        with self._lock:
            self._steps = list(steps)

    def step_for(self, request):
        with self._lock:
            self.requests.append(request)
            step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        return step(request.records) if callable(step) else step


def completion(content, *, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    reply = {
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10},
    }
    return Body(json.dumps(reply).encode())


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        stand_in = self.server.stand_in
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        step = stand_in.step_for(Request(self.path, headers, body))
        if isinstance(step, dict | str):
            step = completion(step if isinstance(step, str) else json.dumps(step))
        try:
            self._perform(step, stand_in.closed)
        except ConnectionError:
            return  # The client gave up first.

    def _perform(self, step, closed):
        match step:
            case Body(content):
                self._send(200, content)
            case Status(code, message, headers):
                self._send(code, json.dumps({"error": {"message": message}}).encode(), headers)
            case Hang():
                closed.wait()
            case Trickle():
                self._send(200, b" ")
                while not closed.wait(0.02):
                    self.wfile.write(b" ")

    def _send(self, code, content, headers=None):
        self.send_response(code)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def language_model(settings, monkeypatch):
    """Points this process at a new stand-in, with short pauses between attempts."""
    monkeypatch.setattr("memory.inference.llm.client.FIRST_PAUSE_SECONDS", 0.001)
    with StandIn() as stand_in:
        for name, value in stand_in.environment.items():
            setattr(settings, name, value)
        yield stand_in

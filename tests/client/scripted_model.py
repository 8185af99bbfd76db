"""A model server on loopback that follows a script, in Anthropic's, OpenAI's and Google's APIs."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedModel:
    """Each request that offers tools gets the next step: a reply, or a (tool, arguments) call."""

    def __init__(self, *steps, otherwise="Done."):
        self.steps = list(steps)
        self.otherwise = otherwise
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def step_for(self, request):
        self.requests.append(request)
        inline = [item for item in request.get("input", []) if "tools" in item]
        offers_tools = request.get("tools") or inline
        return self.steps.pop(0) if offers_tools and self.steps else self.otherwise


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count" in self.path.lower():
            return self._send(json.dumps({"input_tokens": 1, "totalTokens": 1}))
        step = self.server.model.step_for(request)
        if "/responses" in self.path and not request.get("stream"):
            return self._send(json.dumps(_whole_openai(step)))
        if "/messages" in self.path or "/responses" in self.path:
            events = _anthropic(step) if "/messages" in self.path else _openai(step)
            lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
            return self._send("".join(lines), "text/event-stream")
        if "stream" in self.path:
            return self._send(f"data: {json.dumps(_google(step))}\n\n", "text/event-stream")
        return self._send(json.dumps(_google(step)))

    def _send(self, text, content_type="application/json"):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


def _new_id(prefix):
    return f"{prefix}_{os.urandom(8).hex()}"


def _anthropic(step):
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": "scripted"}
    reason = "end_turn" if isinstance(step, str) else "tool_use"
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai(step):
    namespace, _, name = step[0].rpartition(".")
    call = {"name": name, "call_id": _new_id("call")} | (
        {"namespace": namespace} if namespace else {}
    )
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "id": _new_id("msg"), "content": content}
    elif isinstance(step[1], str):
        item = {"type": "custom_tool_call", "input": step[1], **call}
    else:
        item = {"type": "function_call", "arguments": json.dumps(step[1]), **call}
    response = {"id": _new_id("resp")}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def _whole_openai(step):
    item = _openai(step)[1]["item"] | {"status": "completed"}
    for part in item.get("content", []):
        part["annotations"] = []
    response = {"id": _new_id("resp"), "object": "response", "model": "scripted", "created_at": 1}
    return response | {"status": "completed", "output": [item]}


def _google(step):
    if isinstance(step, str):
        part = {"text": step}
    else:
        part = {"functionCall": {"name": step[0], "args": step[1]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": {"totalTokenCount": 1}}

"""One request to the endpoint. Faults are named in our words: a server's may quote its input."""

import functools
import json
import math
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pydantic

from memory.providers.llm.settings import Endpoint
from memory.providers.prompts import Prompt

if TYPE_CHECKING:
    import openai

MAX_REPLY_BYTES = 2_000_000
# Options that some endpoints refuse by name. Each is then replaced or left out.
OPTIONS = ("max_tokens", "temperature", "response_format")


@dataclass(eq=False)
class Fault(Exception):
    cause: str
    # Whether the same request may do better next time.
    passing: bool = True
    # Whether other requests would meet it too.
    general: bool = True
    retry_after: float = 0
    # The endpoint refused an option, and the next request does without it.
    adapted: bool = False


class _Message(pydantic.BaseModel):
    content: str | None = None


class _Choice(pydantic.BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(pydantic.BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(pydantic.BaseModel):
    choices: list[_Choice] = pydantic.Field(min_length=1)
    usage: _Usage | None = None

    @property
    def tokens(self) -> tuple[int, int]:
        usage = self.usage or _Usage()
        read, written = usage.prompt_tokens or 0, usage.completion_tokens or 0
        return min(max(read, 0), 10**9), min(max(written, 0), 10**9)


@dataclass
class _Session:
    client: "openai.OpenAI"
    refused: set[str] = field(default_factory=set)


def complete(endpoint: Endpoint, prompt: Prompt, document: str, *, seconds: float) -> Completion:
    # Imported here because the SDK is large and most servers never use it.
    import openai

    session = _session(endpoint)
    request = _request(endpoint, prompt, document, frozenset(session.refused))
    deadline = time.monotonic() + seconds
    body = bytearray()
    try:
        completions = session.client.chat.completions.with_streaming_response
        with completions.create(**request, timeout=seconds) as response:
            # The SDK's timeout is for silence. A server that trickles bytes needs a deadline.
            for chunk in response.iter_bytes():
                body += chunk
                if time.monotonic() > deadline or len(body) > MAX_REPLY_BYTES:
                    raise Fault("its reply did not end")
    except Fault:
        raise
    except openai.APIStatusError as error:
        raise _refusal(error, request, session) from None
    except Exception as error:
        # Faults while the body is read come from the SDK's HTTP library, unwrapped.
        late = "Timeout" in type(error).__name__
        raise Fault("it did not answer in time" if late else "it could not be reached") from None
    try:
        return Completion.model_validate_json(body)
    except pydantic.ValidationError:
        raise Fault("its reply was not a chat completion") from None


@functools.lru_cache(maxsize=4)
def _session(endpoint: Endpoint) -> _Session:
    import openai

    # Everything is given, or the SDK would take it from OPENAI_* variables meant for another host.
    client = openai.OpenAI(
        base_url=endpoint.url,
        api_key=endpoint.key or "unused",
        max_retries=0,
        http_client=openai.DefaultHttpxClient(follow_redirects=False),
    )
    client.organization = client.project = None
    return _Session(client)


def _request(
    endpoint: Endpoint, prompt: Prompt, document: str, refused: frozenset[str]
) -> dict[str, Any]:
    import openai

    schema = _untitled(openai.pydantic_function_tool(prompt.answer)["function"]["parameters"])
    # Local servers enforce a schema without showing it to the model.
    instructions = f"{prompt.system_message}\n{json.dumps(schema, separators=(',', ':'))}"
    structured = {"name": prompt.purpose, "schema": schema, "strict": True}
    request: dict[str, Any] = {
        "model": endpoint.model,
        "messages": [
            {"role": "system", "content": instructions},
            {"role": "user", "content": document},
        ],
        "response_format": {"type": "json_schema", "json_schema": structured},
        "max_completion_tokens" if "max_tokens" in refused else "max_tokens": endpoint.max_tokens,
    }
    if "temperature" not in refused:
        request["temperature"] = 0
    if "response_format" in refused:
        request["response_format"] = {"type": "json_object"}
    return request


def _untitled(schema: Any) -> Any:
    """Titles only repeat the names of fields, and are paid for in every request."""
    if isinstance(schema, list):
        return [_untitled(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        name: _untitled(part)
        for name, part in schema.items()
        if name not in ("title", "default") or isinstance(part, dict)
    }


def _refusal(error: "openai.APIStatusError", request: dict[str, Any], session: _Session) -> Fault:
    status = error.status_code
    cause = f"it answered {status}"
    if status in (408, 409, 429) or status >= 500:
        return Fault(cause, retry_after=_seconds(error.response.headers.get("retry-after")))
    if status not in (400, 413, 422):
        return Fault(cause, passing=False)
    complaint = error.message.lower()
    if any(word in complaint for word in ("support", "unavailable", "not allowed")):
        for option in OPTIONS:
            if option in complaint and option in request and option not in session.refused:
                session.refused.add(option)
                return Fault(f"it does not take {option}", adapted=True)
    return Fault(cause, passing=False, general=False)


def _seconds(header: str | None) -> float:
    try:
        seconds = float(header or 0)
    except ValueError:
        return 0
    return seconds if math.isfinite(seconds) and seconds > 0 else 0

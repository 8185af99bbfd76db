"""One request to the endpoint. Its error messages are never passed on: they may quote the input."""

import functools
import math
import re
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pydantic

from memory.inference import openai_client
from memory.inference.llm.dialects import Dialect
from memory.inference.llm.settings import Endpoint
from memory.inference.prompts import Prompt

if TYPE_CHECKING:
    import openai

MAX_REPLY_BYTES = 2_000_000
GEMINI_BAD_KEY = re.compile("API key not valid|pass a valid API key|API key expired")
STATUS_HINTS = {
    401: "so check TEAMLORE_LLM_KEY",
    404: "so check TEAMLORE_LLM_MODEL and the path of TEAMLORE_LLM_URL",
}


@dataclass(eq=False)
class RequestError(Exception):
    cause: str
    # Whether the same request may succeed next time.
    retryable: bool = True
    # Whether other requests would fail in the same way.
    affects_all: bool = True
    retry_after: float = 0
    # The endpoint refused an option, and may take the request in this dialect.
    next_dialect: Dialect | None = None


class _Message(pydantic.BaseModel):
    content: str | None = None


class _Choice(pydantic.BaseModel):
    message: _Message = _Message()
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
    # The dialect in which each purpose was last answered.
    dialects: dict[str, Dialect] = field(default_factory=dict)


def complete(
    endpoint: Endpoint, prompt: Prompt, document: str, *, seconds: float, dialect: Dialect | None
) -> Completion:
    # Imported here because the SDK is large and most servers never use it.
    import httpx2
    import openai

    session = _session(endpoint)
    dialect = dialect or session.dialects.get(prompt.purpose, Dialect())
    request = dialect.request(endpoint, prompt, document)
    deadline = time.monotonic() + seconds
    body = bytearray()
    try:
        completions = session.client.chat.completions.with_streaming_response
        with completions.create(**request, timeout=seconds) as response:
            # The SDK's timeout is for each read. A server that trickles bytes needs a deadline.
            for chunk in response.iter_bytes():
                body += chunk
                if time.monotonic() > deadline or len(body) > MAX_REPLY_BYTES:
                    raise RequestError("its reply did not end")
    except openai.APIStatusError as error:
        raise _refusal(error, prompt, dialect) from None
    # While the body is read, the SDK does not wrap the errors of its HTTP library.
    except (openai.APITimeoutError, httpx2.TimeoutException):
        raise RequestError("it did not answer in time") from None
    # UnicodeError: a key that is not ASCII cannot be put in a header.
    except (openai.OpenAIError, httpx2.HTTPError, OSError, UnicodeError):
        raise RequestError("it could not be reached") from None
    # Saved only on success: an error may name an option merely because it quotes a user's text.
    session.dialects[prompt.purpose] = dialect
    try:
        return Completion.model_validate_json(body)
    except pydantic.ValidationError:
        raise RequestError("its reply was not a chat completion") from None


@functools.lru_cache(maxsize=4)
def _session(endpoint: Endpoint) -> _Session:
    return _Session(openai_client.connect(endpoint.url, endpoint.key))


def _refusal(error: "openai.APIStatusError", prompt: Prompt, dialect: Dialect) -> RequestError:
    status = error.status_code
    cause = f"it answered {status}"
    if status in (408, 409, 429) or status >= 500:
        return RequestError(cause, retry_after=_seconds(error.response.headers.get("retry-after")))
    if status not in (400, 413, 422):
        return RequestError(
            f"{cause}, {STATUS_HINTS[status]}" if status in STATUS_HINTS else cause, retryable=False
        )
    if GEMINI_BAD_KEY.search(error.message):
        return RequestError(f"{cause}, {STATUS_HINTS[401]}", retryable=False)
    return RequestError(
        cause, retryable=False, affects_all=False, next_dialect=dialect.after(error.message, prompt)
    )


def _seconds(header: str | None) -> float:
    try:
        seconds = float(header or 0)
    except ValueError:
        return 0
    return seconds if math.isfinite(seconds) and seconds > 0 else 0

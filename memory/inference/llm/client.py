"""Sends one prompt to the language model, with the privacy check, the daily cap and retries."""

import functools
import json
import logging
import math
import operator
import time
from collections.abc import Mapping, Sequence

import pydantic

from memory.inference.llm import transport, usage
from memory.inference.llm.errors import NoAnswer, Withheld
from memory.inference.llm.records import Record, RecordGroups, as_text, entries_of, require_sendable
from memory.inference.llm.settings import Endpoint, configured
from memory.inference.llm.transport import Completion, RequestError
from memory.inference.prompts import AnswerType, Prompt
from memory.inference.prompts.judging import COMPARE
from memory.models import Document
from permissions.models import Scope

ATTEMPTS = 3
FIRST_PAUSE_SECONDS = 0.5
# A longer Retry-After is not waited out: it becomes the endpoint's cooldown.
MAX_PAUSE_SECONDS = 10
COOLDOWN_SECONDS = 60
MAX_COOLDOWN_SECONDS = 3600
NO_RECORDS = '{"others": [], "statement": []}'

logger = logging.getLogger(__name__)


def usable(scope: Scope) -> bool:
    """A cheap pre-check. `ask` makes the authoritative checks."""
    return configured() is not None and scope.outside_models


def ask(
    prompt: Prompt[AnswerType], *, scope: Scope, groups: RecordGroups, within: float = math.inf
) -> AnswerType:
    """The model's answer, which is untrusted. `within` bounds the seconds spent on all attempts."""
    entries = entries_of(groups, max_characters=_endpoint().max_characters, clip=prompt.clips)
    records = [record for group in groups.values() for record in group]
    return ask_about(prompt, entries, scope=scope, records=records, within=within)


def ask_about(
    prompt: Prompt[AnswerType],
    entries: Mapping[str, object],
    *,
    scope: Scope,
    records: Sequence[Record | Document],
    within: float = math.inf,
) -> AnswerType:
    """Like `ask`, for a caller that builds `entries` itself. `records` are all their sources."""
    endpoint, document = _endpoint(), as_text(entries)
    deadline = time.monotonic() + within
    attempts, counted, dialect = 0, False, None
    while True:
        # Before every attempt, since a memory may be restricted while an earlier one hangs.
        require_sendable(scope, records)
        if not counted:
            usage.reserve_call(scope.organisation_id, endpoint, prompt.purpose)
        seconds = max(min(endpoint.timeout, deadline - time.monotonic()), 0.01)
        tokens = (0, 0)
        try:
            completion = transport.complete(
                endpoint, prompt, document, seconds=seconds, dialect=dialect
            )
            tokens = completion.tokens
            answer = _parse(prompt, completion)
        except RequestError as error:
            # A request refused for an unsupported option is not billed, so its retry is free.
            counted, dialect = error.next_dialect is not None, error.next_dialect or dialect
            if counted:
                continue
            usage.record_call(scope.organisation_id, tokens, failure=error.cause)
            attempts += 1
            pause = max(error.retry_after, FIRST_PAUSE_SECONDS * 2 ** (attempts - 1))
            exhausted = not error.retryable or attempts == ATTEMPTS or pause > MAX_PAUSE_SECONDS
            if exhausted or time.monotonic() + pause >= deadline:
                raise _give_up(
                    scope, prompt, error, cool_down=exhausted and error.affects_all
                ) from None
            time.sleep(pause)
        else:
            usage.record_call(scope.organisation_id, tokens)
            return answer


def probe(endpoint: Endpoint) -> str | None:
    """Send a test prompt with no user's text, outside any cap. Returns the cause if it fails."""
    dialect = None
    while True:
        try:
            completion = transport.complete(
                endpoint, COMPARE, NO_RECORDS, seconds=endpoint.timeout, dialect=dialect
            )
            _parse(COMPARE, completion)
        except RequestError as error:
            if (dialect := error.next_dialect) is None:
                return error.cause
        else:
            return None


def _endpoint() -> Endpoint:
    endpoint = configured()
    if endpoint is None:
        raise Withheld("No language model is configured.")
    return endpoint


def _parse(prompt: Prompt[AnswerType], completion: Completion) -> AnswerType:
    choice = completion.choices[0]
    if choice.finish_reason == "length":
        raise RequestError(
            "its answer ran past the token limit", retryable=False, affects_all=False
        )
    if choice.finish_reason in ("content_filter", "refusal"):
        raise RequestError("it declined to answer", retryable=False, affects_all=False)
    # Where the schema is not enforced, models think aloud first or add a code fence.
    content = choice.message.content or ""
    if content.lstrip().startswith("<think>"):
        content = content.partition("</think>")[2]
    content = content[content.find("{") : content.rfind("}") + 1]
    try:
        return _validated(prompt.answer, content)
    except (pydantic.ValidationError, LookupError):
        raise RequestError("its answer was not the JSON asked for", affects_all=False) from None


def _validated(answer: type[AnswerType], content: str) -> AnswerType:
    """A list that is too long is cut, as a service that enforces the bound would have cut it."""
    try:
        return answer.model_validate_json(content)
    except pydantic.ValidationError as error:
        problems = error.errors()
        if any(each["type"] != "too_long" for each in problems):
            raise
    parsed = json.loads(content)
    for each in problems:
        del functools.reduce(operator.getitem, each["loc"], parsed)[each["ctx"]["max_length"] :]
    return _validated(answer, json.dumps(parsed))


def _give_up(scope: Scope, prompt: Prompt, error: RequestError, *, cool_down: bool) -> NoAnswer:
    seconds = min(max(error.retry_after, COOLDOWN_SECONDS), MAX_COOLDOWN_SECONDS)
    usage.record_fallback(scope.organisation_id, cooldown_seconds=seconds if cool_down else 0)
    logger.warning("The language model failed at %s: %s.", prompt.purpose, error.cause)
    return NoAnswer(f"The language model failed: {error.cause}.")

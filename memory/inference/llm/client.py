"""Asks the language model one question: checked, counted, and retried."""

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
from memory.inference.llm.material import Material, Record, as_text, entries_of, require_sendable
from memory.inference.llm.settings import Endpoint, configured
from memory.inference.llm.transport import Completion, Fault
from memory.inference.prompts import AnswerType, Prompt
from memory.inference.prompts.judging import COMPARE
from permissions.models import Scope

ATTEMPTS = 3
FIRST_PAUSE_SECONDS = 0.5
# A longer Retry-After is not waited out: the endpoint rests for that long instead.
LONGEST_PAUSE_SECONDS = 10
REST_SECONDS = 60
LONGEST_REST_SECONDS = 3600
NO_RECORDS = '{"others": [], "statement": []}'

logger = logging.getLogger(__name__)


def usable(scope: Scope) -> bool:
    """Whether it is worth asking. `ask` makes the checks that count."""
    return configured() is not None and scope.outside_models


def ask(
    prompt: Prompt[AnswerType], *, scope: Scope, material: Material, within: float = math.inf
) -> AnswerType:
    """The model's answer, which is a draft. `within` bounds the seconds spent on all attempts."""
    entries = entries_of(material, max_characters=_endpoint().max_characters, clip=prompt.clips)
    records = [record for group in material.values() for record in group]
    return ask_about(prompt, entries, scope=scope, records=records, within=within)


def ask_about(
    prompt: Prompt[AnswerType],
    entries: Mapping[str, object],
    *,
    scope: Scope,
    records: Sequence[Record],
    within: float = math.inf,
) -> AnswerType:
    """For a caller who lays out the document itself. `records` are all that it draws on."""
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
            answer = _read(prompt, completion)
        except Fault as fault:
            # A request that is refused for an option is not billed. The next takes its place.
            counted, dialect = fault.instead is not None, fault.instead or dialect
            if counted:
                continue
            usage.record_call(scope.organisation_id, tokens, failure=fault.cause)
            attempts += 1
            pause = max(fault.retry_after, FIRST_PAUSE_SECONDS * 2 ** (attempts - 1))
            spent = not fault.passing or attempts == ATTEMPTS or pause > LONGEST_PAUSE_SECONDS
            if spent or time.monotonic() + pause >= deadline:
                raise _give_up(scope, prompt, fault, rest=spent and fault.general) from None
            time.sleep(pause)
        else:
            usage.record_call(scope.organisation_id, tokens)
            return answer


def rehearse(endpoint: Endpoint) -> str | None:
    """Put a question that holds nobody's text, for no organisation. Gives why it failed."""
    dialect = None
    while True:
        try:
            completion = transport.complete(
                endpoint, COMPARE, NO_RECORDS, seconds=endpoint.timeout, dialect=dialect
            )
            _read(COMPARE, completion)
        except Fault as fault:
            if (dialect := fault.instead) is None:
                return fault.cause
        else:
            return None


def _endpoint() -> Endpoint:
    endpoint = configured()
    if endpoint is None:
        raise Withheld("No language model is configured.")
    return endpoint


def _read(prompt: Prompt[AnswerType], completion: Completion) -> AnswerType:
    choice = completion.choices[0]
    if choice.finish_reason == "length":
        raise Fault("its answer ran past the token limit", passing=False, general=False)
    if choice.finish_reason in ("content_filter", "refusal"):
        raise Fault("it declined to answer", passing=False, general=False)
    # Where the schema is not enforced, models think aloud first or add a code fence.
    content = choice.message.content or ""
    if content.lstrip().startswith("<think>"):
        content = content.partition("</think>")[2]
    content = content[content.find("{") : content.rfind("}") + 1]
    try:
        return _validated(prompt.answer, content)
    except (pydantic.ValidationError, LookupError):
        raise Fault("its answer was not the JSON asked for", general=False) from None


def _validated(answer: type[AnswerType], content: str) -> AnswerType:
    """A list that is too long is cut, as a service that enforces the bound would have cut it."""
    try:
        return answer.model_validate_json(content)
    except pydantic.ValidationError as error:
        faults = error.errors()
        if any(fault["type"] != "too_long" for fault in faults):
            raise
    parsed = json.loads(content)
    for fault in faults:
        del functools.reduce(operator.getitem, fault["loc"], parsed)[fault["ctx"]["max_length"] :]
    return _validated(answer, json.dumps(parsed))


def _give_up(scope: Scope, prompt: Prompt, fault: Fault, *, rest: bool) -> NoAnswer:
    seconds = min(max(fault.retry_after, REST_SECONDS), LONGEST_REST_SECONDS)
    usage.record_fallback(scope.organisation_id, rest_seconds=seconds if rest else 0)
    logger.warning("The language model failed at %s: %s.", prompt.purpose, fault.cause)
    return NoAnswer(f"The language model failed: {fault.cause}.")

"""Reads a request's JSON within the limits, or says what is wrong with it."""

import json
import math
from typing import Any

from django.http import HttpRequest, UnreadablePostError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request

from lorecore import limits, long_work
from lorecore.cleaning import clean, map_strings
from lorecore.errors import Invalid
from lorecore.long_work import Line


class AlwaysJSON(DefaultContentNegotiation):
    """Replies are JSON whatever `Accept` says."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


def length_of(request: HttpRequest | Request) -> int:
    length = request.META.get("CONTENT_LENGTH") or "0"
    if not length.isdecimal():
        raise Invalid("Content-Length is not a number.")
    return int(length)


def check_length(request: HttpRequest | Request, limit: int) -> None:
    limits.check_size("body", length_of(request), limit, "bytes")


def move_if_body_is_large(request: HttpRequest | Request) -> None:
    """For a write. Even parsing and checking such a body is long work."""
    sizes = range(long_work.MOST_BODY_BYTES, limits.BODY_BYTES + 1)
    long_work.move_if(Line.WRITE, lambda: length_of(request) in sizes)


def read_body(request: HttpRequest | Request) -> bytes:
    check_length(request, limits.BODY_BYTES)
    try:
        return request.read()
    except UnreadablePostError:
        raise Invalid("The connection closed before the whole body arrived.") from None


def parse_json(raw: bytes, *, depth: int = limits.JSON_DEPTH) -> Any:
    """An empty body is an empty object. NUL and lone surrogates are cleaned from strings."""
    if not raw.strip():
        return {}
    check_values(raw)
    try:
        value = json.loads(raw, parse_float=_finite, parse_constant=_finite)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        cause = "a number has too many digits" if "digits" in str(error) else error
        raise Invalid(f"The body is not valid JSON: {cause}.", code="malformed_json") from None
    check_depth(value, depth)
    return map_strings(value, clean)


def check_values(raw: bytes) -> None:
    if len(raw) <= limits.JSON_VALUES:
        return
    # The parser also takes UTF-16 and UTF-32, but the count below needs UTF-8.
    if not (encoding := json.detect_encoding(raw)).startswith("utf-8"):
        raw = raw.decode(encoding, "replace").encode()
    limits.check_size("body", _count_values(raw), limits.JSON_VALUES, "values")


def check_depth(value: Any, depth: int = limits.JSON_DEPTH) -> None:
    level = [value]
    for _ in range(depth + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [
            child
            for item in containers
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    raise _too_deep()


def _count_values(raw: bytes) -> int:
    """Estimate the number of values by counting separators outside strings, without parsing."""
    unescaped = raw.replace(b"\\\\", b"").replace(b'\\"', b"")
    count = position = 0
    while count <= limits.JSON_VALUES:
        opening = unescaped.find(b'"', position)
        end = len(unescaped) if opening < 0 else opening
        count += 1 + sum(unescaped.count(mark, position, end) for mark in (b",", b"[", b"{"))
        position = unescaped.find(b'"', opening + 1) + 1
        if opening < 0 or position == 0:
            break
    return count


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number


def _too_deep() -> Invalid:
    return Invalid(f"The JSON is nested more than {limits.JSON_DEPTH} deep.", code="too_deep")

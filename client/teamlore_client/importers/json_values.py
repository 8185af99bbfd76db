"""Streams the records of a JSON or JSON Lines file, with line numbers, past syntax errors.

Streaming parsers such as ijson stop at the first error, and give no line numbers.
"""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from teamlore_client.importers.records import FileReport

Values = Iterator[tuple[int, Any]]
# The same limit as for a line of a Teamlore export.
MAX_RECORD_LENGTH = 128 << 20
_DECODER = json.JSONDecoder(strict=False)
_READ_WHOLE_UP_TO = 4 << 20
# Python can parse deeper values than it can then print or hash.
_MAX_DEPTH = 200
_NESTING = (dict, list)

_ONE_VALUE_A_LINE = re.compile(r"\s*[\[{][^\n]*[\]}][ \t]*\n\s*[\[{]")
_ONE_DOCUMENT = re.compile(r"\s*(\[|\{[ \t]*\n)")
_FIRST_KEY = re.compile(r'\{\s*("[\w-]{1,40}")\s*:')
# Also skips the comments and code fences around pasted JSON.
_BETWEEN_VALUES = re.compile(r"(?:[\s,]++|(?://|#|```)[^\n]*+)*+")
_SCALAR = r'(?:"(?:[^"\\]|\\.)*+"|[\w.+-]+)'
_WRAPPER = re.compile(
    rf'\{{(?:\s*"[^"\\]*"\s*:\s*{_SCALAR}\s*,)*\s*"(?:messages|conversations)"\s*:\s*\['
)


def json_values(
    pieces: Iterator[str], report: FileReport, *, is_record: Callable[[Any], bool]
) -> Values:
    """Each line of JSON Lines or each member of a list, with the line that it starts on.

    After damage inside a list, reading resumes at the next value that `is_record` accepts.
    """
    head = next(pieces, "")
    named_as_lines = re.search(r"\.(jsonl|ndjson)\b", report.file, re.IGNORECASE)
    if _ONE_VALUE_A_LINE.match(head) or (named_as_lines and not _ONE_DOCUMENT.match(head)):
        return _by_line(chain([head], pieces), report)
    return _Document(chain([head], pieces), report, is_record).values()


def _by_line(pieces: Iterator[str], report: FileReport) -> Values:
    for number, (line, finished) in enumerate(_lines(pieces), start=1):
        if line is None:
            report.damage(number, f"the line is over {MAX_RECORD_LENGTH >> 20} MB long")
            continue
        position = _after_gap(line, 0)
        try:
            while position < len(line):
                value, position = _parse(line, position)
                yield number, value
                position = _after_gap(line, position)
        except (ValueError, RecursionError) as error:
            if finished or not line.lstrip().startswith(("{", "[")):
                report.damage(number, _describe(error))
            else:
                report.notice(number, "the last line is unfinished, and was left for next time")


def _lines(pieces: Iterator[str]) -> Iterator[tuple[str | None, bool]]:
    """Each line, or None for one too long to hold, and whether a line feed ended it."""
    held: list[str] = []
    length = 0
    for piece in pieces:
        *ends, rest = piece.split("\n")
        for end in ends:
            line = "".join([*held, end]) if length <= MAX_RECORD_LENGTH else None
            held, length = [], 0
            yield line, True
        length += len(rest)
        if length <= MAX_RECORD_LENGTH:
            held.append(rest)
    if length:
        yield "".join(held) if length <= MAX_RECORD_LENGTH else None, False


def _parse(text: str, start: int) -> tuple[Any, int]:
    value, end = _DECODER.raw_decode(text, start)
    if text.count("[", start, end) + text.count("{", start, end) <= _MAX_DEPTH:
        return value, end
    level = [value]
    for _ in range(_MAX_DEPTH + 1):
        members = [
            one.values() if type(one) is dict else one for one in level if type(one) in _NESTING
        ]
        if not (level := list(chain.from_iterable(members))):
            return value, end
    raise RecursionError


def _after_gap(text: str, position: int) -> int:
    gap = _BETWEEN_VALUES.match(text, position)
    return gap.end() if gap else position


def _describe(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at').removesuffix(' starting').lower()})"
    if isinstance(error, RecursionError):
        return "JSON nested too deeply"
    return "a number has too many digits" if "digits" in str(error) else str(error)


class _Document:
    """Parses a JSON document one value at a time, holding only a sliding buffer."""

    def __init__(
        self, pieces: Iterator[str], report: FileReport, is_record: Callable[[Any], bool]
    ) -> None:
        self._pieces = pieces
        self._report = report
        self._is_record = is_record
        self._text = ""
        self._position = 0
        self._line = 1
        self._record_key: str | None = None

    def values(self) -> Values:
        while first := self._next_character():
            if first == "[":
                self._move_to(self._position + 1)
                yield from self._members()
            elif header := self._open_wrapper():
                yield self._line, header
                yield from self._members()
                return
            else:
                yield from self._value()

    def _members(self) -> Values:
        damaged = self._report.damaged
        while first := self._next_character():
            if first == "]":
                self._move_to(self._position + 1)
                return
            yield from self._value()
        if self._report.damaged == damaged:
            self._report.notice(self._line, "the file ends before its list does")

    def _open_wrapper(self) -> dict | None:
        """Step inside `{"messages": [`, if the object is too large or damaged to read whole."""
        if not _WRAPPER.match(self._text, self._position):
            return None
        try:
            self._decode(_READ_WHOLE_UP_TO)
        except (ValueError, RecursionError):
            if wrapper := _WRAPPER.match(self._text, self._position):
                try:
                    header = _DECODER.decode(wrapper[0] + "]}")
                except ValueError:
                    header = {"messages": []}
                self._move_to(wrapper.end())
                return header
        return None

    def _value(self) -> Values:
        if not self._record_key and (key := _FIRST_KEY.match(self._text, self._position)):
            self._record_key = key[1]
        try:
            value, end = self._decode(MAX_RECORD_LENGTH)
        except (ValueError, RecursionError) as error:
            at = getattr(error, "pos", self._position)
            line = self._line + self._text.count("\n", self._position, at)
            self._report.damage(line, _describe(error))
            self._find_next_record()
            return
        line = self._line
        self._move_to(end)
        yield line, value

    def _decode(self, limit: int) -> tuple[Any, int]:
        # JSONDecodeError counts the lines before it, so trim the buffer to keep many errors linear.
        if self._report.damaged and self._position > max(4096, len(self._text) // 256):
            self._text, self._position = self._text[self._position :], 0
        while True:
            try:
                return _parse(self._text, self._position)
            except json.JSONDecodeError as error:
                cut_short = error.msg.startswith("Unterminated") or len(self._text) - error.pos < 16
                held = len(self._text) - self._position
                if cut_short and held > limit:
                    raise ValueError(f"a record is over {limit >> 20} MB long") from None
                if not cut_short or not self._read(at_least=held):
                    raise

    def _find_next_record(self) -> None:
        opening = re.compile(r"\{\s*" + (self._record_key or '"'))
        self._move_to(self._position + 1)
        while True:
            if found := opening.search(self._text, self._position):
                self._move_to(found.start())
                try:
                    if self._is_record(self._decode(MAX_RECORD_LENGTH)[0]):
                        return
                except (ValueError, RecursionError):
                    pass
                self._move_to(self._position + 1)
                continue
            # The start of a record may span two chunks.
            self._move_to(max(self._position, len(self._text) - 200))
            if not self._read():
                self._move_to(len(self._text))
                return

    def _next_character(self) -> str:
        while True:
            self._move_to(_after_gap(self._text, self._position))
            if self._position < len(self._text):
                return self._text[self._position]
            if not self._read():
                return ""

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read(self, at_least: int = 1) -> bool:
        more = []
        for piece in self._pieces:
            more.append(piece)
            at_least -= len(piece)
            if at_least <= 0:
                break
        if more:
            self._text = "".join([self._text[self._position :], *more])
            self._position = 0
        return bool(more)

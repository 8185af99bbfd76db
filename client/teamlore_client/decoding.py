"""Turns the bytes of a user's file into text."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

CHUNK = 1 << 20
# Told the line number and a message when invalid bytes are dropped.
Notify = Callable[[int, str], None]
_ESCAPE = "teamlore-escape"
_INVALID = re.compile("[\udc00-\udcff]")
# FE and FF are hardly ever letters, so they do not suggest another encoding.
_INVALID_LETTER = re.compile("[\udc80-\udcfd]")
# NULs from a crash, byte-order marks from joined files, and the DOS end-of-file character.
_IGNORED = "\x00\ufeff\x1a"


def _escape(error: Any) -> tuple[str, int]:
    """Like `surrogateescape`, which fails on invalid bytes below 128, as in UTF-16 and GBK."""
    return chr(0xDC00 + error.object[error.start]), error.end


codecs.register_error(_ESCAPE, _escape)


def decode(file: IO[bytes], notify: Notify, encoding: str | None = None) -> Iterator[str]:
    """Yield text in chunks, with LF line ends. Raises UnicodeError for another encoding."""
    data = file.read(CHUNK)
    codec = encoding or json.detect_encoding(data)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(codec)(_ESCAPE), True)
    line, non_ascii, invalid = 1, 0, 0
    while True:
        text = decoder.decode(data, final=not data)
        non_ascii += len(text) - len(text.encode("ascii", "ignore"))
        if not text.isascii() and (first := _INVALID.search(text)):
            at = line + text.count("\n", 0, first.start())
            invalid += _INVALID_LETTER.subn("", text)[1]
            # If most non-ASCII text is invalid, dropping it would lose words. What is left after
            # the last read is only a character that was cut off.
            if invalid > non_ascii / 2 and data and not encoding and codec == "utf-8":
                raise UnicodeError(f"line {at} is not UTF-8 or UTF-16; save the file as UTF-8")
            notify(at, f"bytes that are not {codec.upper().removesuffix('-SIG')} were dropped")
            text = _INVALID.sub("", text)
        line += text.count("\n")
        for character in _IGNORED:
            text = text.replace(character, "")
        if text:
            yield text
        if not data:
            return
        data = file.read(CHUNK)

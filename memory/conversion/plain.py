"""Text and Markdown files."""

import re

from bs4 import UnicodeDammit

from memory.conversion.types import Converted

# Terminal colours, as in a saved log.
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def read_text(data: bytes, format: str) -> Converted:
    text, warnings = decoded(data)
    return Converted(_COLOUR.sub("", text), format, warnings)


def decoded(data: bytes, *, is_html: bool = False) -> tuple[str, list[str]]:
    """The text with plain line ends, and a warning if its encoding had to be guessed."""
    found = UnicodeDammit(data, user_encodings=["utf-8"], is_html=is_html)
    text = (found.unicode_markup or "").replace("\r\n", "\n").replace("\r", "\n")
    encoding = found.original_encoding or "utf-8"
    if encoding.lower().startswith("utf") or encoding == found.declared_html_encoding:
        return text, []
    return text, [
        f"It is not UTF-8, and was read as {encoding}. If that is wrong, save it as UTF-8."
    ]

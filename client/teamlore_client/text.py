"""Cleans untrusted text for storage and display."""

import re

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\ud800-\udfff]"
_PRIVATE_TAG = r"(?i)<(/?)private(?:\s[^<>]{0,100})?>"
# Stands in for removed text, so that extraction knows that what follows may be private too.
PRIVATE_MARK = "[private]"


def clean(text: str) -> str:
    """Normalise line ends, and remove terminal codes, control characters and lone surrogates."""
    if text.isprintable():
        return text
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(f"{_ESCAPE_SEQUENCE}|{_CONTROL}", "", text)


def without_private(text: str, mark: str = PRIVATE_MARK) -> str:
    """Replace `<private>` elements with `mark`. An unclosed one runs to the end of the text."""
    if "<" not in text:
        return text
    kept = []
    position = depth = 0
    tags = list(re.finditer(_PRIVATE_TAG, text))
    last_closing = max((tag.start() for tag in tags if tag[1]), default=-1)
    for tag in tags:
        # An unclosed tag in backticks is a mention of the tag, not a use of it.
        if tag.start() > last_closing and text[tag.start() - 1 : tag.end() + 1] == f"`{tag[0]}`":
            continue
        if not tag[1]:
            if not depth:
                kept += [text[position : tag.start()], mark]
            depth += 1
        elif depth:
            depth -= 1
            position = tag.end()
    return "".join([*kept, "" if depth else text[position:]]).strip() if kept else text


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(clean(text).split())
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"

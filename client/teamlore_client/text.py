"""Making other people's text safe to store or to show."""

import re

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\ud800-\udfff]"
_PRIVATE_TAG = r"(?i)<(/?)private(?:\s[^<>]{0,100})?>"
# It tells a reader that what is said next may be about something private.
PRIVATE_MARK = "[private]"


def clean(text: str) -> str:
    """Text with plain line ends, and without terminal codes, NULs or halves of characters."""
    if text.isprintable():
        return text
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(f"{_ESCAPE_SEQUENCE}|{_CONTROL}", "", text)


def without_private(text: str, mark: str = PRIVATE_MARK) -> str:
    """Text less what stands inside `<private>` tags. One that never closes runs to the end."""
    if "<" not in text:
        return text
    kept = []
    position = depth = 0
    tags = list(re.finditer(_PRIVATE_TAG, text))
    last_closing = max((tag.start() for tag in tags if tag[1]), default=-1)
    for tag in tags:
        # Between backticks and never closed, the tag is only being spoken of.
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

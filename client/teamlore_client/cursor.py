"""Who said what in a Cursor agent transcript."""

import re

from teamlore_client.text import without_private
from teamlore_client.transcripts import (
    CONTEXT_TAG,
    conversation_key,
    digest,
    text_of,
    without_blocks,
)

# Cursor puts rules, open files and the like in elements of their own, around what was typed.
_ADDED = rf"{CONTEXT_TAG}|timestamp|rules|(?!user_query\b)[a-z]{{1,30}}(?:[_-][a-z]{{1,30}}){{1,5}}"
_QUERY = re.compile(r"^<user_query>", re.MULTILINE)
_TIME = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d\d?), (\d{4}),? (\d\d?):(\d\d)\s([AP])M "
    r"\(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


class TranscriptParser:
    """Reads one transcript's lines in order."""

    def __init__(self, scope: str, conversation_id: str) -> None:
        self.key = conversation_key("cursor", scope, conversation_id)
        self._count = 0
        # Only prompts have a time, so a reply takes its prompt's.
        self._at: str | None = None

    def read(self, line: object) -> list[dict]:
        """What a person or the agent said on this line."""
        if not is_line(line):
            return []
        assert isinstance(line, dict)
        role, text = line["role"], text_of(line["message"]["content"])
        if role == "user":
            self._at = _time_in(text) or self._at
            text = typed(text)
        else:
            # Cursor writes this in place of the model's thinking.
            text = without_private(text.replace("[REDACTED]", "").strip())
        if not text:
            return []
        self._count += 1
        id = digest(self._count, role, text)
        return [{"id": id, "role": role, "content": text, "at": self._at}]


def is_line(line: object) -> bool:
    if not isinstance(line, dict) or line.get("role") not in ("user", "assistant"):
        return False
    return isinstance(line.get("message"), dict) and "content" in line["message"]


def typed(text: str) -> str:
    """The part of a prompt that a person typed, less what they marked as private."""
    # An attached file may hold the tag too, so the last one that starts a line counts.
    *before, query = _QUERY.split(text.replace("</timestamp><", "</timestamp>\n<"))
    if before:
        query = without_blocks(query.rsplit("</user_query>", 1)[0], CONTEXT_TAG)
    elif query.startswith("<"):
        query = without_blocks(query, _ADDED)
    return without_private(query.strip())


def _time_in(text: str) -> str | None:
    """From "Tuesday, Aug 4, 2026, 3:28 PM (UTC-7)". `strptime` would depend on the locale."""
    found = _TIME.search(text)
    if not found or found[1] not in _MONTHS:
        return None
    month, day, year, hour, minute, half, sign, hours, minutes = found.groups()
    date = f"{year}-{_MONTHS.index(month) + 1:02}-{int(day):02}"
    offset = f"{sign or '+'}{int(hours or 0):02}:{minutes or '00'}"
    return f"{date}T{int(hour) % 12 + 12 * (half == 'P'):02}:{minute}:00{offset}"

"""The records that parsers yield, and the report on each file."""

import sqlite3
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from teamlore_client.text import one_line
from teamlore_client.transcripts import as_object, digest

_MAX_ID_LENGTH = 150
_MAX_PROBLEMS = 50


class Unreadable(Exception):
    """Nothing more can be read from this file. The message says why."""


@dataclass(frozen=True)
class Message:
    conversation: str
    id: str
    role: str
    content: str
    at: str | None
    line: int
    name: str | None = None


@dataclass(frozen=True)
class ImportedMemory:
    """A memory from a Markdown file."""

    text: str
    kind: str
    line: int
    last_line: int
    # Its own words, without the headings that `text` begins with.
    quote: str
    fields: dict[str, Any]


@dataclass
class MemoryFile:
    """All that one file states. It is sent whole, so that what it no longer states can end."""

    path: Path
    # Without its front matter and its private parts.
    text: str
    memories: list[ImportedMemory] = field(default_factory=list)
    # The coding tools that read it by themselves.
    loaded_by: list[str] = field(default_factory=list)

    @property
    def successor(self) -> Path | None:
        """The decision record that replaces this one."""
        return self.memories[0].fields.get("successor") if self.memories else None


@dataclass(frozen=True)
class Document:
    """A file that is kept whole. A later one with the same key replaces it."""

    name: str
    data: bytes
    key: str
    source_url: str | None = None


@dataclass(frozen=True)
class Problem:
    """With `damage`, something was not imported. Without it, this is only a notice."""

    line: int | None
    detail: str
    damage: bool


class Counts:
    """Counts keys in a temporary SQLite file, so that memory use stays constant."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE met (key TEXT PRIMARY KEY, times INT) WITHOUT ROWID")

    def add(self, *key: object) -> int:
        """Count a key, and return its count."""
        name = [digest(*key)]
        row = self._database.execute("SELECT times FROM met WHERE key = ?", name).fetchone()
        times = row[0] + 1 if row else 1
        self._database.execute("REPLACE INTO met VALUES (?, ?)", [*name, times])
        return times

    def close(self) -> None:
        self._database.close()


@dataclass
class FileReport:
    """One file's format, counts and problems."""

    file: str
    format: str | None = None
    conversations: int = 0
    messages: int = 0
    human_messages: int = 0
    memories: int = 0
    documents: int = 0
    # Of the documents, those that wait for a careful reader.
    waiting: int = 0
    added: int = 0
    changed: int = 0
    moved: int = 0
    ended: int = 0
    # Of those added or changed, how many wait for review.
    proposed: int = 0
    skipped: int = 0
    damaged: int = 0
    problems: list[Problem] = field(default_factory=list)
    # The stored memories that differ from the file and were not changed, each with `why`.
    left: list[dict[str, str]] = field(default_factory=list)
    # Why the file or folder was not read.
    left_out: str | None = None

    def damage(self, line: int | None, detail: str) -> None:
        self.damaged += 1
        if self.damaged <= _MAX_PROBLEMS:
            self.problems.append(Problem(line, detail, damage=True))

    def notice(self, line: int | None, detail: str) -> None:
        known = any(problem.detail == detail for problem in self.problems)
        if not known and len(self.problems) < _MAX_PROBLEMS:
            self.problems.append(Problem(line, detail, damage=False))

    def time(self, value: object, line: int) -> str | None:
        """A time in UTC, from ISO 8601 or seconds or milliseconds since 1970."""
        if value in (None, "", 0):
            return None
        try:
            return _parse_time(value).astimezone(UTC).isoformat()
        except (ValueError, TypeError, OverflowError, OSError):
            shown = one_line(repr(value), 40)
            self.notice(line, f"the time {shown} is not ISO 8601 or a Unix time, and was left out")
            return None


def _parse_time(value: Any) -> datetime:
    try:
        seconds = float(value)
    except ValueError:
        return datetime.fromisoformat(value.strip().upper().replace(" UTC", "Z"))
    while seconds > 1e11:
        seconds = int(seconds) / 1000
    if seconds < 1e8:
        raise ValueError("too small for a Unix time")
    return datetime.fromtimestamp(seconds, UTC)


def usable_id(value: object) -> str | None:
    """Return the source's id if the server accepts it, and otherwise its hash."""
    if value is None or value == "":
        return None
    id = str(value)
    return id if len(id) <= _MAX_ID_LENGTH and id.isprintable() and id == id.strip() else digest(id)


def section(record: object, name: str) -> dict:
    """A nested object, or an empty one when it is missing or something else."""
    return as_object(as_object(record).get(name))

"""A memory as the folder has it, and how that differs from what was written and from the server."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from teamlore_client.transcripts import digest

_STAMP_WIDTH = 6
Values = dict[str, Any]


@dataclass
class Entry:
    """A bullet or a memory's file. Without an id it is new."""

    path: Path
    values: Values
    id: str | None = None
    stamp: str = ""
    project: str | None = None
    # Which of the server's databases it was written from.
    database: str | None = field(default=None, kw_only=True)
    line: int | None = None
    is_file: bool = False
    # A bullet's section, which counts only when its memory has to be made again.
    kind: str = "fact"
    # It ends where a write that broke off could have left it.
    may_be_cut: bool = False
    caused_by: list[str] = field(default_factory=list)

    def edits(self) -> Values:
        """The values that are no longer as they were written."""
        return differing(self.values, self.stamp)


def stamp_of(values: Values) -> str:
    """A short digest of each value in turn. Fields may be added only at the end."""
    return "".join(digest(value)[:_STAMP_WIDTH] for value in values.values())


def restamped(entry: Entry, values: Values) -> str:
    """The entry's stamp, had it been written with these values in place of its own."""
    marks = re.findall(f".{{{_STAMP_WIDTH}}}", entry.stamp)
    pairs = zip(entry.values, marks, strict=False)
    return "".join(stamp_of({n: values[n]}) if n in values else mark for n, mark in pairs)


def differing(values: Values, stamp: str) -> Values:
    marks = re.findall(f".{{{_STAMP_WIDTH}}}", stamp)
    marks += [""] * (len(values) - len(marks))
    pairs = zip(values.items(), marks, strict=False)
    return {name: value for (name, value), mark in pairs if digest(value)[:_STAMP_WIDTH] != mark}


def as_saved(text: str) -> str:
    """Text as it comes back from a file, whatever the editor did to its line ends."""
    return re.sub("[\ufeff\x1a]", "", re.sub(r"\r\n?", "\n", text)).strip()


def hide_comments(text: str) -> str:
    """Stored text must not pass for one of the marks that are written around it."""
    return text.replace("<!--", "<\\!--")


def show_comments(text: str) -> str:
    return text.replace("<\\!--", "<!--")


def is_recap(memory: Mapping[str, Any]) -> bool:
    return memory["kind"] == "summary" and "recap" in memory["tags"]

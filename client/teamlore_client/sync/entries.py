"""A memory as it is in the folder, and the stamps that detect edits to it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from teamlore_client.transcripts import digest

STAMP_WIDTH = 6
Values = dict[str, Any]


@dataclass
class Entry:
    """A bullet or a memory's file. Without an id it is new."""

    path: Path
    values: Values
    id: str | None = None
    stamp: str = ""
    project: str | None = None
    # The id of the server database that it was written from.
    database: str | None = field(default=None, kw_only=True)
    line: int | None = None
    is_file: bool = False
    # The kind of a bullet's section. It is used only to recreate the memory.
    kind: str = "fact"
    # The file has no end marker, so it may be truncated.
    may_be_cut: bool = False
    caused_by: list[str] = field(default_factory=list)

    def edits(self) -> Values:
        """Return the values that were edited since the last sync."""
        return differing(self.values, self.stamp)


def stamp_of(values: Values) -> str:
    """Concatenate a short hash of each value. New fields may be added only at the end."""
    return "".join(digest(value)[:STAMP_WIDTH] for value in values.values())


def restamped(entry: Entry, values: Values) -> str:
    """Return the entry's stamp with the hashes of these fields recomputed from `values`."""
    marks = re.findall(f".{{{STAMP_WIDTH}}}", entry.stamp)
    pairs = zip(entry.values, marks, strict=False)
    return "".join(stamp_of({n: values[n]}) if n in values else mark for n, mark in pairs)


def differing(values: Values, stamp: str) -> Values:
    marks = re.findall(f".{{{STAMP_WIDTH}}}", stamp)
    # A field that is newer than the stamp was empty then.
    marks += [stamp_of({"": None}) if marks else ""] * (len(values) - len(marks))
    pairs = zip(values.items(), marks, strict=False)
    return {name: value for (name, value), mark in pairs if digest(value)[:STAMP_WIDTH] != mark}


def as_saved(text: str) -> str:
    """Normalise text as reading it from a file would."""
    return re.sub("[\ufeff\x1a]", "", re.sub(r"\r\n?", "\n", text)).strip()


def hide_comments(text: str) -> str:
    """Escape HTML comments, so that stored text cannot imitate the sync's markers."""
    return text.replace("<!--", "<\\!--")


def show_comments(text: str) -> str:
    return text.replace("<\\!--", "<!--")


def is_recap(memory: Mapping[str, Any]) -> bool:
    return memory["kind"] == "summary" and "recap" in memory["tags"]

"""A memory's sources: the lines of files that state it. Several files may state one memory."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any, NotRequired, TypedDict

from memory.models import Memory


class Source(TypedDict):
    repository: str
    path: str
    line: int
    url: str | None
    # The tools that load the file.
    loaded_by: list[str]
    # Hashes of its kind, text and paths, of its words without headings, and of its other fields.
    statement: str
    quote: str
    details: str
    # The time of the commit that was checked out, in seconds since 1970.
    committed_at: int
    # The file no longer states it.
    removed: NotRequired[bool]


def fingerprint(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:16]


def sources_of(memory: Memory) -> list[Source]:
    return memory.provenance.get("files", [])


def live(sources: Iterable[Source]) -> list[Source]:
    return [source for source in sources if not source.get("removed")]


def is_edited(memory: Memory) -> bool:
    return bool(memory.provenance.get("edited"))


def is_imported(memory: Memory) -> bool:
    """False for a memory that somebody wrote before a file said the same."""
    return memory.provenance.get("via") == "import"


def as_own_word(provenance: dict[str, Any]) -> dict[str, Any]:
    """Somebody has said it with more authority than its file's sender, so the file cannot end it.

    Nor does that sender's word that a tool loads the file keep it out of contexts.
    """
    return {name: value for name, value in provenance.items() if name != "via"} | {"loaded_by": []}


def was_ended_by_import(memory: Memory) -> bool:
    return memory.provenance.get("ended_at_version") == memory.version


def with_sources(provenance: dict[str, Any], sources: list[Source]) -> dict[str, Any]:
    """Set the sources, and what is derived from them for queries."""
    keys = {fingerprint(each["repository"], each["path"]) for each in sources}
    keys |= {each["statement"] for each in sources}
    loaded = [] if provenance.get("edited") else live(sources)
    tools = {tool for source in loaded for tool in source["loaded_by"]}
    return provenance | {"files": sources, "file_keys": sorted(keys), "loaded_by": sorted(tools)}

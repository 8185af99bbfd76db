"""Finds the memories that an import made from a file before memories named their file and line."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from teamlore_client import Teamlore
from teamlore_client.importers.checkout import git
from teamlore_client.importers.markdown_files import IMPORTED_TAG
from teamlore_client.importers.records import ImportedMemory
from teamlore_client.transcripts import digest
from teamlore_client.types import Memory, Record

_STATUSES = "active,proposed,superseded,resolved,archived"
_MARKER = re.compile(r"\A\s*(?:(?:[-*+]|\d+[.)]) +)?(?:\[[ xX]\] +)?")
# Such a memory's text is its heading, its lead-in and its own lines, with colons between them.
_COLON = re.compile(r"[:：][*_]{0,3}\s")
_MOST_COMMITS = "200"


class _Words:
    """A text's words, to look up runs of whole lines in."""

    def __init__(self, text: str) -> None:
        lines = [_words(line) for line in text.split("\n")]
        self._text = "".join(lines)
        self._starts = list(accumulate(map(len, lines), initial=0))
        self._edges = set(self._starts)

    def lines_of(self, text: str) -> tuple[int, int] | None:
        for start in [0, *(colon.end() for colon in _COLON.finditer(text))][:5]:
            wanted = "".join(map(_words, text[start:].split("\n")))
            place = self._text.find(wanted) if wanted else -1
            while place >= 0:
                end = place + len(wanted)
                if {place, end} <= self._edges:
                    return bisect(self._starts, place), bisect(self._starts, end - 1)
                place = self._text.find(wanted, place + 1)
        return None


class Unsourced:
    def __init__(self, lore: Teamlore, scope: str) -> None:
        self._lore = lore
        self._scope = scope
        self._names: set[str] = set()

    def has_any(self, path: Path) -> bool:
        return bool(self._by_file.get(path.name))

    def take(self, path: Path, text: str) -> list[Record]:
        """Those that this file states, or once stated. They know only the file's name."""
        if not self.has_any(path):
            return []
        self._names.add(path.name)
        present, past = _Words(text), _Words(_deleted_lines(path))
        taken, others = [], []
        for memory in self._by_file[path.name]:
            original = self._as_imported(memory)
            lines = present.lines_of(original) or (past.lines_of(original) and (0, 0))
            if lines:
                place = {"line": lines[0], "last_line": lines[1]}
                taken.append({"id": memory["id"], **place, "edited": original != memory["text"]})
            else:
                others.append(memory)
        self._by_file[path.name] = others
        return taken

    def unmatched(self) -> Iterator[Memory]:
        """Those that may be from a deleted line of a file that was imported, or from a namesake."""
        for name in sorted(self._names):
            yield from (memory for memory in self._by_file[name] if memory["status"] == "active")

    @cached_property
    def _by_file(self) -> dict[str, list[Memory]]:
        by_file = defaultdict(list)
        for memory in self._lore.memories(scope=self._scope, tag=IMPORTED_TAG, status=_STATUSES):
            # The list also shows linked projects' memories.
            is_own = memory["scope"] == self._scope and "files" not in memory["provenance"]
            if is_own and "import_id" in memory["metadata"]:
                by_file[str(memory["metadata"].get("source_file"))].append(memory)
        return by_file

    def _as_imported(self, memory: Memory) -> str:
        if digest(" ".join(memory["text"].split())) == memory["metadata"]["import_id"]:
            return memory["text"]
        first = min(self._lore.history(memory["id"]), key=lambda revision: revision["version"])
        return first.get("text") or memory["text"]


def earlier_texts(memory: ImportedMemory, lines: list[str]) -> list[str]:
    """How such an import would have worded this memory. An erased one leaves only a hash."""
    own = [line for line in lines[memory.line - 1 : memory.last_line] if line.strip()]
    if not own:
        return []
    body = " ".join([_MARKER.sub("", own[0], count=1), *own[1:]])
    above = list(reversed(lines[max(memory.line - 200, 0) : memory.line - 1]))
    heading = next((line.strip("# ") for line in above if line.startswith("#")), "")
    lead = next((line for line in above if line.strip() and _MARKER.sub("", line) == line), "")
    bodies = [body, f"{lead} {body}"] if lead.rstrip("*_ ").endswith(":") else [body]
    texts = [*bodies, *(f"{heading}: {each}" for each in bodies if heading)]
    return [text for text in texts if len(text) <= 5000 and text != memory.text]


def _words(line: str) -> str:
    return "".join(
        f"{word} " for word in re.findall(r"\w+", _MARKER.sub("", line, count=1).lower())
    )


def _deleted_lines(path: Path) -> str:
    options = ("--format=", "-p", "-U0", "--no-ext-diff", "--no-textconv", "--no-color")
    history = git(path.parent, "log", "-n", _MOST_COMMITS, *options, "--", path.name) or ""
    return "\n".join(line[1:] for line in history.split("\n") if line.startswith(("-", "+")))

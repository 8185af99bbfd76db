"""Sends the folder's new and edited memories to the server."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from teamlore_client import BadRequest, Conflict, Forbidden, NotFound, Teamlore, TooLarge
from teamlore_client.batching import remember_each
from teamlore_client.calls import given
from teamlore_client.sync import memory_file, pages
from teamlore_client.sync.entries import Entry, Values, differing
from teamlore_client.types import NewMemory

CONFLICT_TAG = "sync-conflict"
_BATCH = 100
_REFUSALS = (BadRequest, Conflict, Forbidden, NotFound, TooLarge)
_BOOLEANS = ("pinned", "verbatim")
Memory = dict[str, Any]


@dataclass
class Report:
    memories: int = 0
    created: int = 0
    updated: int = 0
    archived: int = 0
    written: int = 0
    removed: int = 0
    conflicts: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def is_synced(memory: Memory, scope: str) -> bool:
    """Sync only what the whole project sees. Memories with labels belong to other programs."""
    is_open = not memory["restricted"] and not memory.get("labels")
    return is_open and memory["scope"] == scope


def location(entry: Entry) -> str:
    return f"{entry.path}:{entry.line}" if entry.line else str(entry.path)


class Sender:
    def __init__(self, lore: Teamlore, scope: str, memories: dict[str, Memory], report: Report):
        self._lore = lore
        self._scope = scope
        self._memories = memories
        self._report = report
        # Files with an edit that the server refused. They are not rewritten.
        self.held: set[Path] = set()
        # Files with an edit to a memory that is now erased or restricted.
        self.unsendable: set[Path] = set()

    def create(self, entries: Sequence[Entry], *, restoring: bool = False) -> list[str | None]:
        """Create a memory for each entry. Return their ids, with None for each refused one."""
        ids = []
        for start in range(0, len(entries), _BATCH):
            batch = entries[start : start + _BATCH]
            rows = [cast("NewMemory", given(scope=self._scope, **entry.values)) for entry in batch]
            results = remember_each(self._lore, rows, unless_erased=restoring)
            for entry, result in zip(batch, results, strict=True):
                ids.append(self._created(entry, result))
                if restoring and result.get("status") == "proposed":
                    # Until it is approved, the file is the only copy that the team can read.
                    self.held.add(entry.path)
        return ids

    def send_edits(self, entry: Entry, id: str) -> None:
        try:
            self._send_edits(entry, id)
        except _REFUSALS as error:
            self.hold(entry.path, f"{location(entry)}: {error.detail}")

    def hold(self, path: Path, problem: str) -> None:
        self.held.add(path)
        self._report.problems.append(problem)

    def _created(self, entry: Entry, result: Memory) -> str | None:
        if error := result.get("error"):
            if error.get("code") != "erased":
                self.hold(entry.path, f"{location(entry)}: {error.get('detail')}")
            return None
        if result["status"] == "proposed":
            notice = f"{location(entry)}: proposed, and will be listed once it is approved"
            self._report.notices.append(f"{notice}: {result['url']}")
        self._report.created += result["outcome"] != "duplicate"
        self._memories[result["id"]] = result
        return result["id"]

    def _send_edits(self, entry: Entry, id: str) -> None:
        edits = entry.edits()
        if not entry.is_file and edits.get("reason", "") is None:
            # Deleting the `Why:` line does not clear the reason.
            del edits["reason"]
        if not edits:
            return
        memory = self._memories.get(id) or self._fetch(id)
        if not memory or memory["status"] == "erased" or not is_synced(memory, self._scope):
            self.unsendable.add(entry.path)
            return
        view: Callable[[Memory], Values] = (memory_file if entry.is_file else pages).values_of
        theirs = view(memory)
        edits = {name: value for name, value in edits.items() if value != theirs[name]}
        if entry.may_be_cut and memory_file.is_start_of(edits.get("text"), theirs["text"]):
            del edits["text"]
        changed_there = differing(theirs, entry.stamp)
        if _is_struck(edits.get("text")):
            self._archive(entry, memory, was_changed="text" in changed_there)
        elif edits and (memory["status"] != "active" or edits.keys() & changed_there.keys()):
            self._keep_both(entry, memory)
        elif edits:
            changes: Any = {n: bool(v) if n in _BOOLEANS else v for n, v in edits.items()}
            self._memories[id] = dict(self._lore.revise(id, version=memory["version"], **changes))
            self._report.updated += 1

    def _fetch(self, id: str) -> Memory | None:
        try:
            return dict(self._lore.memory(id))
        except NotFound:
            return None

    def _archive(self, entry: Entry, memory: Memory, *, was_changed: bool) -> None:
        if was_changed:
            conflict = (
                f"{location(entry)}: struck through here but edited on the server, so it was kept"
            )
            self._report.conflicts.append(f"{conflict}: {memory['url']}")
        elif memory["status"] == "active":
            self._memories[memory["id"]] = dict(self._lore.forget(memory["id"]))
            self._report.archived += 1

    def _keep_both(self, entry: Entry, theirs: Memory) -> None:
        values = memory_file.values_of(theirs) | entry.values
        copies = (m for m in self._memories.values() if m["metadata"].get(CONFLICT_TAG))
        pair = (theirs["id"], values["text"])
        ours = next((m for m in copies if (m["metadata"][CONFLICT_TAG], m["text"]) == pair), None)
        if ours is None:
            # A verbatim memory with no key is never merged with the other or replaced by it.
            values |= {
                "key": None,
                "verbatim": True,
                "tags": [*(values["tags"] or []), CONFLICT_TAG],
            }
            values["metadata"] = {**(values["metadata"] or {}), CONFLICT_TAG: theirs["id"]}
            ours = dict(self._lore.remember(**given(scope=self._scope, **values)))
            self._created(entry, ours)
        change = "edited" if theirs["status"] == "active" else theirs["status"]
        self._report.conflicts.append(
            f"{location(entry)}: conflict: edited here and {change} on the server. Both are kept: "
            f"yours is {ours['url']} and the other {theirs['url']}"
        )


def _is_struck(text: str | None) -> bool:
    return bool(text and text.startswith("~~") and text.endswith("~~") and text.count("~~") == 2)

"""Finds what the folder has and the server lost when it was restored from a backup.

Without this check, the server's older text would look like an edit made there, and a lost memory
would look like a restricted one.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from teamlore_client import NotFound, Teamlore
from teamlore_client.sync import memory_file, pages
from teamlore_client.sync.entries import Entry, Values, restamped
from teamlore_client.sync.sending import Memory, is_synced, location

_MAX_LISTED = 10
_TIMES = ("occurred_at", "valid_from", "valid_until", "due_at")


class AfterRestore(StrEnum):
    KEEP = "keep"
    DISCARD = "discard"


@dataclass
class Loss:
    entry: Entry
    # What the server has in place of the entry's values. None if it has no such memory.
    older: Values | None

    def mark_as_edited(self) -> None:
        self.entry.stamp = restamped(self.entry, self.older or {})


def find_losses(
    lore: Teamlore, entries: Iterable[Entry], listed: dict[str, Memory], scope: str
) -> Iterator[Loss]:
    for entry in entries:
        try:
            memory = listed.get(str(entry.id)) or dict(lore.memory(str(entry.id)))
            if memory["status"] == "erased" or not is_synced(memory, scope):
                continue
            if older := _older_values(lore, entry, memory):
                yield Loss(entry, older)
        except NotFound:
            yield Loss(entry, None)


def describe(losses: list[Loss]) -> str:
    first = {loss.entry.id: loss for loss in reversed(losses)}
    lines = sorted(
        f"  {location(loss.entry)}: {'differs' if loss.older else 'is unknown or restricted'} there"
        for loss in first.values()
    )
    more = [f"  and {len(lines) - _MAX_LISTED} more"] if len(lines) > _MAX_LISTED else []
    opening = "The server may have been restored from a backup. It lacks what the folder has in:"
    advice = (
        "Nothing was changed. Add `--after-restore keep` to send these to the project, or "
        "`--after-restore discard` to take the server's side."
    )
    return "\n".join([opening, *lines[:_MAX_LISTED], *more, advice])


def _older_values(lore: Teamlore, entry: Entry, memory: Memory) -> Values:
    """Return the server's value for each field whose synced value is not in its history."""
    view = (memory_file if entry.is_file else pages).values_of
    theirs, edits = view(memory), entry.edits()
    changed = [name for name in theirs if name not in edits and entry.values[name] != theirs[name]]
    if not changed:
        return {}
    versions = [view(version) for version in lore.history(memory["id"])]
    return {
        name: theirs[name]
        for name in changed
        if _as_in_history(name, entry.values[name])
        not in (_as_in_history(name, v[name]) for v in versions)
    }


def _as_in_history(name: str, value: Any) -> Any:
    """History keeps times to the millisecond."""
    if name in _TIMES and value:
        return datetime.fromisoformat(value).isoformat(timespec="milliseconds")
    return value

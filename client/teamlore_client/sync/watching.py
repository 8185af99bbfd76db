"""Detects changes to the folder or the project, for `lore sync --watch`."""

from contextlib import suppress
from pathlib import Path

from teamlore_client import Teamlore
from teamlore_client.sync.folder import files_in


class Changes:
    def __init__(self, lore: Teamlore, root: Path, scope: str) -> None:
        self._lore = lore
        self._root = root
        self._scope = scope
        self._cursor = lore.latest_cursor()
        self._seen = self._snapshot()
        self._due = True

    def is_due(self) -> bool:
        """Whether to sync now. Waits until no file has changed since the last call."""
        before, self._seen = self._seen, self._snapshot()
        if before != self._seen:
            self._due = True
            return False
        for event in self._lore.events(self._cursor):
            self._cursor = event["cursor"]
            is_ours = event["scope"] == self._scope and event["type"].startswith("memory.")
            self._due |= is_ours or event["type"] == "resync"
        return self._due

    def synced(self) -> None:
        """The sync's own writes trigger one more sync, which picks up any concurrent save."""
        self._due = False

    def _snapshot(self) -> dict[Path, tuple[int, int]]:
        seen = {}
        for path in files_in(self._root):
            with suppress(FileNotFoundError):
                status = (self._root / path).stat()
                seen[path] = (status.st_mtime_ns, status.st_size)
        return seen

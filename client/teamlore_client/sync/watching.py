"""Noticing that the folder or the project has changed."""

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
        self._seen = self._look()
        self._due = True

    def is_due(self) -> bool:
        """Whether to sync now. Files must have been still since the last call."""
        before, self._seen = self._seen, self._look()
        if before != self._seen:
            self._due = True
            return False
        for event in self._lore.events(self._cursor):
            self._cursor = event["cursor"]
            is_ours = event["scope"] == self._scope and event["type"].startswith("memory.")
            self._due |= is_ours or event["type"] == "resync"
        return self._due

    def synced(self) -> None:
        """The sync's own writes cause one more, which also takes up a save that it raced with."""
        self._due = False

    def _look(self) -> dict[Path, tuple[int, int]]:
        seen = {}
        for path in files_in(self._root):
            with suppress(FileNotFoundError):
                status = (self._root / path).stat()
                seen[path] = (status.st_mtime_ns, status.st_size)
        return seen

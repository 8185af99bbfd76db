"""State that hooks keep between runs. Hooks run concurrently, so each item is its own file."""

import os
import time
from contextlib import suppress
from pathlib import Path

from teamlore_client.private_files import make_folder, read_json, state_folder, write_json
from teamlore_client.transcripts import digest

# As long as Claude Code keeps a transcript.
_RETENTION_SECONDS = 30 * 24 * 3600


def folder_for(*sender: object) -> Path:
    """Return the folder for one identity and scope, so that no other sends its outbox."""
    return state_folder() / "hooks" / digest(*sender)


class DiskSet:
    """A set of names on disk, which several processes may share."""

    def __init__(self, state: Path, *name: object) -> None:
        self._folder = state / "marks" / digest(*name)

    def __contains__(self, name: str) -> bool:
        return (self._folder / digest(name)).exists()

    def add(self, name: str) -> bool:
        """Return True if this call added the name, and False if it was there already."""
        make_folder(self._folder)
        try:
            (self._folder / digest(name)).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def discard(self, name: str) -> bool:
        """Return True if this call removed the name."""
        try:
            (self._folder / digest(name)).unlink()
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def clear(self) -> None:
        _remove(self._folder)


class DiskQueue:
    """Texts that wait on disk. If two processes race, each text goes to one of them."""

    def __init__(self, state: Path, *name: object) -> None:
        self._folder = state / "queues" / digest(*name)

    def put(self, text: str) -> None:
        write_json(self._folder / f"{time.time_ns():020}-{os.getpid()}.json", {"text": text})

    def take(self) -> list[str]:
        """Remove and return all that wait, oldest first."""
        texts = []
        for file in sorted(self._folder.glob("*.json")) if self._folder.is_dir() else []:
            text = read_json(file).get("text")
            with suppress(FileNotFoundError):
                file.unlink()
                texts.append(str(text))
        return texts


def prune(state: Path) -> None:
    """Delete old state. The outbox is kept, however old it is."""
    oldest = time.time() - _RETENTION_SECONDS
    for path in state.glob("*/*"):
        with suppress(OSError):
            if path.parent.name != "outbox" and path.stat().st_mtime < oldest:
                _remove(path)


def _remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        if not path.is_dir():
            path.unlink()
            return
        for child in path.iterdir():
            child.unlink(missing_ok=True)
        path.rmdir()

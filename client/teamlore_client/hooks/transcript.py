"""Reads a growing transcript from the bookmark where the last hook stopped."""

import json
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from io import BufferedReader
from pathlib import Path

from teamlore_client.private_files import read_json, write_json
from teamlore_client.transcripts import BATCH_CHARACTERS, digest, local_time, split_message

_BATCH = 50
_FINGERPRINT_BYTES = 256
# The module that has each format's `TranscriptParser`, with its `read`, `key` and `state`.
# Only the one in use is imported.
_PARSERS = {
    "claude-code": "claude_code",
    "codex": "codex",
    "copilot": "copilot",
    "gemini": "gemini",
    "journal": "hooks.journal",
}


class Transcript:
    def __init__(self, state: Path, path: Path, format: str) -> None:
        self.path = path
        self._format = format
        self._bookmark_file = state / "transcripts" / f"{digest(str(path))}.json"
        self._bookmark = read_json(self._bookmark_file)
        self.key: str | None = self._bookmark.get("key")

    @classmethod
    def followed(cls, state: Path) -> Iterator["Transcript"]:
        for file in state.glob("transcripts/*.json"):
            bookmark = read_json(file)
            if path := bookmark.get("path"):
                yield cls(state, Path(path), bookmark.get("format", "claude-code"))

    def follow(self) -> None:
        """Register the file, so that later hooks read it even if its session crashes."""
        if not self._bookmark:
            self._save({})

    def new_batches(self, scope: str, *, until: float) -> Iterator[tuple[str, list[dict]]]:
        """Yield (key, messages). The bookmark advances only after the caller has saved a batch."""
        if not self.path.is_file():
            return
        with self.path.open("rb") as file:
            offset = self._bookmark.get("offset", 0)
            if offset and _fingerprint(file, offset) != self._bookmark["before"]:
                # The file was rewritten. The server skips what it has already.
                offset = 0
            module = import_module(f"teamlore_client.{_PARSERS[self._format]}")
            parser = module.TranscriptParser(scope, self._bookmark if offset else {})
            while time.monotonic() < until:
                messages, end = _read(file, offset, parser.read, until)
                if end == offset:
                    return
                self.key = parser.key
                if messages and self.key:
                    yield self.key, messages
                offset = end
                place = {"offset": offset, "before": _fingerprint(file, offset), **parser.state}
                self._save(place)

    def _save(self, place: dict) -> None:
        write_json(self._bookmark_file, {"path": str(self.path), "format": self._format, **place})


def _read(
    file: BufferedReader, offset: int, parse: Callable[[object], list[dict]], until: float
) -> tuple[list[dict], int]:
    messages: list[dict] = []
    size = 0
    file.seek(offset)
    for line in file:
        try:
            record = json.loads(line.decode("utf-8-sig", "ignore"), strict=False)
        except (ValueError, RecursionError):
            if not line.endswith(b"\n"):
                break
            record = None
        offset += len(line)
        for message in parse(record):
            messages += split_message(message | {"at": local_time(message["at"])})
            size += len(message["content"])
        if len(messages) >= _BATCH or size >= BATCH_CHARACTERS or time.monotonic() > until:
            break
    return messages, offset


def _fingerprint(file: BufferedReader, offset: int) -> str:
    start = max(offset - _FINGERPRINT_BYTES, 0)
    file.seek(start)
    return digest(file.read(offset - start).hex())

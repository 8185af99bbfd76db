"""Reads a growing transcript from the bookmark where the last hook stopped."""

import json
import time
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path

from teamlore_client.claude_code import TranscriptParser
from teamlore_client.private_files import read_json, write_json
from teamlore_client.transcripts import BATCH_CHARACTERS, digest, local_time, split_message

_BATCH = 50
_FINGERPRINT_BYTES = 256


class Transcript:
    def __init__(self, state: Path, path: Path) -> None:
        self.path = path
        self._bookmark_file = state / "transcripts" / f"{digest(str(path))}.json"
        self._bookmark = read_json(self._bookmark_file)
        self.key: str | None = self._bookmark.get("key")

    @classmethod
    def followed(cls, state: Path) -> Iterator["Transcript"]:
        for file in state.glob("transcripts/*.json"):
            if path := read_json(file).get("path"):
                yield cls(state, Path(path))

    def follow(self) -> None:
        """Register the file, so that later hooks read it even if its session crashes."""
        if not self._bookmark:
            write_json(self._bookmark_file, {"path": str(self.path)})

    def new_batches(self, scope: str, *, until: float) -> Iterator[tuple[str, list[dict]]]:
        """Yield (key, messages). The bookmark advances only after the caller has saved a batch."""
        if not self.path.is_file():
            return
        with self.path.open("rb") as file:
            offset = self._bookmark.get("offset", 0)
            if offset and _fingerprint(file, offset) != self._bookmark["before"]:
                # The file was rewritten. The server skips what it has already.
                offset = 0
            parser = TranscriptParser(scope, self._bookmark if offset else {})
            while time.monotonic() < until:
                messages, end = _read(file, offset, parser, until)
                if end == offset:
                    return
                self.key = parser.key
                if messages and self.key:
                    yield self.key, messages
                offset = end
                place = {"offset": offset, "before": _fingerprint(file, offset), **parser.state}
                write_json(self._bookmark_file, {"path": str(self.path), **place})


def _read(
    file: BufferedReader, offset: int, parser: TranscriptParser, until: float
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
        for message in parser.read(record):
            messages += split_message(message | {"at": local_time(message["at"])})
            size += len(message["content"])
        if len(messages) >= _BATCH or size >= BATCH_CHARACTERS or time.monotonic() > until:
            break
    return messages, offset


def _fingerprint(file: BufferedReader, offset: int) -> str:
    start = max(offset - _FINGERPRINT_BYTES, 0)
    file.seek(start)
    return digest(file.read(offset - start).hex())

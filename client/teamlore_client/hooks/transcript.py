"""Reading a transcript that is still being written, from where the last hook stopped."""

import json
import time
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path

from teamlore_client.claude_code import Reader
from teamlore_client.private_files import read_json, write_json
from teamlore_client.transcripts import BATCH_CHARACTERS, digest, in_parts, local_time

_BATCH = 50
_FINGERPRINT = 256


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
        """Have later hooks look at this file, even if its own session ends without a word."""
        if not self._bookmark:
            write_json(self._bookmark_file, {"path": str(self.path)})

    def new_batches(self, scope: str, *, until: float) -> Iterator[tuple[str, list[dict]]]:
        """New messages with their key. The bookmark passes a batch once the caller has kept it."""
        if not self.path.is_file():
            return
        with self.path.open("rb") as file:
            offset = self._bookmark.get("offset", 0)
            if offset and _fingerprint(file, offset) != self._bookmark["before"]:
                # The file was rewritten. The server skips what it has already.
                offset = 0
            reader = Reader(scope, self._bookmark if offset else {})
            while time.monotonic() < until:
                messages, end = _read(file, offset, reader, until)
                if end == offset:
                    return
                self.key = reader.key
                if messages and self.key:
                    yield self.key, messages
                offset = end
                place = {"offset": offset, "before": _fingerprint(file, offset), **reader.state}
                write_json(self._bookmark_file, {"path": str(self.path), **place})


def _read(
    file: BufferedReader, offset: int, reader: Reader, until: float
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
        for message in reader.read(record):
            messages += in_parts(message | {"at": local_time(message["at"])})
            size += len(message["content"])
        if len(messages) >= _BATCH or size >= BATCH_CHARACTERS or time.monotonic() > until:
            break
    return messages, offset


def _fingerprint(file: BufferedReader, offset: int) -> str:
    start = max(offset - _FINGERPRINT, 0)
    file.seek(start)
    return digest(file.read(offset - start).hex())

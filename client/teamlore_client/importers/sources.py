"""Lists and opens the files to import from a path, a folder or a zip archive."""

import gzip
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO, BinaryIO, cast

import zstandard
from rich.progress import Progress

from teamlore_client.importers.histories import is_history
from teamlore_client.importers.markdown import is_memory_file
from teamlore_client.importers.records import Unreadable
from teamlore_client.text import one_line

_JSON = (".json", ".jsonl", ".ndjson")
_MARKDOWN = (".md", ".markdown", ".mdc")
_SKIPPED = {".git", "node_modules", ".venv", "venv", "site-packages", "__MACOSX", "tool-results"}
# Some exports come as archives inside an archive.
_MAX_ARCHIVE_DEPTH = 2


@contextmanager
def _catching_read_errors() -> Iterator[None]:
    """zipfile, gzip and zstandard raise errors of almost any class on damaged input."""
    try:
        yield
    except Unreadable:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or "it is damaged or cut off"
        raise Unreadable(f"cannot be read: {one_line(cause, 100)}") from None


@dataclass(frozen=True)
class _CheckedFile:
    file: IO[bytes]

    def read(self, size: int) -> bytes:
        with _catching_read_errors():
            return self.file.read(size)


@dataclass(frozen=True)
class Source:
    name: str
    size: int
    open_raw: Callable[[], IO[bytes]]
    named: bool = False  # The user named this file, rather than a folder or archive around it.

    @property
    def suffix(self) -> str:
        return PurePath(self.name.lower().removesuffix(".zst").removesuffix(".gz")).suffix

    @property
    def is_markdown(self) -> bool:
        return self.suffix in _MARKDOWN

    @property
    def is_json(self) -> bool:
        return self.suffix in _JSON

    @contextmanager
    def open(self, progress: Progress) -> Iterator[IO[bytes]]:
        """Open the file, decompress it, and show a progress bar."""
        with ExitStack() as stack:
            with _catching_read_errors():
                file = stack.enter_context(self.open_raw())
            task = progress.add_task(PurePath(self.name).name[-40:].replace("[", "("))
            stack.callback(progress.remove_task, task)
            file = progress.wrap_file(cast("BinaryIO", file), self.size, task_id=task)
            if self.name.lower().endswith(".gz"):
                file = cast("IO[bytes]", gzip.GzipFile(fileobj=file))
            elif self.name.lower().endswith(".zst"):
                file = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            yield cast("IO[bytes]", _CheckedFile(file))


def sources(path: Path) -> Iterator[Source]:
    if not path.is_dir():
        yield from _unpacked(_on_disk(path, named=True))
        return
    found = []
    unlistable: list[OSError] = []
    for folder, folders, names in os.walk(path, onerror=unlistable.append):
        folders[:] = [name for name in folders if name not in _SKIPPED]
        found += [Path(folder, name) for name in names if Path(folder, name).is_file()]
    for error in unlistable:
        yield Source(error.filename, 0, partial(_raise, error))
    # Oldest first: a resumed session repeats lines of the one before it.
    for file in sorted(found, key=lambda file: (file.stat().st_mtime, file)):
        if _is_candidate(source := _on_disk(file)):
            yield from _unpacked(source)


def _raise(error: OSError) -> IO[bytes]:
    raise error


def _on_disk(path: Path, *, named: bool = False) -> Source:
    return Source(str(path), path.stat().st_size, lambda: path.open("rb"), named)


def _is_candidate(source: Source) -> bool:
    # In `lore import .`, only the whole path shows that the folder is named `memory`.
    path = Path(source.name).absolute()
    if path.name.startswith("._"):
        return False
    if is_history(path):
        return True
    return is_memory_file(path) if source.is_markdown else source.suffix in (*_JSON, ".zip")


def _unpacked(source: Source, depth: int = 0) -> Iterator[Source]:
    if source.suffix != ".zip" or depth == _MAX_ARCHIVE_DEPTH:
        yield source
        return
    with ExitStack() as stack:
        try:
            with _catching_read_errors():
                file = stack.enter_context(source.open_raw())
                archive = stack.enter_context(zipfile.ZipFile(file))
        except Unreadable:
            yield source
            return
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
            name = f"{source.name}/{entry.filename}"
            member = Source(name, entry.file_size, partial(_open_member, archive, entry))
            parts = entry.filename.split("/")
            wanted = parts[-1] and _SKIPPED.isdisjoint(parts)
            if wanted and _is_candidate(member):
                yield from _unpacked(member, depth + 1)


def _open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(entry)
    except RuntimeError:
        raise Unreadable("it is encrypted or packed in an unknown way; unzip it first") from None

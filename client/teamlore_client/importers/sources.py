"""Lists and opens the files to import from a path, a folder or a zip archive."""

import gzip
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from pathlib import Path, PurePath
from typing import IO, BinaryIO, cast

import zstandard
from rich.progress import Progress

from teamlore_client.importers import agent_files, walk
from teamlore_client.importers.histories import is_history
from teamlore_client.importers.records import Unreadable
from teamlore_client.text import one_line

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
    # Its path in the folder that was named.
    inside: str | None = None
    # Why it is not to be read.
    left_out: str | None = None

    @property
    def suffix(self) -> str:
        return PurePath(self.name.lower().removesuffix(".zst").removesuffix(".gz")).suffix

    @property
    def is_markdown(self) -> bool:
        return self.suffix in walk.MARKDOWN or agent_files.is_rule_file(Path(self.name).absolute())

    @property
    def is_json(self) -> bool:
        return self.suffix in walk.JSON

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
    for entry in walk.walk(path):
        if entry.error:
            yield Source(str(entry.path), 0, partial(_raise, entry.error))
        elif entry.skipped:
            yield Source(str(entry.path), 0, BytesIO, left_out=entry.skipped)
        else:
            found.append(entry.path)
    # Oldest first: a resumed session repeats lines of the one before it.
    for file in sorted(found, key=lambda file: (_is_json(file) and file.stat().st_mtime, file)):
        yield from _unpacked(replace(_on_disk(file), inside=file.relative_to(path).as_posix()))


def _is_json(file: Path) -> bool:
    return not set(walk.JSON).isdisjoint(file.suffixes)


def _raise(error: OSError) -> IO[bytes]:
    raise error


def _on_disk(path: Path, *, named: bool = False) -> Source:
    return Source(str(path), path.stat().st_size, lambda: path.open("rb"), named)


def _is_wanted(member: Source, inside: PurePath) -> bool:
    """An archive gives no documents: those in a chat export are as private as its chats."""
    if walk.is_vendored(inside) or inside.name.startswith("._"):
        return False
    is_an_agents = agent_files.is_guide(inside) or agent_files.is_memory_file(inside)
    return is_an_agents or is_history(inside) or member.is_json or member.suffix == ".zip"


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
            if not name.endswith("/") and _is_wanted(member, PurePath(entry.filename)):
                yield from _unpacked(member, depth + 1)


def _open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(entry)
    except RuntimeError:
        raise Unreadable("it is encrypted or packed in an unknown way; unzip it first") from None

"""A backup's format: a tar file of `manifest.json` and `database.dump`, from `pg_dump -Fc`."""

import hashlib
import io
import json
import os
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

from teamlore.embedded.errors import OperatorError

FORMAT = 1
MANIFEST = "manifest.json"
DUMP = "database.dump"
MANIFEST_BYTES = 1_000_000


@dataclass(frozen=True)
class Manifest:
    version: str
    created_at: str
    migrations: list[tuple[str, str]]
    secret_key: str
    sha256: str


def digest(dump: IO[bytes]) -> str:
    dump.seek(0)
    return hashlib.file_digest(dump, "sha256").hexdigest()  # type: ignore[call-overload]


def write(target: Path, manifest: Manifest, dump: IO[bytes]) -> None:
    """Write `target` atomically, readable by its owner only."""
    manifest_file = io.BytesIO(json.dumps({"format": FORMAT, **asdict(manifest)}).encode())
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=".teamlore-backup-")
    try:
        with os.fdopen(descriptor, "wb") as draft:
            with tarfile.open(fileobj=draft, mode="w") as tar:
                _add(tar, MANIFEST, manifest_file)
                _add(tar, DUMP, dump)
            draft.flush()
            os.fsync(draft.fileno())
        Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)


def verify(file: Path) -> Manifest:
    """Read the whole file, so that a damaged one is refused before anything is changed."""
    try:
        with member(file, MANIFEST) as manifest_file:
            fields = json.loads(manifest_file.read(MANIFEST_BYTES))
        if fields["format"] > FORMAT:
            raise OperatorError(f"{file} was written by a newer Teamlore: upgrade Teamlore.")
        manifest = Manifest(
            version=str(fields["version"]),
            created_at=str(fields["created_at"]),
            migrations=[(str(app), str(name)) for app, name in fields["migrations"]],
            secret_key=str(fields["secret_key"]),
            sha256=str(fields["sha256"]),
        )
        with member(file, DUMP) as dump:
            intact = digest(dump) == manifest.sha256
    except OSError as error:
        raise OperatorError(f"Cannot read {file}: {error.strerror or error}.") from error
    except (tarfile.TarError, EOFError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise OperatorError(f"{file} is not a Teamlore backup, or is cut short.") from error
    if not intact:
        raise OperatorError(f"{file} is damaged: its checksum does not match.")
    return manifest


@contextmanager
def member(file: Path, name: str) -> Iterator[IO[bytes]]:
    """Members are only ever read as streams, so no name in the file becomes a path."""
    with tarfile.open(file) as tar:
        stream = tar.extractfile(name)
        if stream is None:
            raise KeyError(name)
        yield stream


def _add(tar: tarfile.TarFile, name: str, content: IO[bytes]) -> None:
    entry = tarfile.TarInfo(name)
    entry.size = content.seek(0, os.SEEK_END)
    entry.mode = 0o600
    content.seek(0)
    tar.addfile(entry, content)

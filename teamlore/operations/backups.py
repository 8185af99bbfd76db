"""Backing up and restoring, with Postgres's own tools."""

import os
import shutil
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from django.conf import settings
from psycopg.conninfo import make_conninfo

from memory.version import version
from teamlore.embedded import binaries
from teamlore.embedded.errors import OperatorError
from teamlore.embedded.folder import DataFolder
from teamlore.operations import archive, connection, history

PORTABLE = ["--no-owner", "--no-privileges", "--no-comments"]
# pgvector before 0.8.4 can build a faulty HNSW index in parallel.
SESSION_OPTIONS = "-c max_parallel_maintenance_workers=0"


def write(target: Path) -> None:
    """The dump is one snapshot, so writes that go on meanwhile are in it whole or not at all."""
    if target.exists() and not target.is_file():
        raise OperatorError(f"{target} is not a file: name the file to write.")
    with connection.direct() as database:
        migrations = sorted(history.applied(database))
    try:
        with tempfile.TemporaryFile(dir=target.parent) as dump:
            _run("pg_dump", ["--format=custom", *PORTABLE], output=dump)
            manifest = archive.Manifest(
                version=version(),
                created_at=f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC",
                migrations=migrations,
                secret_key=settings.SECRET_KEY,
                sha256=archive.digest(dump),
            )
            archive.write(target, manifest, dump)
    except OSError as error:
        raise OperatorError(f"Cannot write {target}: {error.strerror}.") from error


def restore(file: Path, manifest: archive.Manifest, folder: DataFolder) -> None:
    """One transaction: after a failure the database is still empty."""
    history.pending(manifest.migrations, holder=str(file))
    with connection.direct() as database:
        if database.execute("SELECT FROM pg_tables WHERE schemaname = current_schema()").rowcount:
            raise OperatorError(
                "The database is not empty: restore into an empty data folder. Nothing was changed."
            )
        # First, so that no interruption leaves the data without the key that signed its sessions.
        folder.replace_secret_key(manifest.secret_key)
        try:
            _load(file, folder)
        except OSError as error:
            raise OperatorError(f"Cannot unpack into {folder.path}: {error.strerror}.") from error
        database.execute("ANALYZE")


def _load(file: Path, folder: DataFolder) -> None:
    with (
        archive.member(file, archive.DUMP) as packed,
        tempfile.TemporaryFile(dir=folder.path) as dump,
    ):
        shutil.copyfileobj(packed, dump)
        dump.seek(0)
        _run("pg_restore", ["--single-transaction", *PORTABLE], source=dump)


def _run(
    tool: str,
    arguments: list[str],
    *,
    source: IO[bytes] | None = None,
    output: IO[bytes] | None = None,
) -> None:
    parameters = connection.parameters()
    variables = {**os.environ, "PGOPTIONS": SESSION_OPTIONS}
    if password := parameters.pop("password", None):
        variables["PGPASSWORD"] = password  # Arguments can be read by other users.
    result = subprocess.run(
        [_find(tool), *arguments, "--no-password", f"--dbname={make_conninfo(**parameters)}"],
        stdin=source or subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.PIPE,
        env=variables,
        check=False,
    )
    if result.returncode != 0:
        lines = result.stderr.decode(errors="replace").splitlines()
        raise OperatorError(f"{lines[0].rstrip('.')}." if lines else f"{tool} was interrupted.")


def _find(tool: str) -> str:
    """For a server of another major version, the machine's own tool if it is of that version."""
    with connection.direct() as database:
        major = database.info.server_version // 10_000
    if major != binaries.POSTGRES_MAJOR and (own := shutil.which(tool)):
        described = subprocess.run([own, "--version"], capture_output=True, text=True, check=False)
        if f") {major}." in described.stdout:
            return own
    return binaries.program(tool)

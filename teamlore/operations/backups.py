"""Backing up and restoring, with Postgres's own tools."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from psycopg.conninfo import make_conninfo

from lorecore.version import version
from memory.search import vector_index
from teamlore.embedded import binaries
from teamlore.embedded.errors import OperatorError
from teamlore.embedded.folder import DataFolder
from teamlore.operations import archive, connection, migration_history

PORTABLE = ["--no-owner", "--no-privileges", "--no-comments"]
# Sent as statements, since a pooler refuses settings that come with the connection.
BEFORE_LOADING = f"""
SET maintenance_work_mem = '{vector_index.BUILD_MEMORY}';
BEGIN;
"""
# pg_restore 17 and later write this, and earlier servers do not know it.
UNPORTABLE_LINE = b"SET transaction_timeout = 0;\n"
END_OF_SETTINGS = b"SET row_security"


def write(target: Path) -> None:
    """The dump is one snapshot, so a concurrent write is either wholly in it or absent."""
    if target.exists() and not target.is_file():
        raise OperatorError(f"{target} is not a file: name the file to write.")
    with connection.direct() as database:
        migrations = sorted(migration_history.applied(database))
    try:
        with tempfile.TemporaryFile(dir=target.parent) as dump:
            _dump(dump, "--format=custom")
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


def dry_run() -> None:
    """Run pg_dump as a backup would, but for the schema only."""
    with tempfile.TemporaryFile() as dump:
        _dump(dump, "--schema-only")


def restore(file: Path, manifest: archive.Manifest, folder: DataFolder) -> None:
    """One transaction: after a failure the database is still empty."""
    migration_history.pending(manifest.migrations, holder=str(file))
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


def _dump(output: IO[bytes], option: str) -> None:
    with _running(_find("pg_dump"), [option, *PORTABLE], stdin=subprocess.DEVNULL, stdout=output):
        pass


def _load(file: Path, folder: DataFolder) -> None:
    """Load through psql, because pg_restore alone cannot be given memory for the vector index."""
    with (
        archive.member(file, archive.DUMP) as packed,
        tempfile.TemporaryFile(dir=folder.path) as dump,
    ):
        shutil.copyfileobj(packed, dump)
        find = _find if _is_readable(dump, _find("pg_restore")) else binaries.program
        strictly = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
        with (
            _running(
                find("psql"), strictly, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
            ) as psql,
            # psql has stopped, and says why.
            suppress(BrokenPipeError),
            psql.stdin as script,
        ):
            script.write(BEFORE_LOADING.encode())
            _write_script(find("pg_restore"), dump, script)
            script.write(b"COMMIT;\n")


def _is_readable(dump: IO[bytes], pg_restore: str) -> bool:
    """An older pg_restore cannot read the dump of a newer pg_dump."""
    dump.seek(0)
    listed = subprocess.run([pg_restore, "--list"], stdin=dump, capture_output=True, check=False)
    os.lseek(dump.fileno(), 0, os.SEEK_SET)
    return listed.returncode == 0


def _write_script(pg_restore: str, dump: IO[bytes], script: IO[bytes]) -> None:
    options = ["--file=-", *PORTABLE]
    with _running(pg_restore, options, connects=False, stdin=dump, stdout=subprocess.PIPE) as run:
        for line in run.stdout:
            script.write(b"" if line == UNPORTABLE_LINE else line)
            if line.startswith(END_OF_SETTINGS):
                break
        shutil.copyfileobj(run.stdout, script)


@contextmanager
def _running(
    tool: str, arguments: list[str], *, connects: bool = True, **streams: Any
) -> Iterator[Any]:
    """On leaving, waits for the tool and raises its error message."""
    parameters = connection.parameters()
    variables = dict(os.environ)
    if password := parameters.pop("password", None):
        variables["PGPASSWORD"] = password  # Arguments can be read by other users.
    command = [tool, *arguments]
    if connects:
        command += ["--no-password", f"--dbname={make_conninfo(**parameters)}"]
    with tempfile.TemporaryFile() as errors:
        with subprocess.Popen(command, stderr=errors, env=variables, **streams) as process:
            yield process
        if process.returncode != 0:
            errors.seek(0)
            lines = errors.read().decode(errors="replace").splitlines()
            causes = [line for line in lines if "error:" in line.lower()] or lines
            raise OperatorError(
                f"{causes[0].rstrip('.')}." if lines else f"{Path(tool).name} was interrupted."
            )


def _find(tool: str) -> str:
    """The bundled tool, unless the server has another major version and PATH has a match."""
    with connection.direct() as database:
        major = database.info.server_version // 10_000
    if major != binaries.POSTGRES_MAJOR and (own := shutil.which(tool)):
        described = subprocess.run([own, "--version"], capture_output=True, text=True, check=False)
        if f") {major}." in described.stdout:
            return own
    return binaries.program(tool)

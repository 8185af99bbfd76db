"""The embedded Postgres. It listens on one socket, inside its own closed directory."""

import shutil
import signal
from collections.abc import Sequence
from pathlib import Path

from teamlore.embedded import account, binaries, disk
from teamlore.embedded.errors import OperatorError
from teamlore.embedded.folder import DataFolder
from teamlore.embedded.supervisor import Program, Stage, Supervisor

NAME = "teamlore"  # Of the role and of the database.
# Written to postgresql.conf once, so that `ALTER SYSTEM` and edits to that file win.
DEFAULTS = {
    "max_connections": "200",
    "shared_buffers": "256MB",
    "work_mem": "16MB",
    "maintenance_work_mem": "256MB",
    "random_page_cost": "1.1",
    "jit": "off",
    "timezone": "UTC",
    "log_timezone": "UTC",
    "log_checkpoints": "off",
    # A failed statement and an error's detail may quote memories.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}
FIXED = {"listen_addresses": "", "unix_socket_directories": ".", "port": "5432"}
SOCKET = f".s.PGSQL.{FIXED['port']}"
# glibc would free a search's few megabytes at once, and the next search would page them in again.
MALLOC_SETTINGS = {"MALLOC_MMAP_THRESHOLD_": str(2 << 20), "MALLOC_TRIM_THRESHOLD_": str(4 << 20)}
NOT_DURABLE = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off"}


def url(folder: DataFolder, *, database: str = NAME) -> str:
    host = folder.short_path() / folder.postgres.name
    return f"postgresql://{NAME}@/{database}?host={host}&port={FIXED['port']}"


def is_listening(folder: DataFolder) -> bool:
    return folder.is_listening(folder.postgres / SOCKET)


def start(folder: DataFolder, supervisor: Supervisor, *, durable: bool = True) -> None:
    if not folder.postgres.exists():
        _create_cluster(folder, supervisor, durable=durable)
    _check_version(folder)
    account.make_private(folder.postgres)
    # The caller holds the folder and has stopped any orphans. After a crash or a reboot these
    # files may name an unrelated process, and Postgres would then refuse to start.
    for leftover in ("postmaster.pid", f"{SOCKET}.lock"):
        (folder.postgres / leftover).unlink(missing_ok=True)
    if durable:
        disk.prepare(folder)
    options = _options(FIXED if durable else FIXED | NOT_DURABLE)
    supervisor.start(_program(folder, "postgres", options, directory=folder.postgres))
    supervisor.wait_until("postgres", lambda: _is_ready(folder))
    _create_database(folder)


def _program(
    folder: DataFolder, name: str, arguments: Sequence[str], *, directory: Path
) -> Program:
    inside = account.path_for_service(directory)
    return Program(
        name=name,
        command=[binaries.program(name), "-D", str(inside), *arguments],
        log=folder.logs / "postgres.log",
        environment={"PATH": "/usr/bin:/bin", "LC_ALL": "C", "TZ": "UTC", **MALLOC_SETTINGS},
        directory=directory,
        user=account.service_user(),
        stop_signal=signal.SIGINT,
        stage=Stage.STORAGE,
    )


def _options(settings: dict[str, str]) -> list[str]:
    return [part for name, value in settings.items() for part in ("-c", f"{name}={value}")]


def _create_cluster(folder: DataFolder, supervisor: Supervisor, *, durable: bool) -> None:
    # Created under another name, so that an interrupted first start leaves no partial cluster.
    draft = folder.path / "postgres.new"
    shutil.rmtree(draft, ignore_errors=True)
    account.make_private(draft)
    arguments = [
        f"--username={NAME}",
        "--auth=trust",
        "--encoding=UTF8",
        # The built-in locale sorts alike on every machine, so the folder can be moved.
        "--locale=C",
        "--locale-provider=builtin",
        "--builtin-locale=C.UTF-8",
        "--no-instructions",
        *([] if durable else ["--no-sync"]),
        *_options(DEFAULTS),
    ]
    supervisor.run(_program(folder, "initdb", arguments, directory=draft))
    draft.rename(folder.postgres)


def _check_version(folder: DataFolder) -> None:
    try:
        found = (folder.postgres / "PG_VERSION").read_text().strip()
    except OSError as error:
        raise OperatorError(
            f"{folder.postgres} is not a database that Teamlore can read: {error.strerror}."
        ) from error
    if found != str(binaries.POSTGRES_MAJOR):
        raise OperatorError(
            f"The data folder holds Postgres {found}, and this Teamlore runs Postgres "
            f"{binaries.POSTGRES_MAJOR}: use the version of Teamlore that wrote it."
        )


def _is_ready(folder: DataFolder) -> bool:
    try:
        return (folder.postgres / "postmaster.pid").read_text().split()[-1:] == ["ready"]
    except FileNotFoundError:
        return False


def _create_database(folder: DataFolder) -> None:
    import psycopg

    with psycopg.connect(url(folder, database="postgres"), autocommit=True) as connection:
        if not connection.execute("SELECT FROM pg_database WHERE datname = %s", [NAME]).rowcount:
            connection.execute(f"CREATE DATABASE {NAME}")

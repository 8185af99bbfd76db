"""What `teamlore doctor` tries."""

import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator

import psutil
import psycopg
import redis

from teamlore.celery import app
from teamlore.embedded import disk, listener, locks
from teamlore.embedded.errors import OperatorError
from teamlore.embedded.folder import DataFolder
from teamlore.operations import backups, connection, heartbeats, history, model_checkup
from teamlore.operations.findings import Finding, Verdict

LOW_DISK_BYTES = 1_000_000_000
STARTING_SECONDS = 30
TASK_SECONDS = 30
A_WRITE = "INSERT INTO django_migrations VALUES (-1, 'doctor', 'doctor', now())"
WITHOUT = {
    "worker": "nothing is embedded, extracted or summarised",
    "beat": "scheduled jobs and retries do not run",
}


def examine(folder: DataFolder) -> Iterator[Finding]:
    served = locks.is_held(folder.serve_lock)
    processes = folder.read_state().get("processes", {}) if served else {}
    # First, because `serve` would have restarted a dead process by the end.
    faults = {name: fault for name, pid in processes.items() if (fault := _fault(pid))}
    for name, fault in faults.items():
        yield Finding(Verdict.FAIL, name, f"{fault}: see {folder.logs / name}.log")
    if "postgres" not in faults:
        yield (database := _database())
        if database.verdict is not Verdict.FAIL:
            yield _backup()
    if served and "web" not in faults:
        yield _web()
    try:
        client = connection.valkey()
        server = client.info("server")
        version = server.get("valkey_version") or server.get("redis_version")
        yield Finding(Verdict.OK, "valkey", f"version {version}")
        for role in heartbeats.ROLES:
            if role not in faults:
                yield _heartbeat(client, role, processes.get(role))
    except redis.RedisError as error:
        yield Finding(Verdict.FAIL, "valkey", f"cannot be reached, so jobs wait: {error}")
    yield _disk(folder)
    yield from model_checkup.examine()


def _fault(pid: int) -> str | None:
    try:
        status = psutil.Process(pid).status()
    except psutil.NoSuchProcess:
        status = psutil.STATUS_DEAD
    if status in (psutil.STATUS_DEAD, psutil.STATUS_ZOMBIE):
        return f"process {pid} is dead"
    return f"process {pid} is suspended" if status == psutil.STATUS_STOPPED else None


def _database() -> Finding:
    try:
        with connection.direct() as database:
            if history.pending(history.applied(database)):
                return Finding(Verdict.FAIL, "postgres", "is behind: run `teamlore migrate`")
            with database.transaction(force_rollback=True):
                database.execute(A_WRITE)
            [(server, vector, size, logged_from)] = database.execute(
                "SELECT split_part(current_setting('server_version'), ' ', 1),"
                " (SELECT extversion FROM pg_extension WHERE extname = 'vector'),"
                " pg_size_pretty(pg_database_size(current_database())),"
                " current_setting('log_min_error_statement')"
            )
    except psycopg.errors.ReadOnlySqlTransaction:
        return Finding(Verdict.FAIL, "postgres", "is read-only, as when its disk is full")
    except (psycopg.Error, OperatorError) as error:
        return Finding(Verdict.FAIL, "postgres", str(error).splitlines()[0])
    if logged_from not in ("fatal", "panic"):
        leak = "logs failed statements, with memory text: set log_min_error_statement = panic"
        return Finding(Verdict.WARN, "postgres", leak)
    return Finding(Verdict.OK, "postgres", f"version {server}, pgvector {vector}, {size}")


def _backup() -> Finding:
    try:
        backups.rehearse()
    except (OSError, psycopg.Error, OperatorError) as error:
        return Finding(Verdict.FAIL, "backup", f"would fail, and so would an upgrade: {error}")
    return Finding(Verdict.OK, "backup", "pg_dump can read the database")


def _web() -> Finding:
    url = os.environ["TEAMLORE_LISTEN_URL"]
    status = listener.readiness(url, timeout=15)
    if status == 200:
        return Finding(Verdict.OK, "web", f"ready at {url}")
    return Finding(Verdict.FAIL, "web", f"{url}/readyz answers {status or 'nothing'}")


def _heartbeat(client: redis.Redis, role: str, pid: int | None) -> Finding:
    # Valkey may just have come back empty, or the process may still be starting.
    deadline = time.time() + 2 * heartbeats.INTERVAL_SECONDS
    if pid and not _fault(pid):
        deadline = max(deadline, psutil.Process(pid).create_time() + STARTING_SECONDS)
    while not (count := heartbeats.count_alive(client, role)):
        if time.time() > deadline:
            return Finding(Verdict.FAIL, role, f"is not running, so {WITHOUT[role]}")
        time.sleep(0.2)
    if role == "worker" and not _takes_a_task(client):
        return Finding(Verdict.FAIL, role, f"takes no task, so {WITHOUT[role]}")
    return Finding(Verdict.OK, role, f"{count} running")


def _takes_a_task(client: redis.Redis) -> bool:
    key = f"teamlore:echo:{secrets.token_hex(8)}"
    app.send_task(heartbeats.ECHO_TASK, [key], expires=TASK_SECONDS)
    return any(client.blpop([key], timeout=1) for _ in range(TASK_SECONDS))


def _disk(folder: DataFolder) -> Finding:
    free = shutil.disk_usage(folder.path).free
    room = f"{free / 1e9:.1f} GB free for {folder.path}"
    if disk.is_read_only(folder) or free < disk.FULL_BYTES:
        needed = f"{disk.ROOMY_BYTES / 1e6:.0f} MB"
        return Finding(Verdict.FAIL, "disk", f"is full: {room}. Writes need more than {needed}")
    try:
        with tempfile.TemporaryFile(dir=folder.path, buffering=0) as file:
            file.write(bytes(4096))
            os.fsync(file.fileno())
    except OSError as error:
        return Finding(Verdict.FAIL, "disk", f"cannot write in {folder.path}: {error.strerror}")
    return Finding(Verdict.WARN if free < LOW_DISK_BYTES else Verdict.OK, "disk", room)

"""The health checks of `teamlore doctor`."""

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
from teamlore.operations import backups, connection, heartbeats, migration_history, model_health
from teamlore.operations.health_result import CheckResult, Status

LOW_DISK_BYTES = 1_000_000_000
STARTING_SECONDS = 30
TASK_SECONDS = 30
TEST_WRITE = "INSERT INTO django_migrations VALUES (-1, 'doctor', 'doctor', now())"
CONSEQUENCES = {
    "worker": "nothing is embedded, extracted or summarised",
    "beat": "scheduled jobs and retries do not run",
}


def run_checks(folder: DataFolder) -> Iterator[CheckResult]:
    served = locks.is_held(folder.serve_lock)
    processes = folder.read_state().get("processes", {}) if served else {}
    # First, because `serve` would have restarted a dead process by the end.
    problems = {name: problem for name, pid in processes.items() if (problem := _problem(pid))}
    for name, problem in problems.items():
        yield CheckResult(Status.FAIL, name, f"{problem}: see {folder.logs / name}.log")
    if "postgres" not in problems:
        yield (database := _database())
        if database.status is not Status.FAIL:
            yield _backup()
    if served and "web" not in problems:
        yield _web()
    try:
        client = connection.valkey()
        server = client.info("server")
        version = server.get("valkey_version") or server.get("redis_version")
        yield CheckResult(Status.OK, "valkey", f"version {version}")
        for role in heartbeats.ROLES:
            if role not in problems:
                # Under `serve`, the worker's process runs beat too.
                pid = None if "worker" in problems else processes.get("worker")
                yield _heartbeat(client, role, pid)
    except redis.RedisError as error:
        yield CheckResult(Status.FAIL, "valkey", f"cannot be reached, so jobs wait: {error}")
    yield _disk(folder)
    yield from model_health.run_checks()


def _problem(pid: int) -> str | None:
    try:
        status = psutil.Process(pid).status()
    except psutil.NoSuchProcess:
        status = psutil.STATUS_DEAD
    if status in (psutil.STATUS_DEAD, psutil.STATUS_ZOMBIE):
        return f"process {pid} is dead"
    return f"process {pid} is suspended" if status == psutil.STATUS_STOPPED else None


def _database() -> CheckResult:
    try:
        with connection.direct() as database:
            if migration_history.pending(migration_history.applied(database)):
                return CheckResult(Status.FAIL, "postgres", "is outdated: run `teamlore migrate`")
            with database.transaction(force_rollback=True):
                database.execute(TEST_WRITE)
            [(server, vector, size, logged_from)] = database.execute(
                "SELECT split_part(current_setting('server_version'), ' ', 1),"
                " (SELECT extversion FROM pg_extension WHERE extname = 'vector'),"
                " pg_size_pretty(pg_database_size(current_database())),"
                " current_setting('log_min_error_statement')"
            )
    except psycopg.errors.ReadOnlySqlTransaction:
        return CheckResult(Status.FAIL, "postgres", "is read-only, as when its disk is full")
    except (psycopg.Error, OperatorError) as error:
        return CheckResult(Status.FAIL, "postgres", str(error).splitlines()[0])
    if logged_from not in ("fatal", "panic"):
        leak = "logs failed statements, with memory text: set log_min_error_statement = panic"
        return CheckResult(Status.WARN, "postgres", leak)
    return CheckResult(Status.OK, "postgres", f"version {server}, pgvector {vector}, {size}")


def _backup() -> CheckResult:
    try:
        backups.dry_run()
    except (OSError, psycopg.Error, OperatorError) as error:
        return CheckResult(Status.FAIL, "backup", f"would fail, and so would an upgrade: {error}")
    return CheckResult(Status.OK, "backup", "pg_dump can read the database")


def _web() -> CheckResult:
    url = os.environ["TEAMLORE_LISTEN_URL"]
    status = listener.readiness(url, timeout=15)
    if status == 200:
        return CheckResult(Status.OK, "web", f"ready at {url}")
    return CheckResult(Status.FAIL, "web", f"{url}/readyz answers {status or 'nothing'}")


def _heartbeat(client: redis.Redis, role: str, pid: int | None) -> CheckResult:
    # Valkey may just have come back empty, or the process may still be starting.
    deadline = time.time() + 2 * heartbeats.INTERVAL_SECONDS
    if pid and not _problem(pid):
        deadline = max(deadline, psutil.Process(pid).create_time() + STARTING_SECONDS)
    while not (count := heartbeats.count_alive(client, role)):
        if time.time() > deadline:
            return CheckResult(Status.FAIL, role, f"is not running, so {CONSEQUENCES[role]}")
        time.sleep(0.2)
    if role == "worker" and not _takes_a_task(client):
        return CheckResult(Status.FAIL, role, f"takes no task, so {CONSEQUENCES[role]}")
    return CheckResult(Status.OK, role, f"{count} running")


def _takes_a_task(client: redis.Redis) -> bool:
    key = f"teamlore:echo:{secrets.token_hex(8)}"
    app.send_task(heartbeats.ECHO_TASK, [key], expires=TASK_SECONDS)
    return any(client.blpop([key], timeout=1) for _ in range(TASK_SECONDS))


def _disk(folder: DataFolder) -> CheckResult:
    free = shutil.disk_usage(folder.path).free
    room = f"{free / 1e9:.1f} GB free for {folder.path}"
    if disk.is_read_only(folder) or free < disk.FULL_BYTES:
        needed = f"{disk.RESUME_BYTES / 1e6:.0f} MB"
        return CheckResult(Status.FAIL, "disk", f"is full: {room}. Writes need more than {needed}")
    try:
        with tempfile.TemporaryFile(dir=folder.path, buffering=0) as file:
            file.write(bytes(4096))
            os.fsync(file.fileno())
    except OSError as error:
        return CheckResult(Status.FAIL, "disk", f"cannot write in {folder.path}: {error.strerror}")
    return CheckResult(Status.WARN if free < LOW_DISK_BYTES else Status.OK, "disk", room)

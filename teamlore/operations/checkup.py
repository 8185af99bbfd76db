"""What `teamlore doctor` looks at."""

import os
import shutil
import time
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

import psutil
import psycopg
import redis

from memory.providers import hub, models_in_use
from teamlore.embedded import listener, locks
from teamlore.embedded.errors import OperatorError
from teamlore.embedded.folder import DataFolder
from teamlore.operations import connection, heartbeats, history

LOW_DISK_BYTES = 1_000_000_000
STARTING_SECONDS = 30
WITHOUT = {
    "worker": "nothing is embedded, extracted or summarised",
    "beat": "scheduled jobs and retries do not run",
}


class Verdict(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "FAIL"


class Finding(NamedTuple):
    verdict: Verdict
    part: str
    detail: str


def examine(folder: DataFolder) -> Iterator[Finding]:
    served = locks.is_held(folder.serve_lock)
    processes = folder.read_state().get("processes", {}) if served else {}
    # First, because `serve` would have restarted a dead process by the end.
    faults = {name: fault for name, pid in processes.items() if (fault := _fault(pid))}
    for name, fault in faults.items():
        yield Finding(Verdict.FAIL, name, f"{fault}: see {folder.logs / name}.log")
    if "postgres" not in faults:
        yield _database()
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
    yield _models()
    yield _disk(folder)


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
            [(server, vector, size)] = database.execute(
                "SELECT split_part(current_setting('server_version'), ' ', 1),"
                " (SELECT extversion FROM pg_extension WHERE extname = 'vector'),"
                " pg_size_pretty(pg_database_size(current_database()))"
            )
    except (psycopg.Error, OperatorError) as error:
        return Finding(Verdict.FAIL, "postgres", str(error).splitlines()[0])
    return Finding(Verdict.OK, "postgres", f"version {server}, pgvector {vector}, {size}")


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
    return Finding(Verdict.OK, role, f"{count} running")


def _models() -> Finding:
    missing = [model for model in models_in_use() if not hub.cached_folder(model).is_dir()]
    if missing:
        return Finding(Verdict.WARN, "models", f"not downloaded yet: {', '.join(missing)}")
    return Finding(Verdict.OK, "models", "all downloaded")


def _disk(folder: DataFolder) -> Finding:
    free = shutil.disk_usage(folder.path).free
    verdict = Verdict.WARN if free < LOW_DISK_BYTES else Verdict.OK
    return Finding(verdict, "disk", f"{free / 1e9:.1f} GB free for {folder.path}")

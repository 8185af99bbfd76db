"""Runs whichever of Postgres and Valkey the environment does not name."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from teamlore.embedded import locks, postgres, valkey, watchdog
from teamlore.embedded.errors import OperatorError
from teamlore.embedded.folder import DataFolder
from teamlore.embedded.supervisor import Supervisor

# Long enough for another command to finish, or for a killed launcher's processes to stop.
LOCK_WAIT_SECONDS = 60


def embeds_postgres(folder: DataFolder) -> bool:
    return os.environ["DATABASE_URL"] == postgres.url(folder)


@contextmanager
def running(folder: DataFolder, *, throwaway: bool = False) -> Iterator[Supervisor]:
    """Call `environment.load` first. A throwaway folder is not synced, and is deleted after."""
    lock = locks.acquire(folder.services_lock, wait=LOCK_WAIT_SECONDS)
    if lock is None:
        raise OperatorError(f"Another teamlore command is using the data folder {folder.path}.")
    remove = [folder.short_path(), folder.path] if throwaway else []
    with lock, Supervisor(lock=lock, remove=remove) as supervisor:
        _stop_orphans(folder)
        if os.environ["REDIS_URL"] == valkey.url(folder):
            valkey.start(folder, supervisor)
        if embeds_postgres(folder):
            postgres.start(folder, supervisor, durable=not throwaway)
        yield supervisor


@contextmanager
def available(folder: DataFolder) -> Iterator[bool]:
    """Use the running server's services, or start them temporarily. Yields True for the former."""
    while locks.is_held(folder.serve_lock):
        state = folder.read_state()
        if "processes" in state and psutil.pid_exists(state["pid"]):
            yield True
            return
        time.sleep(0.1)  # It is starting, and may be migrating.
    if embeds_postgres(folder) and folder.read_state().get("own_database") is False:
        raise OperatorError(f"{folder.path} was last served with DATABASE_URL: set that here too.")
    with running(folder):
        yield False


def _stop_orphans(folder: DataFolder) -> None:
    """Stop this folder's services if they outlived both a launcher and its watchdog."""
    directories = {str(folder.postgres.resolve()), str(folder.valkey.resolve())}
    orphans: list[tuple[psutil.Process, int]] = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() in ("postgres", "valkey-server") and process.cwd() in directories:
                orphans.append((process, signal.SIGINT))
    watchdog.stop(orphans, grace=watchdog.GRACE_SECONDS[-1])

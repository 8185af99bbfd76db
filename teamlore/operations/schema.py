"""Brings the database to this version's schema."""

import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import psycopg
from django.core.management import call_command

from teamlore.embedded.errors import OperatorError
from teamlore.embedded.folder import DataFolder
from teamlore.operations import backups, connection
from teamlore.operations.migration_history import Migration, applied, pending

MIGRATION_LOCK = 0x7465616D6C6F7265  # "teamlore"
TRY_LOCK = "SELECT pg_try_advisory_lock(%s)"
KEPT_BACKUPS = 3
WATCH_SECONDS = 10

logger = logging.getLogger(__name__)


def require_current(advice: str = "restart the server") -> None:
    with connection.direct() as database:
        if pending(applied(database)):
            raise OperatorError(f"The database is older than this Teamlore: {advice}.")


def refuse_other_version() -> None:
    with suppress(psycopg.OperationalError):
        require_current("run `teamlore migrate`")


def enforce_version() -> None:
    """For a process that does not migrate: refuse another version's database, now and later.

    Later, because Postgres may be away at first, and another machine may upgrade it.
    """
    refuse_other_version()
    threading.Thread(target=_stop_when_upgraded, name="schema", daemon=True).start()


def _stop_when_upgraded() -> None:
    checked: set[Migration] = set()
    while True:
        time.sleep(WATCH_SECONDS)
        try:
            with connection.direct() as database:
                done = applied(database)
            if done != checked:
                pending(checked := done)
        except psycopg.Error:
            continue
        except OperatorError as error:
            logger.critical("Stopping. %s", str(error))
            os.kill(os.getpid(), signal.SIGTERM)
            return


def upgrade(folder: DataFolder, *, back_up: bool = True) -> None:
    with connection.direct() as database:
        # Machines that start together take turns. The lock ends with the connection.
        # Waiting inside Postgres would hold a snapshot, which a concurrent index build waits for.
        while database.execute(TRY_LOCK, [MIGRATION_LOCK]).fetchone() != (True,):
            time.sleep(0.2)
        done = applied(database)
        if not pending(done):
            return
        _require_pgvector(database)
        if done and back_up:
            _back_up(folder)
        print("Upgrading the database" if done else "Creating the database", file=sys.stderr)
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    # Only after success: retries of a failing upgrade must not push out the last good backup.
    for old in sorted(folder.backups.glob("before-upgrade-*.tar"))[:-KEPT_BACKUPS]:
        old.unlink()


def _require_pgvector(database: psycopg.Connection[Any]) -> None:
    try:
        database.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except psycopg.Error as error:
        raise OperatorError(
            f"The database needs pgvector ({error.diag.message_primary}): install it, and run "
            "CREATE EXTENSION vector as a superuser."
        ) from error


def _back_up(folder: DataFolder) -> None:
    folder.backups.mkdir(mode=0o700, exist_ok=True)
    target = folder.backups / f"before-upgrade-{datetime.now(UTC):%Y%m%d-%H%M%S}.tar"
    print(f"Backing up to {target}", file=sys.stderr)
    try:
        backups.write(target)
    except OperatorError as error:
        raise OperatorError(
            f"{error} Nothing was upgraded; `teamlore migrate --no-backup` goes on without one."
        ) from error

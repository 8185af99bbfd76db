"""Keeps the embedded Postgres readable on a full disk.

Postgres stops when it cannot write its log, and needs room to start again. So it is made read-only
just before, and files that were kept for the purpose are deleted to give it that room.
"""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from teamlore.embedded.folder import DataFolder

# Two segments of Postgres's log.
FULL_BYTES = 32 << 20
# Two, since whatever filled the disk may take the first as soon as it is given up.
TO_GO_ON, TO_START = "reserve-to-go-on", "reserve-to-start"
RESERVES = {TO_GO_ON: 8 << 20, TO_START: 40 << 20}
ROOMY_BYTES = 2 * FULL_BYTES + sum(RESERVES.values())
# Written beforehand and switched by renaming, which takes no room.
IN_FORCE, SET_ASIDE = "disk-full.conf", "disk-full.conf.off"
INCLUDE = f"include_if_exists = '{IN_FORCE}'\n"


def prepare(folder: DataFolder) -> None:
    """Call before Postgres starts."""
    make_room_to_start(folder)
    with suppress(OSError):  # With no room even for this, Postgres will say so.
        if not is_read_only(folder) and not (folder.postgres / SET_ASIDE).exists():
            draft = folder.postgres / f"{SET_ASIDE}.new"
            draft.write_text("default_transaction_read_only = on\n")
            draft.chmod(0o644)
            draft.rename(folder.postgres / SET_ASIDE)
        settings = folder.postgres / "postgresql.conf"
        if INCLUDE.encode() not in settings.read_bytes():
            with settings.open("a") as file:
                file.write(f"\n{INCLUDE}")
        adjust(folder)


def make_room_to_start(folder: DataFolder) -> None:
    with suppress(OSError):
        if shutil.disk_usage(folder.postgres).free < FULL_BYTES:
            with suppress(FileNotFoundError):
                (folder.postgres / SET_ASIDE).rename(folder.postgres / IN_FORCE)
            (folder.postgres / TO_START).unlink()


def is_read_only(folder: DataFolder) -> bool:
    return (folder.postgres / IN_FORCE).exists()


def adjust(folder: DataFolder) -> bool:
    """Whether Postgres has to read its settings again."""
    was_read_only = is_read_only(folder)
    free = shutil.disk_usage(folder.postgres).free
    if free < FULL_BYTES:
        if not was_read_only:
            (folder.postgres / SET_ASIDE).rename(folder.postgres / IN_FORCE)
        (folder.postgres / TO_GO_ON).unlink(missing_ok=True)
    elif free > ROOMY_BYTES:
        for name, size in RESERVES.items():
            if not (folder.postgres / name).exists():
                _fill(folder.postgres / name, size)
        if was_read_only:
            (folder.postgres / IN_FORCE).rename(folder.postgres / SET_ASIDE)
    return is_read_only(folder) != was_read_only


def _fill(path: Path, size: int) -> None:
    with path.open("wb") as file:
        if sys.platform == "linux":
            os.posix_fallocate(file.fileno(), 0, size)
        else:
            file.write(bytes(size))

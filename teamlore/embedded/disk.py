"""Keeps the embedded Postgres readable on a full disk.

Postgres stops when it cannot write its WAL, and needs free space to start again. So it is made
read-only just before the disk fills, and reserve files are deleted to free that space.
"""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from teamlore.embedded.folder import DataFolder

# Two WAL segments.
FULL_BYTES = 32 << 20
# Two reserves, since whatever filled the disk may use up the first as soon as it is freed.
RUNNING_RESERVE, STARTUP_RESERVE = "reserve-to-go-on", "reserve-to-start"
RESERVES = {RUNNING_RESERVE: 8 << 20, STARTUP_RESERVE: 40 << 20}
RESUME_BYTES = 2 * FULL_BYTES + sum(RESERVES.values())
# Written beforehand and switched by renaming, which needs no free space.
CONF_ENABLED, CONF_DISABLED = "disk-full.conf", "disk-full.conf.off"
INCLUDE = f"include_if_exists = '{CONF_ENABLED}'\n"


def prepare(folder: DataFolder) -> None:
    """Call before Postgres starts."""
    make_room_to_start(folder)
    with suppress(OSError):  # With no room even for this, Postgres will say so.
        if not is_read_only(folder) and not (folder.postgres / CONF_DISABLED).exists():
            draft = folder.postgres / f"{CONF_DISABLED}.new"
            draft.write_text("default_transaction_read_only = on\n")
            draft.chmod(0o644)
            draft.rename(folder.postgres / CONF_DISABLED)
        settings = folder.postgres / "postgresql.conf"
        if INCLUDE.encode() not in settings.read_bytes():
            with settings.open("a") as file:
                file.write(f"\n{INCLUDE}")
        adjust(folder)


def make_room_to_start(folder: DataFolder) -> None:
    with suppress(OSError):
        if shutil.disk_usage(folder.postgres).free < FULL_BYTES:
            with suppress(FileNotFoundError):
                (folder.postgres / CONF_DISABLED).rename(folder.postgres / CONF_ENABLED)
            (folder.postgres / STARTUP_RESERVE).unlink()


def is_read_only(folder: DataFolder) -> bool:
    return (folder.postgres / CONF_ENABLED).exists()


def adjust(folder: DataFolder) -> bool:
    """Switch read-only mode to suit the free space. True if Postgres must reload its settings."""
    was_read_only = is_read_only(folder)
    free = shutil.disk_usage(folder.postgres).free
    if free < FULL_BYTES:
        if not was_read_only:
            (folder.postgres / CONF_DISABLED).rename(folder.postgres / CONF_ENABLED)
        (folder.postgres / RUNNING_RESERVE).unlink(missing_ok=True)
    elif free > RESUME_BYTES:
        for name, size in RESERVES.items():
            if not (folder.postgres / name).exists():
                _fill(folder.postgres / name, size)
        if was_read_only:
            (folder.postgres / CONF_ENABLED).rename(folder.postgres / CONF_DISABLED)
    return is_read_only(folder) != was_read_only


def _fill(path: Path, size: int) -> None:
    with path.open("wb") as file:
        if sys.platform == "linux":
            os.posix_fallocate(file.fileno(), 0, size)
        else:
            file.write(bytes(size))

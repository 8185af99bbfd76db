"""File locks. The kernel frees them when their holders die, so none is ever stale."""

import fcntl
import time
from pathlib import Path
from typing import IO


def acquire(path: Path, *, wait: float) -> IO[bytes] | None:
    """Return the open file that holds the lock, or None if it stayed taken for `wait` seconds."""
    handle = path.open("ab")
    deadline = time.monotonic() + wait
    while True:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                handle.close()
                return None
            time.sleep(0.05)
        else:
            return handle


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as handle:
            fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False

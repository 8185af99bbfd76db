"""Returns freed memory to the operating system.

glibc would otherwise keep the peak memory of loading a model, or of one large request.
"""

import ctypes
import os
import threading
import time

INTERVAL_SECONDS = 10
M_ARENA_MAX = -8  # From malloc.h.

_libc = ctypes.CDLL(None)
_is_glibc = hasattr(_libc, "malloc_trim")


def trim() -> None:
    if _is_glibc:
        _libc.malloc_trim(0)


def start() -> None:
    if not _is_glibc:
        return
    # With an arena for each thread, glibc would keep the peak memory of a burst of requests.
    if "MALLOC_ARENA_MAX" not in os.environ:
        _libc.mallopt(M_ARENA_MAX, 2)

    def forever() -> None:
        while True:
            time.sleep(INTERVAL_SECONDS)
            trim()

    threading.Thread(target=forever, name="malloc-trim", daemon=True).start()

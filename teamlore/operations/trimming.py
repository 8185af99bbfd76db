"""Hands freed memory back to the system.

glibc would keep what loading a model, or one large request, once needed.
"""

import ctypes
import threading
import time

INTERVAL_SECONDS = 10


def start() -> None:
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    if trim is None:
        return

    def forever() -> None:
        while True:
            time.sleep(INTERVAL_SECONDS)
            trim(0)

    threading.Thread(target=forever, name="trimming", daemon=True).start()

"""Returns freed memory to the operating system.

glibc would otherwise keep the peak memory of loading a model, or of one large request.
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

    threading.Thread(target=forever, name="malloc-trim", daemon=True).start()

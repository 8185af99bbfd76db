"""Tell linear from quadratic time on a busy machine: by this thread's own time, at n and 10n."""

import gc
import signal
import time
from contextlib import contextmanager

# Ten times the text takes about 10 times as long, or about 100.
MOST_GROWTH = 35
# Under this, a ratio is noise, and the larger size has been shown to be cheap.
TRIFLE_SECONDS = 0.002
MOST_SECONDS = 5
TRIES = 3


def is_linear(function, text_of, size: int) -> bool:
    """Only what looks slow is tried again, larger, and any one good try clears it."""
    try:
        with _time_limit():
            # No two alike, or a cache would answer.
            sizes = [size, *range(2 * size, 2 * size + 8 * TRIES, 8)]
            return any(_grows_in_step(function, text_of, each) for each in sizes)
    except TimeoutError:
        return False


def _grows_in_step(function, text_of, size: int) -> bool:
    large = _seconds(function, text_of(10 * size))
    return large < TRIFLE_SECONDS or large < MOST_GROWTH * _seconds(function, text_of(size))


def _seconds(function, text: str) -> float:
    started = time.thread_time()
    function(text)
    return time.thread_time() - started


@contextmanager
def _time_limit():
    """Exponential time would never come back to be measured."""

    def give_up(*_):
        raise TimeoutError

    previous = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)

"""Stops the launcher's processes when the launcher ends, however it ends.

It runs as a script of its own and reads a pipe that only the launcher writes to. Each line is
`PID SIGNAL STAGE`: a process, the signal that stops it cleanly, and its stage. The kernel closes
the pipe even after `kill -9`. Arguments are paths to delete afterwards.
"""

import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

GRACE_SECONDS = (4.0, 30.0)  # By stage. Postgres writes a checkpoint as it stops.


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def stop(processes: list[tuple[psutil.Process, int]], *, grace: float) -> None:
    """Signal each process, then kill whatever is left of them and their children."""
    family = []
    for process, stop_signal in processes:
        with suppress(psutil.Error):
            family += [process, *process.children(recursive=True)]
            process.send_signal(stop_signal)
            process.resume()
    _wait(family, seconds=grace)
    for process in filter(is_alive, family):
        with suppress(psutil.Error):
            process.kill()
    _wait(family, seconds=5)


def _wait(processes: list[psutil.Process], *, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)


def main() -> None:
    stages: list[list[tuple[psutil.Process, int]]] = [[] for _ in GRACE_SECONDS]
    for line in sys.stdin:
        pid, stop_signal, stage = map(int, line.split())
        # psutil notes the start time, so a reused id is never signalled.
        with suppress(psutil.Error):
            stages[stage].append((psutil.Process(pid), stop_signal))
    for processes, grace in zip(stages, GRACE_SECONDS, strict=True):
        stop(processes, grace=grace)
    for path in map(Path, sys.argv[1:]):
        if path.is_symlink():
            path.unlink()
        else:
            shutil.rmtree(path, ignore_errors=True)


if __name__ == "__main__":
    main()

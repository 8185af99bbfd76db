"""Runs `python -m MODULE` in a fork, which shares all that its parent has loaded."""

import multiprocessing.context
import os
import runpy
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

# The system libraries of macOS do not survive a fork.
IS_SAFE = sys.platform == "linux"


class Fork(multiprocessing.context.ForkProcess):
    """It is watched like a `subprocess.Popen`. The parent must have no other thread."""

    pid: int

    def __init__(
        self,
        *,
        name: str,
        command: Sequence[str],
        output: int,
        environment: Mapping[str, str],
        descriptors: Sequence[int],
        announce: Callable[[], None],
    ) -> None:
        super().__init__(name=name)
        self._module, *self._arguments = command[command.index("-m") + 1 :]
        self._output = output
        self._environment = environment
        self._descriptors = descriptors
        self._announce = announce

    def poll(self) -> int | None:
        return self.exitcode

    def run(self) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        # Ctrl-C then reaches only the launcher. A new session would do that too, but Linux
        # schedules each session by itself, whatever a worker's priority.
        os.setpgid(0, 0)
        self._announce()
        self._replace_descriptors()
        os.environ.update(self._environment)
        with suppress(OSError):  # The name that `ps` and `top` show.
            Path("/proc/self/comm").write_text(f"teamlore-{self.name}")
        sys.argv[1:] = self._arguments
        runpy.run_module(self._module, run_name="__main__")

    def _replace_descriptors(self) -> None:
        """Let go of the parent's locks and pipes.

        Their numbers stay taken, so that an object that still has one cannot close a new file.
        """
        inherited = set(map(int, os.listdir("/proc/self/fd")))  # noqa: PTH208
        for standard in (1, 2):
            os.dup2(self._output, standard)
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in inherited - {1, 2, nothing, *self._descriptors}:
            os.dup2(nothing, descriptor, inheritable=descriptor == 0)
        for descriptor in self._descriptors:
            os.set_inheritable(descriptor, False)

"""Starts processes, restarts those that die, and makes sure that none outlives its launcher."""

import os
import pwd
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import IO, Self

from teamlore.embedded import watchdog
from teamlore.embedded.errors import OperatorError
from teamlore.embedded.forking import Fork

STABLE_SECONDS = 30
LONGEST_PAUSE_SECONDS = 15


class Stage(IntEnum):
    """The order of stopping: the application finishes its writes before storage stops."""

    APPLICATION = 0
    STORAGE = 1


@dataclass(frozen=True)
class Program:
    name: str
    command: Sequence[str]
    log: Path | None = None  # Without one, output goes to the launcher's standard error.
    environment: Mapping[str, str] | None = None
    directory: Path | None = None
    user: pwd.struct_passwd | None = None
    descriptors: Sequence[int] = ()
    stop_signal: signal.Signals = signal.SIGTERM
    stage: Stage = Stage.APPLICATION


@dataclass
class Child:
    program: Program
    launch: Callable[[Program], subprocess.Popen[bytes] | Fork]
    process: subprocess.Popen[bytes] | Fork
    started_at: float
    pause: float = 0.0
    restart_at: float | None = None


class Supervisor:
    def __init__(self, *, lock: IO[bytes] | None = None, remove: Sequence[Path] = ()) -> None:
        """`lock` stays held until every process has ended. Then `remove` is deleted."""
        self.children: dict[str, Child] = {}
        self._lock = lock
        self._remove = remove
        self._reader, self._writer = os.pipe()
        self._watchdog = self._start_watchdog()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def spawn(self, program: Program) -> subprocess.Popen[bytes]:
        """Start a process that is not restarted."""
        with ExitStack() as files:
            output = files.enter_context(program.log.open("ab")) if program.log else 2
            return subprocess.Popen(
                program.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=program.directory,
                env=program.environment,
                user=program.user.pw_uid if program.user else None,
                group=program.user.pw_gid if program.user else None,
                extra_groups=[] if program.user else None,
                pass_fds=program.descriptors,
                # Ctrl-C then reaches only the launcher, which stops things in order.
                start_new_session=True,
                # The child registers itself, so there is no moment at which it could be missed.
                preexec_fn=lambda: self._register(os.getpid(), program),
            )

    def run(self, program: Program) -> None:
        if self.spawn(program).wait() != 0:
            raise OperatorError(_failure(program, "failed"))

    def start(self, program: Program, *, fork: bool = False) -> None:
        """`fork` is for a `python -m` command that this process has the modules of."""
        launch = self._fork if fork else self.spawn
        self.children[program.name] = Child(program, launch, launch(program), time.monotonic())

    def wait_until(self, name: str, ready: Callable[[], bool], *, seconds: float = 600) -> None:
        child = self.children[name]
        deadline = time.monotonic() + seconds
        while not ready():
            if child.process.poll() is not None:
                raise OperatorError(_failure(child.program, "did not start"))
            if time.monotonic() > deadline:
                raise OperatorError(_failure(child.program, f"was not ready in {seconds:.0f} s"))
            time.sleep(0.03)

    def restart_dead(self) -> Iterator[str]:
        """Restart dead processes, with exponential backoff. Yields a message for each death."""
        if self._watchdog.poll() is not None:
            self._replace_watchdog()
        now = time.monotonic()
        for name, child in self.children.items():
            if (status := child.process.poll()) is None:
                continue
            if child.restart_at is None:
                died_early = now - child.started_at < STABLE_SECONDS
                longer = min(max(child.pause * 2, 0.25), LONGEST_PAUSE_SECONDS)
                child.pause = longer if died_early else 0.0
                child.restart_at = now + child.pause
                how = "was ended by signal" if status < 0 else "exited with status"
                yield f"{name} {how} {abs(status)}: starting it again."
            if now >= child.restart_at:
                child.process = child.launch(child.program)
                child.started_at = now
                child.restart_at = None

    def process_ids(self) -> dict[str, int]:
        children = {name: child.process.pid for name, child in self.children.items()}
        return {**children, "watchdog": self._watchdog.pid}

    def stop(self) -> None:
        """A clean exit takes the same path as `kill -9`: the pipe closes, the watchdog acts."""
        if self._watchdog.poll() is not None:
            self._replace_watchdog()
        os.close(self._writer)
        os.close(self._reader)
        self._watchdog.wait()
        for child in self.children.values():
            child.process.poll()

    def _fork(self, program: Program) -> Fork:
        with ExitStack() as files:
            fork = Fork(
                name=program.name,
                command=program.command,
                output=files.enter_context(program.log.open("ab")).fileno() if program.log else 2,
                environment=program.environment or {},
                descriptors=program.descriptors,
                announce=lambda: self._register(os.getpid(), program),
            )
            fork.start()
        return fork

    def _register(self, pid: int, program: Program) -> None:
        os.write(self._writer, b"%d %d %d\n" % (pid, program.stop_signal, program.stage))

    def _start_watchdog(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-P", watchdog.__file__, *self._remove],
            stdin=self._reader,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[self._lock.fileno()] if self._lock else [],
            start_new_session=True,
        )

    def _replace_watchdog(self) -> None:
        self._watchdog = self._start_watchdog()
        for child in self.children.values():
            if child.process.poll() is None:
                self._register(child.process.pid, child.program)


def _failure(program: Program, what: str) -> str:
    if program.log is None:
        return f"{program.name} {what}: the cause is above."
    lines = program.log.read_text(errors="replace").strip().splitlines()[-20:] or ["no output"]
    causes = [line for line in lines if "FATAL" in line or "error:" in line] or lines
    return f"{program.name} {what}: {causes[-1].strip()} (see {program.log})"

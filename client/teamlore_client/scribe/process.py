"""Runs a reader's program with a timeout, and without Teamlore's environment variables."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from teamlore_client.errors import TeamloreError
from teamlore_client.hooks.hook import INSIDE_SCRIBE
from teamlore_client.text import one_line

# These tie a program to the session whose hook started the scribe.
_SESSION_VARIABLES = (
    "CLAUDECODE",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_ENV_FILE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_CODE_MESSAGING_",
    "CODEX_THREAD_ID",
    "COPILOT_PROJECT_DIR",
    "COPILOT_AGENT_SESSION_ID",
    "GEMINI_PROJECT_DIR",
    "GEMINI_SESSION_ID",
    "GEMINI_CLI_IDE_",
)
_MAX_OUTPUT_LENGTH = 10_000_000


class ReaderFailed(TeamloreError):
    """The program is missing, failed or timed out. Retrying would not help."""


class BadAnswer(TeamloreError):
    """The program ran, but its output is not a valid answer."""


def find(program: str) -> str:
    if not (path := shutil.which(program)):
        raise ReaderFailed(f"`{program}` is not installed, or is not on PATH.")
    return str(Path(path).absolute())


def run(
    command: Sequence[str],
    *,
    input: str = "",
    folder: Path | None,
    seconds: float,
    variables: Mapping[str, str] | None = None,
    name: str | None = None,
) -> subprocess.CompletedProcess[str]:
    name = name or command[0]
    inherited = {
        variable: value
        for variable, value in os.environ.items()
        if not variable.startswith(("TEAMLORE_", *_SESSION_VARIABLES))
    }
    # Use files, not pipes: a child process that outlives the program would keep a pipe open.
    with (
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        stdin.write(input.encode(errors="replace"))
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                [find(command[0]), *command[1:]],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=folder,
                env={**inherited, **(variables or {}), INSIDE_SCRIBE: "1"},
                start_new_session=True,
            )
        except OSError as error:
            raise ReaderFailed(f"`{name}` cannot be started: {error.strerror}.") from None
        try:
            code = process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise ReaderFailed(f"`{name}` did not answer within {seconds:g} seconds.") from None
        finally:
            _end(process)
        stdout.seek(0)
        stderr.seek(0)
        output = [
            file.read(_MAX_OUTPUT_LENGTH).decode("utf-8-sig", "replace")
            for file in (stdout, stderr)
        ]
    return subprocess.CompletedProcess(name, code, *output)


def failure(result: subprocess.CompletedProcess[str], cause: object = None) -> ReaderFailed:
    """Build the error for a failed run. The cause defaults to the last lines of output."""
    lines = (result.stderr.strip() or result.stdout.strip()).splitlines()[-3:]
    cause = one_line(str(cause or " ".join(lines)), 400) or "it printed nothing"
    return ReaderFailed(f"`{result.args}` failed with exit code {result.returncode}: {cause}")


@contextmanager
def exit_on_termination() -> Iterator[None]:
    """Raise SystemExit on SIGTERM and SIGHUP, so that cleanup runs as it does on Ctrl-C."""
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # Under nohup, a hangup stays ignored.
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _end(process: subprocess.Popen[bytes]) -> None:
    """Kill the program and its children if it is still running."""
    if process.poll() is None:
        with suppress(ProcessLookupError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()

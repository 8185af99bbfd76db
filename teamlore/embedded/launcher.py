"""`teamlore serve`. It imports no Django, so it starts at once and stays small."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from teamlore.embedded import disk, environment, listener, locks, services
from teamlore.embedded.errors import OperatorError
from teamlore.embedded.folder import DataFolder
from teamlore.embedded.supervisor import Program, Supervisor

# After this the server starts anyway, and answers by keyword until the models have arrived.
MODEL_WAIT_SECONDS = 90
LOG_BYTES = 20_000_000
# An erasure does not reach a backup, so automatic backups expire.
UPGRADE_BACKUP_SECONDS = 30 * 24 * 3600
IN_MEMORY = Path("/dev/shm")


@dataclass(frozen=True)
class Options:
    host: str
    port: int
    demo: bool
    verbose: bool
    web_processes: int


def serve(folder: DataFolder, options: Options) -> None:
    folder.create()
    with (
        _lock_folder(folder),
        listener.reserve(options.host, options.port) as port,
        _shared_metrics(options),
    ):
        disk.make_room_to_start(folder)
        url = os.environ["TEAMLORE_LISTEN_URL"] = listener.url(options.host, port)
        environment.fill_defaults(folder)
        state = {
            "pid": os.getpid(),
            "url": url,
            "public_url": os.environ.get("TEAMLORE_PUBLIC_URL"),
            "own_database": services.embeds_postgres(folder),
        }
        folder.write_state(state)
        with services.running(folder) as supervisor:
            links, preparer = _prepare(supervisor, demo=options.demo)
            _start_application(folder, supervisor, options, port)
            folder.write_state({**state, "processes": supervisor.process_ids()})
            supervisor.wait_until("web", lambda: listener.readiness(url, timeout=1) == 200)
            _print_banner(folder, options, links)
            while True:
                time.sleep(0.2)
                preparer.poll()
                with suppress(OSError):
                    _watch_disk(folder, supervisor)
                before = supervisor.process_ids()
                for message in supervisor.restart_dead():
                    _print(message, sys.stderr)
                    if message.startswith("postgres"):
                        disk.make_room_to_start(folder)
                with suppress(OSError):  # A full disk must not stop the restarts.
                    _housekeeping(folder)
                    if supervisor.process_ids() != before:
                        folder.write_state({**state, "processes": supervisor.process_ids()})


def _lock_folder(folder: DataFolder) -> IO[bytes]:
    # Wait briefly, because another command may be testing the lock.
    lock = locks.acquire(folder.serve_lock, wait=0.5)
    if lock is None:
        state = folder.read_state()
        where = f" (process {state['pid']}, {state['url']})" if state else ""
        raise OperatorError(
            f"The data folder {folder.path} is already in use by another teamlore serve{where}: "
            "stop that, or choose another with --data-dir."
        )
    return lock


def _program(
    name: str, arguments: Sequence[str], *, log: Path | None, descriptors: Sequence[int] = ()
) -> Program:
    variables = dict(os.environ)
    source = Path(__file__).resolve().parents[2]
    if source.name not in ("site-packages", "dist-packages"):
        paths = [str(source), variables.get("PYTHONPATH")]
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    # With an arena for each thread, glibc would keep the peak memory of a burst of requests.
    variables.setdefault("MALLOC_ARENA_MAX", "2")
    return Program(
        name=name,
        # -P: a folder named `agents` or `memory` in the working directory must not be imported.
        command=[sys.executable, "-P", "-m", "teamlore", *arguments],
        log=log,
        environment=variables,
        descriptors=descriptors,
    )


def _prepare(
    supervisor: Supervisor, *, demo: bool
) -> tuple[dict[str, str | None], subprocess.Popen[bytes]]:
    """Migrate and fetch the models, in a process whose memory is given back afterwards."""
    reader, writer = os.pipe()
    arguments = ["prepare", "--report-to", str(writer), *(["--demo"] if demo else [])]
    preparer = supervisor.spawn(_program("prepare", arguments, log=None, descriptors=[writer]))
    os.close(writer)
    with os.fdopen(reader) as pipe:
        report = pipe.readline()
    if not report:
        preparer.wait()
        raise SystemExit(1)  # The process has printed the cause.
    with suppress(subprocess.TimeoutExpired):
        preparer.wait(MODEL_WAIT_SECONDS)
    return json.loads(report), preparer


def _start_application(
    folder: DataFolder, supervisor: Supervisor, options: Options, port: socket.socket
) -> None:
    def log(name: str) -> Path | None:
        return None if options.verbose else folder.logs / f"{name}.log"

    listener.open_to_clients(port)
    for number in range(1, options.web_processes + 1):
        name = "web" if number == 1 else f"web-{number}"
        arguments = ["web", "--socket", str(port.fileno())]
        supervisor.start(_program(name, arguments, log=log(name), descriptors=[port.fileno()]))
    for name in ("worker", "beat"):
        supervisor.start(_program(name, [name], log=log(name)))


@contextmanager
def _shared_metrics(options: Options) -> Iterator[None]:
    """Give several web processes one metrics folder, so that any of them can report for all.

    The files are mapped, and touching one on a full disk kills the process. So they are made only
    where they are needed, and away from the data.
    """
    os.environ.pop("PROMETHEUS_MULTIPROC_DIR", None)
    if options.web_processes == 1 or not os.environ.get("TEAMLORE_METRICS_TOKEN"):
        yield
        return
    place = IN_MEMORY if os.access(IN_MEMORY, os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="teamlore-metrics-", dir=place) as metrics:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        yield


def _watch_disk(folder: DataFolder, supervisor: Supervisor) -> None:
    postgres = supervisor.children.get("postgres")
    if postgres and disk.adjust(folder):
        postgres.process.send_signal(signal.SIGHUP)
        state = "is full: writes are refused" if disk.is_read_only(folder) else "has room again"
        _print(f"The disk of {folder.path} {state}.", sys.stderr)


def _housekeeping(folder: DataFolder) -> None:
    folder.short_path()  # Recreates the link if a /tmp cleaner has deleted it.
    for backup in folder.backups.glob("before-upgrade-*.tar"):
        if backup.stat().st_mtime < time.time() - UPGRADE_BACKUP_SECONDS:
            backup.unlink()
    for log in folder.logs.glob("*.log"):
        if log.stat().st_size > LOG_BYTES:
            # Its writer appends, so it carries on at the new end.
            shutil.copyfile(log, log.with_suffix(".log.1"))
            os.truncate(log, 0)


def _print_banner(folder: DataFolder, options: Options, links: dict[str, str | None]) -> None:
    public_url = os.environ.get("TEAMLORE_PUBLIC_URL")
    listen_url = os.environ["TEAMLORE_LISTEN_URL"]
    lines = [f"Teamlore is running at {public_url or listen_url}"]
    if public_url:
        lines.append(f"  Listening on {options.host}, port {listen_url.rpartition(':')[2]}")
    elif options.host in listener.EVERY_ADDRESS:
        lines.append("  For other machines, set TEAMLORE_PUBLIC_URL to the address they will use.")
    lines.append(f"  Data and logs: {folder.path}")
    if not services.embeds_postgres(folder):
        lines.append("  Database: the one in DATABASE_URL")
    if links["demo"]:
        lines += ["", "Sign in to the demo team (the link works once):", f"  {links['demo']}"]
    if links["first_run"]:
        lines += ["", "Create your organisation (the link works once):", f"  {links['first_run']}"]
    _print("\n".join([*lines, "", "Press Ctrl-C to stop."]), sys.stdout)


def _print(text: str, stream: IO[str]) -> None:
    with suppress(OSError):  # The server outlives whoever was reading its output.
        print(text, file=stream, flush=True)


def exit_on_signals(status: int) -> None:
    """Exit cleanly on the first Ctrl-C, SIGTERM or hang-up, and ignore further ones."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Not under nohup.
        numbers.append(signal.SIGHUP)

    def leave(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise SystemExit(status)

    for number in numbers:
        signal.signal(number, leave)

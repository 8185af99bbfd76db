"""`teamlore serve`. It imports Django only once the services run, so a mistake shows at once."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from teamlore.embedded import application, disk, environment, listener, locks, services
from teamlore.embedded.errors import OperatorError
from teamlore.embedded.folder import DataFolder
from teamlore.embedded.supervisor import Supervisor

# After this the server starts anyway, and answers by keyword until the models have arrived.
MODEL_WAIT_SECONDS = 90
LOG_BYTES = 20_000_000
# An erasure does not reach a backup, so automatic backups expire.
UPGRADE_BACKUP_SECONDS = 30 * 24 * 3600
WATCH_SECONDS = 0.2


@dataclass(frozen=True)
class Options:
    host: str
    port: int
    demo: bool
    verbose: bool
    web_processes: int | None


def serve(folder: DataFolder, options: Options, *, start_django: Callable[[], None]) -> None:
    folder.create()
    with _lock_folder(folder), listener.reserve(options.host, options.port) as port:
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
            start_django()
            with application.running(
                supervisor,
                port,
                web_processes=application.web_processes(options.web_processes),
                with_worker=True,
                logs=None if options.verbose else folder.logs,
            ):
                folder.write_state({**state, "processes": supervisor.process_ids()})
                supervisor.wait_until("web", lambda: listener.readiness(url, timeout=1) == 200)
                _print_banner(folder, options, links)
                while True:
                    time.sleep(WATCH_SECONDS)
                    preparer.poll()
                    _watch(folder, supervisor, state)


def serve_web(port: socket.socket, web_processes: int, *, check: Callable[[], None]) -> None:
    """Several web processes and nothing else. `check` raises if a dead one must not return."""
    with (
        Supervisor() as supervisor,
        application.running(supervisor, port, web_processes=web_processes),
    ):
        while True:
            time.sleep(WATCH_SECONDS)
            for message in supervisor.restart_dead():
                check()
                _print(message, sys.stderr)


def _watch(folder: DataFolder, supervisor: Supervisor, state: dict[str, Any]) -> None:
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


def _prepare(
    supervisor: Supervisor, *, demo: bool
) -> tuple[dict[str, str | None], subprocess.Popen[bytes]]:
    """Migrate and fetch the models, in a process whose memory is given back afterwards."""
    reader, writer = os.pipe()
    arguments = ["prepare", "--report-to", str(writer), *(["--demo"] if demo else [])]
    preparer = supervisor.spawn(
        application.program("prepare", arguments, log=None, descriptors=[writer])
    )
    os.close(writer)
    with os.fdopen(reader) as pipe:
        report = pipe.readline()
    if not report:
        preparer.wait()
        raise SystemExit(1)  # The process has printed the cause.
    with suppress(subprocess.TimeoutExpired):
        preparer.wait(MODEL_WAIT_SECONDS)
    return json.loads(report), preparer


def _watch_disk(folder: DataFolder, supervisor: Supervisor) -> None:
    postgres = supervisor.children.get("postgres")
    if postgres and postgres.process.poll() is None and disk.adjust(folder):
        os.kill(postgres.process.pid, signal.SIGHUP)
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

"""Starts the application's processes. On Linux they are forks that share one copy of it."""

import gc
import importlib
import os
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from lorecore import machine
from teamlore.embedded import forking, listener
from teamlore.embedded.supervisor import Program, Supervisor

IN_MEMORY = Path("/dev/shm")
BYTES_FOR_A_WEB_PROCESS = 512 * 1000**2
# Postgres's default, for when it cannot be asked.
USUAL_CONNECTIONS = 100


def program(
    name: str, arguments: Sequence[str], *, log: Path | None, descriptors: Sequence[int] = ()
) -> Program:
    variables = dict(os.environ)
    source = Path(__file__).resolve().parents[2]
    if source.name not in ("site-packages", "dist-packages"):
        paths = [str(source), variables.get("PYTHONPATH")]
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    return Program(
        name=name,
        # -P: a folder named `agents` or `memory` in the working directory must not be imported.
        command=[sys.executable, "-P", "-m", "teamlore", *arguments],
        log=log,
        environment=variables,
        descriptors=descriptors,
    )


def web_processes(chosen: int | None) -> int:
    """Unless a number was chosen, as many as the machine and Postgres have room for."""
    import psycopg
    from django.conf import settings

    from teamlore.operations import connection

    if chosen := chosen or settings.TEAMLORE_WEB_PROCESSES:
        return chosen
    connections = USUAL_CONNECTIONS
    with suppress(psycopg.OperationalError), connection.direct() as database:
        [(connections,)] = database.execute("SELECT current_setting('max_connections')::int")
    # The other half is for workers, commands and other machines.
    pools = connections // 2 // settings.DATABASES["default"]["OPTIONS"]["pool"]["max_size"]
    return max(1, min(machine.cores(), machine.memory_bytes() // BYTES_FOR_A_WEB_PROCESS, pools))


@contextmanager
def running(
    supervisor: Supervisor,
    port: socket.socket,
    *,
    web_processes: int,
    with_worker: bool = False,
    logs: Path | None = None,
) -> Iterator[None]:
    """Start the web processes, and a worker that runs beat. Django must be set up."""

    def start(name: str, arguments: list[str], descriptors: Sequence[int] = ()) -> None:
        log = logs / f"{name}.log" if logs else None
        supervisor.start(program(name, arguments, log=log, descriptors=descriptors), fork=fork)

    with _shared_metrics(web_processes):
        if forking.IS_SAFE:
            _preload()
        # Repairing a damaged model takes a thread, whose locks a fork would inherit.
        fork = forking.IS_SAFE and threading.active_count() == 1
        listener.open_to_clients(port)
        web = ["web", "--socket", str(port.fileno()), "--web-processes", str(web_processes)]
        for number in range(1, web_processes + 1):
            start("web" if number == 1 else f"web-{number}", web, [port.fileno()])
        if with_worker:
            start("worker", ["worker", "--beat"])
        yield


def _preload() -> None:
    """Nothing that is loaded here may start a thread or keep a connection."""
    from django.urls import get_resolver

    from memory.inference.preloading import preload
    from teamlore.celery import app
    from teamlore.operations import malloc_trim

    for role in ("web", "worker", "beat"):
        importlib.import_module(f"teamlore.operations.{role}")
    get_resolver().url_patterns  # noqa: B018
    app.loader.import_default_modules()
    preload()
    gc.collect()
    malloc_trim.trim()
    # A collection writes to every object that it visits, which would copy the shared pages.
    gc.freeze()


@contextmanager
def _shared_metrics(web_processes: int) -> Iterator[None]:
    """Give several web processes one metrics folder, so that any of them can report for all.

    The files are mapped, and touching one on a full disk kills the process. So they are made only
    where they are needed, and away from the data.
    """
    os.environ.pop("PROMETHEUS_MULTIPROC_DIR", None)
    if web_processes == 1 or not os.environ.get("TEAMLORE_METRICS_TOKEN"):
        yield
        return
    place = IN_MEMORY if os.access(IN_MEMORY, os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="teamlore-metrics-", dir=place) as metrics:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        yield

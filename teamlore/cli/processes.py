"""`serve`, and the processes that it runs. On several machines they are run one by one."""

import json
import os
import socket
import sys
from typing import Annotated

import typer

from teamlore.cli.shared import DataDir, operator_errors, setting_errors, start_django
from teamlore.embedded import application, environment, launcher, listener
from teamlore.embedded.environment import DEFAULT_HOST, DEFAULT_PORT
from teamlore.embedded.folder import DataFolder

WITHOUT_MODELS = (
    "Teamlore starts without them and keeps trying. Without the embedder, search is by keyword."
)

Host = Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 for all.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 picks a free one.")]
WebProcesses = Annotated[
    int | None, typer.Option(min=1, help="Default: one for each core.", show_default=False)
]


def serve(
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    data_dir: DataDir = None,
    demo: Annotated[bool, typer.Option("--demo", help="Load a small fictional team.")] = False,
    web_processes: WebProcesses = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Log to standard error, not to the data folder.")
    ] = False,
) -> None:
    """Start everything: Postgres, Valkey, the web server, a worker and the scheduler."""
    launcher.exit_on_signals(0)
    options = launcher.Options(
        host=host, port=port, demo=demo, verbose=verbose, web_processes=web_processes
    )
    launcher.serve(DataFolder.locate(data_dir), options, start_django=_start_django)


def prepare(report_to: Annotated[int, typer.Option()], demo: bool = False) -> None:
    """The part of `serve` that needs Django. It reports its links to a file descriptor."""
    folder = environment.load()
    start_django()
    from memory import inference
    from teamlore import onboarding
    from teamlore.operations import connection, schema

    with operator_errors():
        schema.upgrade(folder)
        links = {
            "demo": onboarding.load_demo()["login_url"] if demo else None,
            "first_run": onboarding.first_run_url(),
        }
    connection.close_all()
    with os.fdopen(report_to, "w") as report:
        print(json.dumps(links), file=report)
    if inference.download_models(lambda line: print(line, file=sys.stderr)):
        print(WITHOUT_MODELS, file=sys.stderr)


def web(
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    data_dir: DataDir = None,
    web_processes: WebProcesses = None,
    inherited: Annotated[int | None, typer.Option("--socket", hidden=True)] = None,
) -> None:
    """Run the web server."""
    if inherited is None:
        listening = listener.reserve(host, port)
        os.environ["TEAMLORE_LISTEN_URL"] = listener.url(host, listening)
    else:
        listening = socket.socket(fileno=inherited)
    environment.load(data_dir)
    _start_django()
    from teamlore.operations import schema

    web_processes = application.web_processes(web_processes)
    if inherited is None and web_processes > 1:
        check = operator_errors()(schema.refuse_other_version)
        check()
        launcher.exit_on_signals(0)
        launcher.serve_web(listening, web_processes, check=check)
        return
    listener.open_to_clients(listening)
    from teamlore.operations import web

    with operator_errors():
        schema.enforce_version()
    web.run(listening, is_shared=web_processes > 1)


def worker(
    data_dir: DataDir = None,
    with_beat: Annotated[bool, typer.Option("--beat", help="Run the scheduler in it.")] = False,
) -> None:
    """Run one Celery worker."""
    folder = environment.load(data_dir)
    _start_django()
    from teamlore.operations import beat, schema, worker

    with operator_errors():
        schema.enforce_version()
    if with_beat:
        beat.embed_in_worker(folder)
    worker.run()


def beat(data_dir: DataDir = None) -> None:
    """Run the scheduler. An installation needs one."""
    folder = environment.load(data_dir)
    with setting_errors():
        import teamlore.settings  # noqa: F401  Imported to report a wrong setting early.
    from teamlore.operations import beat

    beat.run(folder)


def _start_django() -> None:
    # The processes keep the cores busy, and a library's own threads would not survive a fork.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    start_django()

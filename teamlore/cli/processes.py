"""`serve`, and the processes that it runs. On several machines they are run one by one."""

import json
import os
import socket
import sys
from typing import Annotated

import typer

from teamlore.cli.shared import DataDir, operator_errors, setting_errors, start_django
from teamlore.embedded import environment, launcher, listener
from teamlore.embedded.environment import DEFAULT_HOST, DEFAULT_PORT
from teamlore.embedded.folder import DataFolder

WITHOUT_MODELS = (
    "Teamlore starts without them and keeps trying. Without the embedder, search is by keyword."
)

Host = Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 for all.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port; 0 picks a free one.")]


def serve(
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    data_dir: DataDir = None,
    demo: Annotated[bool, typer.Option("--demo", help="Load a small fictional team.")] = False,
    web_processes: Annotated[int, typer.Option(min=1, help="About one for every two cores.")] = 1,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Log to standard error, not to the data folder.")
    ] = False,
) -> None:
    """Start everything: Postgres, Valkey, the web server, a worker and the scheduler."""
    launcher.exit_on_signals(0)
    options = launcher.Options(
        host=host, port=port, demo=demo, verbose=verbose, web_processes=web_processes
    )
    launcher.serve(DataFolder.locate(data_dir), options)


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
    inherited: Annotated[int | None, typer.Option("--socket", hidden=True)] = None,
) -> None:
    """Run one web process."""
    if inherited is None:
        listening = listener.reserve(host, port)
        listener.open_to_clients(listening)
        os.environ["TEAMLORE_LISTEN_URL"] = listener.url(host, listening)
    else:
        listening = socket.socket(fileno=inherited)
    environment.load(data_dir)
    start_django()
    from teamlore.operations import schema, web

    with operator_errors():
        schema.enforce_version()
    web.run(listening)


def worker(data_dir: DataDir = None) -> None:
    """Run one Celery worker."""
    environment.load(data_dir)
    start_django()
    from teamlore.operations import schema, worker

    with operator_errors():
        schema.enforce_version()
    worker.run()


def beat(data_dir: DataDir = None) -> None:
    """Run the scheduler. An installation needs one."""
    folder = environment.load(data_dir)
    with setting_errors():
        import teamlore.settings  # noqa: F401  Imported to report a wrong setting early.
    from teamlore.operations import beat

    beat.run(folder)

"""The `teamlore` command. Commands import Django only once the environment is filled in."""

import sys
from typing import Annotated

import typer

from teamlore.cli import accounts, maintenance, processes
from teamlore.embedded.errors import OperatorError

SEVERAL_MACHINES = "For running on several machines"

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from lorecore.version import version

        print(f"teamlore {version()}")
        raise typer.Exit


@app.callback()
def teamlore(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A self-hosted, permissioned, shared memory for a team's AI agents."""


app.command()(processes.serve)
app.command()(accounts.setup)
app.command()(accounts.token)
app.command()(maintenance.backup)
app.command()(maintenance.restore)
app.command()(maintenance.doctor)
app.command(rich_help_panel=SEVERAL_MACHINES)(maintenance.migrate)
app.command(rich_help_panel=SEVERAL_MACHINES)(processes.web)
app.command(rich_help_panel=SEVERAL_MACHINES)(processes.worker)
app.command(rich_help_panel=SEVERAL_MACHINES)(processes.beat)
app.command(hidden=True)(processes.prepare)


def main() -> None:
    if sys.platform == "win32":
        sys.exit("Teamlore needs Linux or macOS. On Windows, run it in WSL.")
    try:
        app(prog_name="teamlore")
    except OperatorError as error:
        sys.exit(str(error))
    except OSError as error:
        if error.filename is None:
            raise
        sys.exit(f"Cannot use {error.filename}: {error.strerror}.")

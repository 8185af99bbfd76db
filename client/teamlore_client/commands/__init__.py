"""The `lore` command. Each subcommand is the function `command` in a module of this package."""

from importlib import import_module
from typing import Annotated

import typer

from teamlore_client import __version__
from teamlore_client.commands.output import reporting_errors

# In the order of the help text. A trailing underscore avoids a Python keyword or builtin.
MODULES = [
    "login",
    "remember",
    "ask",
    "recall",
    "check",
    "context",
    "overview",
    "digest",
    "tasks",
    "claim",
    "release",
    "finish",
    "watch",
    "import_",
    "scribe",
    "export",
    "sync",
    "connect",
    "hook",
    "mcp",
    "eval_",
]

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"lore {__version__}")
        raise typer.Exit


@app.callback()
def _lore(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Your team's shared memory, from the terminal."""


for _module in MODULES:
    _command = import_module(f"{__name__}.{_module}").command
    app.command(_module.rstrip("_"))(reporting_errors(_command))

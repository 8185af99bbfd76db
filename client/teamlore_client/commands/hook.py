from typing import Annotated

import typer

from teamlore_client.commands.output import fail
from teamlore_client.hooks.adapters import TOOLS
from teamlore_client.hooks.runner import run


def command(tool: Annotated[str, typer.Argument(help=f"One of {', '.join(TOOLS)}.")]) -> None:
    """Answer one hook event from standard input. `lore connect` sets this up for you."""
    if tool not in TOOLS:
        # Exit code 2 would tell the calling tool to block the action.
        fail(f"There are hooks for {', '.join(TOOLS)}, but not for {tool}.")
    run(tool)

from typing import Annotated

import typer

from teamlore_client import Teamlore
from teamlore_client.commands.options import ClaimOption, JsonOption, TaskArgument, text_argument
from teamlore_client.commands.output import print_json, say


def command(
    task: TaskArgument,
    note: Annotated[str, typer.Argument(help="For whoever takes it next, or `-`.")] = "",
    claim: ClaimOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give a task back, or take it from its holder."""
    with Teamlore() as lore:
        released = lore.release(task, claim=claim, note=text_argument(note))
    if as_json:
        print_json(released)
    else:
        say("Released.", "green")

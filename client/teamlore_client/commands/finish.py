from typing import Annotated

import typer

from teamlore_client import Teamlore
from teamlore_client.commands.options import ClaimOption, JsonOption, TaskArgument, text_argument
from teamlore_client.commands.output import print_json, say


def command(
    task: TaskArgument,
    result: Annotated[str, typer.Argument(help="What came of it, or `-` for standard input.")],
    claim: ClaimOption = None,
    as_json: JsonOption = False,
) -> None:
    """Resolve a task with its result."""
    with Teamlore() as lore:
        finished = lore.resolve(task, claim=claim, result=text_argument(result))
    if as_json:
        print_json(finished)
    else:
        say("Finished.", "green")

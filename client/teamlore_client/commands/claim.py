from typing import Annotated

import typer

from teamlore_client import Teamlore
from teamlore_client.commands.options import JsonOption, TaskArgument
from teamlore_client.commands.output import print_json, say, show_memory
from teamlore_client.text import one_line


def command(
    task: TaskArgument,
    seconds: Annotated[int | None, typer.Option(help="How long to hold it. Default: 900.")] = None,
    renew: Annotated[
        str | None, typer.Option(metavar="CLAIM", help="Extend the claim with this id.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Claim a task, so that nobody else takes it."""
    with Teamlore() as lore:
        if renew is None:
            claim = lore.claim(task, seconds=seconds)
        else:
            claim = lore.renew(task, claim=renew, seconds=seconds)
    if as_json:
        print_json(claim)
        return
    say(f"Yours until {claim['expires_at']}. The claim's id is {claim['id']}", "green")
    show_memory(claim["task"])
    for note in claim["task"]["notes"]:
        say(f"  Note from {note['author']}: {one_line(note['text'])}")

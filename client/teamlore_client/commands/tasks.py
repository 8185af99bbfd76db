from typing import Annotated

import typer

from teamlore_client import Teamlore
from teamlore_client.commands.options import JsonOption, ScopeOption, current_scope
from teamlore_client.commands.output import print_json, say, show_memory


def command(
    scope: ScopeOption = None,
    free: Annotated[bool, typer.Option("--free", help="Only those that nobody holds.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the open tasks, oldest first."""
    with Teamlore() as lore:
        tasks = list(lore.tasks(scope=current_scope(lore, scope), claimed=False if free else None))
    if as_json:
        print_json(tasks)
        return
    for task in tasks:
        show_memory(task)
        claim = task["claim"]
        state = f"claimed by {claim['holder']} until {claim['expires_at']}" if claim else "free"
        say(f"  {task['id']} · {state}")
    if not tasks:
        say("There are no such tasks.")

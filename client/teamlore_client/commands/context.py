from typing import Annotated

import typer

from teamlore_client import Teamlore
from teamlore_client.commands.options import JsonOption, ScopeOption, text_argument, working_scope
from teamlore_client.commands.output import print_json, say, show_notices


def command(
    task: Annotated[str, typer.Argument(help="The work ahead, or `-` for standard input.")] = "",
    scope: ScopeOption = None,
    budget: Annotated[int | None, typer.Option(help="The token budget. Default: 2,000.")] = None,
    tier: Annotated[int | None, typer.Option(help="How much to recover, from 0 to 3.")] = None,
    topic: Annotated[str | None, typer.Option(help="Load this topic, and no other.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Print what an agent should know before a task, ready to put in a prompt."""
    with Teamlore() as lore:
        reply = lore.context(
            text_argument(task) or None,
            scope=working_scope(lore, scope),
            budget=budget,
            tier=tier,
            topic=topic,
        )
    if as_json:
        print_json(reply)
        return
    show_notices(reply)
    say(reply["text"])
    admitted, skipped = len(reply["admitted"]), len(reply["skipped"])
    say(f"{reply['tokens']:,} tokens, {admitted} admitted, {skipped} skipped", "dim", stderr=True)

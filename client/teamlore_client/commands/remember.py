from typing import Annotated

import typer

from teamlore_client import Teamlore
from teamlore_client.calls import given
from teamlore_client.commands.options import JsonOption, ScopeOption, text_argument, working_scope
from teamlore_client.commands.output import print_json, say, show_memory

_OUTCOMES = {
    "created": "Remembered.",
    "duplicate": "Already known.",
    "proposed": "Proposed. A writer has to approve it.",
}


def command(
    text: Annotated[str, typer.Argument(help="What to remember, or `-` for standard input.")],
    scope: ScopeOption = None,
    kind: Annotated[
        str | None,
        typer.Option(help="Such as `fact` (default), `decision`, `rejection` or `constraint`."),
    ] = None,
    reason: Annotated[str | None, typer.Option(help="The reason for it.")] = None,
    key: Annotated[
        str | None, typer.Option(help="Such as `launch-date`. Replaces the memory with this key.")
    ] = None,
    topic: Annotated[str | None, typer.Option(help="The line of work that it belongs to.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    path: Annotated[
        list[str] | None,
        typer.Option(help="A glob of the files it is about, such as `src/**`. May be repeated."),
    ] = None,
    pin: Annotated[bool, typer.Option("--pin", help="Serve it in every context.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Store a memory."""
    fields = given(
        kind=kind, reason=reason, key=key, topic=topic, tags=tag, paths=path, pinned=pin or None
    )
    with Teamlore() as lore:
        memory = lore.remember(text_argument(text), scope=working_scope(lore, scope), **fields)
    if as_json:
        print_json(memory)
        return
    say(_OUTCOMES.get(memory["outcome"], memory["outcome"]), "green")
    show_memory(memory)

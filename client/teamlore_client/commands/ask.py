from typing import Annotated

import typer

from teamlore_client import Teamlore
from teamlore_client.commands.options import JsonOption, ScopesOption, search_scopes, text_argument
from teamlore_client.commands.output import print_json, say


def command(
    question: Annotated[str, typer.Argument(help="In your own words, or `-` for standard input.")],
    scopes: ScopesOption = None,
    time_zone: Annotated[
        str | None, typer.Option(help="Such as Europe/Paris. By default, this machine's.")
    ] = None,
    plain: Annotated[bool, typer.Option("--plain", help="Use no language model.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Answer a question from what the team knows, with links to the sources."""
    with Teamlore() as lore:
        reply = lore.ask(
            text_argument(question),
            scopes=search_scopes(lore, scopes),
            time_zone=time_zone,
            prose=not plain,
        )
    if as_json:
        print_json(reply)
        return
    say(reply["answer"])
    if reply["citations"]:
        say()
    for citation in reply["citations"]:
        say(f"[{citation['number']}] {citation['url']}", "dim")

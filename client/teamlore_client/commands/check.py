from typing import Annotated

import typer

from teamlore_client import Teamlore
from teamlore_client.commands.shared import (
    Exit,
    JsonOption,
    ScopesOption,
    print_json,
    reading_scopes,
    say,
    show_memory,
    text_argument,
)

_VERDICTS = {
    "blocked": ("Blocked. This breaks the first rule below.", "red"),
    "caution": ("Caution. These rules may apply.", "yellow"),
    "clear": ("Clear. No rule is against this.", "green"),
}


def command(
    action: Annotated[str, typer.Argument(help="A plan or a command, or `-` for standard input.")],
    scopes: ScopesOption = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 3 on a caution too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Ask whether an action breaks a rejection or a constraint. Exits with 3 if it does."""
    with Teamlore() as lore:
        reply = lore.check(text_argument(action), scopes=reading_scopes(lore, scopes))
    verdict = reply["verdict"]
    if as_json:
        print_json(reply)
    else:
        say(*_VERDICTS.get(verdict, (verdict, "yellow")))
        for rule in reply["matches"] if verdict != "clear" else []:
            show_memory(rule)
    if verdict == "blocked" or (strict and verdict != "clear"):
        raise typer.Exit(Exit.BLOCKED)

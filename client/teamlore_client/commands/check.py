from typing import Annotated

import typer

from teamlore_client import Teamlore
from teamlore_client.commands.options import JsonOption, ScopesOption, search_scopes, text_argument
from teamlore_client.commands.output import Exit, print_json, say, show_memory, show_notices
from teamlore_client.types import Checked

_VERDICTS = {
    "blocked": ("Blocked. This breaks the first rule below.", "red"),
    "caution": ("Caution. These rules may apply.", "yellow"),
    "clear": ("Clear. No rule is against this.", "green"),
}


def command(
    action: Annotated[str, typer.Argument(help="A plan or a command, or `-` for standard input.")],
    scopes: ScopesOption = None,
    files: Annotated[
        list[str] | None,
        typer.Option("--file", help="A file that it touches, from the root. May be repeated."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 3 on a caution too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Ask whether an action breaks a rejection or a constraint. Exits with 3 if it does.

    Exits with 6 if it could not be fully checked.
    """
    with Teamlore() as lore:
        reply = lore.check(text_argument(action), scopes=search_scopes(lore, scopes), files=files)
    verdict = reply["verdict"]
    if as_json:
        print_json(reply)
    else:
        show_notices(reply)
        _show(reply)
    if verdict == "blocked" or (strict and verdict != "clear"):
        raise typer.Exit(Exit.BLOCKED)
    if reply["gaps"]:
        raise typer.Exit(Exit.UNCHECKED)


def _show(reply: Checked) -> None:
    verdict = reply["verdict"]
    if reply["gaps"] and verdict != "blocked":
        say("Caution. This could not be fully checked.", "yellow")
    else:
        say(*_VERDICTS.get(verdict, (verdict, "yellow")))
    for gap in reply["gaps"]:
        say(gap, "yellow")
    for rule in reply["matches"]:
        show_memory(rule)
        for other in rule["conflicts"]:
            say("That rule is disputed, and holds until this is settled:", "yellow")
            show_memory(other)

from typing import Annotated

import typer

from teamlore_client import Teamlore
from teamlore_client.commands.briefing_output import show_section
from teamlore_client.commands.options import JsonOption, ScopeOption, required_scope
from teamlore_client.commands.output import print_json, say


def command(
    period: Annotated[
        str | None, typer.Argument(help='Such as "last month". Default: the last 7 days.')
    ] = None,
    scope: ScopeOption = None,
    since: Annotated[str | None, typer.Option(help="The first day, such as 2031-05-04.")] = None,
    until: Annotated[str | None, typer.Option(help="The last day. Default: now.")] = None,
    limit: Annotated[int | None, typer.Option(help="Lines in each section. Default: 10.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Print what was decided, turned down, lifted, learnt and finished, and what needs review."""
    with Teamlore() as lore:
        reply = lore.digest(
            period,
            scope=required_scope(lore, scope),
            since=since,
            until=until,
            limit=limit,
        )
    if as_json:
        print_json(reply)
        return
    say(reply["title"], "bold")
    for section in reply["sections"]:
        show_section(section["heading"], section["entries"], section["total"])
    if not reply["sections"]:
        say("Nothing changed, and nothing needs review.")

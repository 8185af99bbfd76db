from typing import Annotated

import typer

from teamlore_client import Teamlore
from teamlore_client.commands.briefing_output import show_section
from teamlore_client.commands.options import JsonOption, ScopeOption, required_scope
from teamlore_client.commands.output import print_json, say


def command(
    topic: Annotated[str | None, typer.Argument(help="A heading, to list all under it.")] = None,
    scope: ScopeOption = None,
    page: Annotated[int | None, typer.Option(help="Of a topic, 50 lines to each.")] = None,
    budget: Annotated[
        int | None, typer.Option(help="Print it for a model, within this many tokens.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Introduce a project: what it is, and its rules, decisions, lessons and open work."""
    with Teamlore() as lore:
        scope = required_scope(lore, scope)
        reply = lore.overview(scope=scope, topic=topic, page=page, budget=budget)
    if as_json:
        print_json(reply)
        return
    if budget:
        say(reply["text"])
        return
    say(reply["url"], "dim")
    if reply["about"]:
        show_section("What it is", reply["about"], 0)
    for section in reply["sections"]:
        show_section(section["heading"], section["entries"], section["total"])
    if more := [f"{one['heading']} ({one['total']:,})" for one in reply["more_topics"]]:
        say(f"\nMore topics: {', '.join(more)}")
    if not (reply["about"] or any(reply["counts"].values())):
        say("Nothing is remembered here yet. Start with `lore import .` or `lore remember`.")

from typing import Annotated

import typer

from teamlore_client import Teamlore
from teamlore_client.commands.options import JsonOption, ScopesOption, search_scopes, text_argument
from teamlore_client.commands.output import print_json, say, show_memory, show_notices, warn


def command(
    query: Annotated[str, typer.Argument(help="A question or words, or `-` for standard input.")],
    scopes: ScopesOption = None,
    kind: Annotated[list[str] | None, typer.Option(help="Only this kind; repeatable.")] = None,
    source: Annotated[
        list[str] | None, typer.Option(help="`memory`, `message` or `document`; repeatable.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most results to show.")] = 10,
    since: Annotated[str | None, typer.Option(help="From this ISO 8601 time on.")] = None,
    until: Annotated[str | None, typer.Option(help="Up to this time.")] = None,
    as_of: Annotated[str | None, typer.Option(help="What was true at this time.")] = None,
    archived: Annotated[bool, typer.Option("--archived", help="Include archived ones.")] = False,
    best: Annotated[bool, typer.Option("--best", help="Rank better, more slowly.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Search memories, conversations and documents."""
    with Teamlore() as lore:
        reply = lore.recall(
            text_argument(query),
            scopes=search_scopes(lore, scopes),
            kinds=kind,
            sources=source,
            limit=limit,
            since=since,
            until=until,
            as_of=as_of,
            archived=archived,
            effort="best" if best else "fast",
        )
    if as_json:
        print_json(reply)
        return
    show_notices(reply)
    for hit in reply["results"]:
        show_memory(hit)
    if not reply["results"]:
        say("Nothing found.")
    if reply["mode"] != "hybrid":
        warn(f"The server searched in {reply['mode']} mode only, so it may have missed something.")

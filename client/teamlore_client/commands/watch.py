from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Annotated

import typer

from teamlore_client import NotFound, RateLimited, Teamlore, Unavailable
from teamlore_client.commands.options import JsonOption
from teamlore_client.commands.output import print_json, say
from teamlore_client.text import one_line
from teamlore_client.types import Event


def command(
    scopes: Annotated[
        list[str] | None, typer.Option("--scope", help="Only this scope; may be repeated.")
    ] = None,
    after: Annotated[str | None, typer.Option(help="Resume after this event's cursor.")] = None,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many events.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Print changes as they happen, one a line, until Ctrl-C."""
    with Teamlore() as lore, suppress(KeyboardInterrupt):
        events = lore.watch(after)
        say(f"Watching {lore.url}. Ctrl-C stops.", "dim", stderr=True)
        if scopes:
            events = (e for e in events if e["scope"] in scopes or e["type"] == "resync")
        for event in islice(events, count):
            if as_json:
                print_json(event)
            else:
                say(_describe(lore, event))


def _describe(lore: Teamlore, event: Event) -> str:
    subject = event["object"]
    if subject and event["type"].startswith("memory."):
        # Show the id if the lookup fails, so that watching survives an outage.
        with suppress(NotFound, RateLimited, Unavailable):
            subject = one_line(lore.memory(subject)["text"], 120) or subject
    time = datetime.fromisoformat(event["at"]).astimezone().strftime("%H:%M:%S")
    parts = (time, event["type"], event["scope"], event["actor"], subject)
    return "  ".join(part for part in parts if part)

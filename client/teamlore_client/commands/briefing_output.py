"""Prints the sections of an overview or a digest."""

from collections.abc import Mapping, Sequence
from typing import Any

from teamlore_client.commands.output import say, show_memory
from teamlore_client.zones import local_day


def show_section(heading: str, entries: Sequence[Mapping[str, Any]], total: int) -> None:
    say()
    say(
        f"## {heading}" + (f" ({len(entries)} of {total:,})" if total > len(entries) else ""),
        "cyan",
    )
    for entry in entries:
        notes = [f"It replaced: {entry['replaced']}"] if entry["replaced"] else []
        notes += [f"Due {local_day(entry['due_at'])}."] if entry["due_at"] else []
        show_memory({**entry, "scope": None})
        if notes or entry["warnings"]:
            say(f"  {' '.join([*notes, *entry['warnings']])}", "yellow")

"""One module for each coding tool, which translates its hooks' input and output."""

from importlib import import_module
from typing import Protocol, cast

from teamlore_client.hooks.events import Answer, Event, Kind

TOOLS = ("claude-code", "codex", "copilot", "cursor", "gemini", "opencode")


class Adapter(Protocol):
    # The tool's names for its events.
    EVENTS: dict[str, Kind]

    def parse(self, payload: dict) -> Event | None:
        """None for an event that needs no answer."""

    def render(self, name: str, answer: Answer) -> str:
        """What to print in answer to the event of that name."""


def adapter_for(tool: str) -> Adapter:
    return cast(Adapter, import_module(f"{__name__}.{tool.replace('-', '_')}"))

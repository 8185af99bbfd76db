"""One module for each coding tool, which translates its hooks' input and output.

- `EVENTS` maps the tool's names for its events to their `Kind`.
- `parse(payload)` returns an `Event`, or None if it needs no answer.
- `render(name, answer)` returns what to print in answer to the event of that name.
"""

from importlib import import_module
from types import ModuleType

TOOLS = ("claude-code", "codex", "copilot", "cursor", "gemini", "opencode")


def adapter_for(tool: str) -> ModuleType:
    return import_module(f"{__name__}.{tool.replace('-', '_')}")

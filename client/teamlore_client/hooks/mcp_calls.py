"""Lets `lore mcp` learn which session a call comes from, since no tool tells an MCP server that.

The hook that runs before the call leaves the session's name under the call's hash. An agent's hooks
and tools are then one session, which is told nothing twice and nothing of its own changes.
"""

from contextlib import suppress
from pathlib import Path

from teamlore_client.errors import NotConfigured
from teamlore_client.hooks.state import folder_for, prune
from teamlore_client.private_files import read_json, write_json
from teamlore_client.transcripts import digest


def announce(tool: str, arguments: object, session: str) -> None:
    file = _file(tool, arguments)
    write_json(file, {"session": session})
    # A call that was refused leaves its file behind.
    prune(file.parents[1])


def session_of(tool: str, arguments: object) -> str | None:
    file = _file(tool, arguments)
    with suppress(OSError, NotConfigured):
        session = read_json(file).get("session")
        file.unlink()
        return session
    return None


def _file(tool: str, arguments: object) -> Path:
    name = digest(tool, arguments or {})
    return folder_for("mcp") / "calls" / name

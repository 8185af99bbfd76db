import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from teamlore_client import NotConfigured, credentials
from teamlore_client.connect.tools import Tool
from teamlore_client.mcp_bridge import Bridge
from teamlore_client.repository import Repository


def command(
    tool: Annotated[
        Tool | None, typer.Argument(help="Use this tool's connection. Default: your own token.")
    ] = None,
    folder: Annotated[
        Path | None, typer.Option("--dir", help="The repository. Default: the current one.")
    ] = None,
) -> None:
    """Serve Teamlore's MCP tools on standard input and output. `lore connect` sets this up."""
    if tool is None:
        bridge = Bridge(*credentials.resolve())
    else:
        project = os.environ.get("CLAUDE_PROJECT_DIR") if tool is Tool.CLAUDE_CODE else None
        repository = Repository(folder or Path(project or "."))
        if tool is Tool.CLAUDE_CODE and _is_copilot_connected_and_calling(repository):
            tool = Tool.COPILOT
        connection = credentials.connection(tool, repository.settings())
        if not connection:
            raise NotConfigured(f"Run `lore connect {tool}` in {repository.root} first.")
        url, token = connection["url"], connection["token"]
        bridge = Bridge(url, token, tool, connection.get("repository", ""))
    bridge.serve(sys.stdin.buffer, sys.stdout.buffer)


def _is_copilot_connected_and_calling(repository: Repository) -> bool:
    """Copilot starts the servers in Claude Code's .mcp.json."""
    is_calling = "COPILOT_AGENT_SESSION_ID" in os.environ and "CLAUDE_PROJECT_DIR" not in os.environ
    return is_calling and bool(credentials.connection(Tool.COPILOT, repository.settings()))

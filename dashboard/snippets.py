"""Setup snippets that connect each tool with a token."""

import json
import shlex
from typing import NamedTuple

from agents.oauth import discovery
from lorecore.public_url import absolute_url

FIRST_MEMORY = "We keep our decisions in Teamlore."


class Snippet(NamedTuple):
    tool: str
    where: str
    text: str
    # The same setup by `lore connect`, if that supports the tool.
    with_lore: str = ""


def for_oauth() -> list[Snippet]:
    """These need no token: the tool signs in, and becomes an agent on the consent page."""
    if not discovery.is_available():
        return []
    mcp = discovery.resource()
    hosted = Snippet(
        "ChatGPT and Claude.ai",
        "Add a custom connector with this address, and choose OAuth. "
        "They call from their makers’ clouds, so the address must be public.",
        mcp,
    )
    local = Snippet(
        "Claude Code",
        "Run this, then type /mcp in Claude Code to sign in.",
        f"claude mcp add --transport http teamlore {shlex.quote(mcp)}",
    )
    other = Snippet("Another MCP client", "Give it this address, with no token or header.", mcp)
    return [hosted, local, other] if mcp.startswith("https://") else [local, other]


def for_token(secret: str, scope: str) -> list[Snippet]:
    server, mcp, bearer = absolute_url(""), absolute_url("/mcp"), f"Bearer {secret}"
    header = shlex.quote(f"Authorization: {bearer}")
    remote = {"url": mcp, "headers": {"Authorization": bearer}}
    body = json.dumps({"scope": scope, "kind": "decision", "text": FIRST_MEMORY})

    def with_lore(tool: str) -> str:
        return f"lore login {shlex.quote(server)}\nlore connect {tool} --scope {scope}"

    return [
        Snippet(
            "Claude Code",
            "Run this in your repository.",
            f"claude mcp add --transport http teamlore {shlex.quote(mcp)} --header {header}",
            with_lore("claude-code"),
        ),
        Snippet(
            "Cursor",
            "Add this to ~/.cursor/mcp.json.",
            json.dumps({"mcpServers": {"teamlore": remote}}, indent=2),
            with_lore("cursor"),
        ),
        Snippet(
            "Codex",
            "Add this to ~/.codex/config.toml.",
            f'[mcp_servers.teamlore]\nurl = "{mcp}"\n'
            f'http_headers = {{ Authorization = "{bearer}" }}',
            with_lore("codex"),
        ),
        Snippet(
            "Gemini CLI",
            "Add this to ~/.gemini/settings.json.",
            json.dumps({"mcpServers": {"teamlore": remote | {"type": "http"}}}, indent=2),
            with_lore("gemini"),
        ),
        Snippet(
            "OpenCode",
            "Add this to ~/.config/opencode/opencode.json.",
            json.dumps({"mcp": {"teamlore": remote | {"type": "remote"}}}, indent=2),
            with_lore("opencode"),
        ),
        Snippet(
            "Copilot CLI",
            "Run this in a terminal.",
            f"copilot mcp add --transport http teamlore {shlex.quote(mcp)} --header {header}",
            with_lore("copilot"),
        ),
        Snippet(
            "Python",
            "Install the client from a checkout of Teamlore, with pip install ./client.",
            "from teamlore_client import Teamlore\n\n"
            f'lore = Teamlore("{server}", "{secret}")\n'
            f'lore.remember("{FIRST_MEMORY}", scope="{scope}", kind="decision")',
        ),
        Snippet(
            "curl",
            "The quickest way to see it work.",
            f"curl {shlex.quote(absolute_url('/api/v1/memories'))} \\\n  -H {header} \\\n"
            f"  -H 'Content-Type: application/json' \\\n  -d {shlex.quote(body)}",
        ),
    ]

"""What each tool needs in a repository's settings files. None of it is a secret."""

import json
from functools import partial
from pathlib import Path

from teamlore_client.connect.edits import Edit, block_edit, json_edit
from teamlore_client.connect.hook_settings import add_hooks, remove_hooks
from teamlore_client.connect.tools import Tool, mcp_command, portable_command
from teamlore_client.hooks.runner import HOOK_FILES

SERVER = "teamlore"
PERSONAL_SETTINGS = ".claude/settings.local.json"
_RULES = """\
## Shared memory (Teamlore)

The team's decisions, rejections and constraints are behind the `teamlore` MCP tools.

- At the start of a task, call `context` with the task, unless you were given the team's context.
- Before answering a question about earlier work, call `recall`.
- Before adding a dependency, changing a design or running a risky command, call `check`. On
  `blocked`, stop and ask the person. On `caution`, read the rules that it returns.
- When the person decides something or turns it down, call `remember`, with the kind and the reason.
"""
_CURSOR_HEADER = "---\ndescription: The team's shared memory\nalwaysApply: true\n---\n"
# Codex gives a server only a few variables, and those that it names.
_BRIDGE_VARIABLES = (
    "XDG_CONFIG_HOME SSL_CERT_FILE SSL_CERT_DIR HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY "
    "https_proxy http_proxy all_proxy no_proxy"
)


def edits_for(tool: Tool, root: Path) -> list[Edit]:
    hooks = (partial(add_hooks, tool), partial(remove_hooks, tool))
    server = (partial(_add_server, tool), partial(_remove_server, tool))
    match tool:
        case Tool.CLAUDE_CODE:
            approval = (_approve_server, _withdraw_approval)
            personal = json_edit(root / PERSONAL_SETTINGS, hooks, approval)
            return [personal, json_edit(root / ".mcp.json", server)]
        case Tool.CODEX:
            return [
                json_edit(root / ".codex/hooks.json", hooks),
                block_edit(root / ".codex/config.toml", _codex_server(), comment="# {}"),
                block_edit(root / "AGENTS.md", _RULES),
            ]
        case Tool.COPILOT:
            edits = [
                json_edit(root / HOOK_FILES[tool], hooks),
                json_edit(root / ".github/mcp.json", server),
            ]
            # If this file exists, Copilot reads no other. Creating it would hide the one above.
            if (root / ".mcp.json").exists():
                edits.append(json_edit(root / ".mcp.json", (_share_server, server[1])))
            return edits
        case Tool.CURSOR:
            return [
                json_edit(root / HOOK_FILES[tool], hooks),
                json_edit(root / ".cursor/mcp.json", server),
                _cursor_rules(root / ".cursor/rules/teamlore.mdc"),
            ]
        case Tool.GEMINI:
            return [json_edit(root / ".gemini/settings.json", hooks, server)]
        case Tool.OPENCODE:
            return [_opencode_plugin(root / ".opencode/plugins/teamlore.js")]


def _codex_server() -> str:
    program, *arguments = mcp_command(Tool.CODEX)
    fields = {"command": program, "args": arguments, "env_vars": _BRIDGE_VARIABLES.split()}
    # A JSON string or list of strings is valid TOML too.
    lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in fields.items()]
    return "\n".join([f"[mcp_servers.{SERVER}]", *lines])


def _cursor_rules(path: Path) -> Edit:
    rules = block_edit(path, _RULES)

    def remove(text: str) -> str:
        left = rules.remove(text)
        return "" if left == _CURSOR_HEADER else left

    return Edit(path, lambda text: rules.add(text or _CURSOR_HEADER), remove)


def _opencode_plugin(path: Path) -> Edit:
    source = Path(__file__).with_name("opencode_plugin.js").read_text("utf-8")
    plugin = source.replace('["lore"]', json.dumps(portable_command()), 1)

    def is_ours(text: str) -> bool:
        return text.startswith("// Written by `lore connect opencode`")

    def add(text: str) -> str:
        if text and not is_ours(text):
            raise ValueError("it was written by hand; remove it first")
        return plugin

    return Edit(path, add, lambda text: "" if is_ours(text) else text)


def _add_server(tool: Tool, settings: dict) -> None:
    program, *arguments = mcp_command(tool)
    server = {"type": "stdio", "command": program, "args": arguments}
    entry = settings.setdefault("mcpServers", {}).setdefault(SERVER, server)
    if not _is_our_server(entry):
        raise ValueError(f'it has a server "{SERVER}" that was set up by hand; remove that first')
    entry.update(server)


def _share_server(settings: dict) -> None:
    """Claude Code's entry serves Copilot too, since `lore mcp` can tell which started it."""
    if Tool.CLAUDE_CODE not in settings.get("mcpServers", {}).get(SERVER, {}).get("args", []):
        _add_server(Tool.COPILOT, settings)


def _remove_server(tool: Tool, settings: dict) -> None:
    entry = settings.get("mcpServers", {}).get(SERVER, {})
    if _is_our_server(entry) and tool in entry["args"]:
        del settings["mcpServers"][SERVER]
        _drop_if_empty(settings, "mcpServers")


def _is_our_server(entry: dict) -> bool:
    return "mcp" in entry.get("args", [])


def _approve_server(settings: dict) -> None:
    approved = settings.setdefault("enabledMcpjsonServers", [])
    if SERVER not in approved:
        approved.append(SERVER)


def _withdraw_approval(settings: dict) -> None:
    if SERVER in settings.get("enabledMcpjsonServers", []):
        settings["enabledMcpjsonServers"].remove(SERVER)
        _drop_if_empty(settings, "enabledMcpjsonServers")


def _drop_if_empty(settings: dict, name: str) -> None:
    if not settings[name]:
        del settings[name]

"""What each tool needs in its settings. None of it is a secret."""

import json
import re
import shlex
import shutil
import sys
import sysconfig
from enum import StrEnum
from pathlib import Path

from teamlore_client.connect.edits import Edit, block_edit, json_edit
from teamlore_client.hooks.guard import CHECKED_TOOLS
from teamlore_client.hooks.runner import TASKS

SERVER = "teamlore"
PERSONAL_SETTINGS = ".claude/settings.local.json"
_OUR_HOOK = re.compile(r"(\blore(\.exe)?['\"]?|-m teamlore_client) hook claude-code$")
_HOOK_TIMEOUT = 10
_RULES = """\
## Shared memory (Teamlore)

The team's decisions, rejections and constraints are behind the `teamlore` MCP tools.

- At the start of a task, call `context` with the task.
- Before answering a question about earlier work, call `recall`.
- Before adding a dependency, changing a design or running a risky command, call `check`. On
  `blocked`, stop and ask the person. On `caution`, read the rules that it returns.
- When the person decides something or turns it down, call `remember`, with the kind and the reason.
"""
_CURSOR_HEADER = "---\ndescription: The team's shared memory\nalwaysApply: true\n---\n"


class Tool(StrEnum):
    CLAUDE_CODE = "claude-code"
    CURSOR = "cursor"
    CODEX = "codex"


def lore_command() -> list[str]:
    """Return the command for this installation of `lore`, independent of PATH."""
    script = shutil.which("lore", path=sysconfig.get_path("scripts"))
    # -P stops the repository's own files from shadowing modules.
    return [Path(script).as_posix()] if script else [sys.executable, "-P", "-m", "teamlore_client"]


def mcp_command(tool: Tool) -> list[str]:
    """MCP settings are often committed, so use plain `lore` if PATH finds this installation."""
    command = lore_command()
    on_path = shutil.which("lore")
    in_active_environment = on_path and Path(on_path).is_relative_to(sys.prefix)
    if on_path and Path(on_path).samefile(command[0]) and not in_active_environment:
        command = ["lore"]
    # Cursor does not start a server in the project's folder.
    place = ["--dir", "${workspaceFolder}"] if tool is Tool.CURSOR else []
    return [*command, "mcp", tool.value, *place]


def edits_for(tool: Tool, root: Path) -> list[Edit]:
    program, *arguments = mcp_command(tool)
    server = {"type": "stdio", "command": program, "args": arguments}
    if tool is Tool.CLAUDE_CODE:
        hooks = json_edit(root / PERSONAL_SETTINGS, _add_hooks, _remove_hooks)
        return [hooks, _server_edit(root / ".mcp.json", server)]
    if tool is Tool.CURSOR:
        rules = _cursor_rules(root / ".cursor/rules/teamlore.mdc")
        return [_server_edit(root / ".cursor/mcp.json", server), rules]
    # A JSON string or list of strings is valid TOML too.
    values = [json.dumps(value, ensure_ascii=False) for value in (program, arguments)]
    table = f"[mcp_servers.{SERVER}]\ncommand = {values[0]}\nargs = {values[1]}"
    config = block_edit(root / ".codex/config.toml", table, comment="# {}")
    return [config, block_edit(root / "AGENTS.md", _RULES)]


def _cursor_rules(path: Path) -> Edit:
    rules = block_edit(path, _RULES)

    def remove(text: str) -> str:
        left = rules.remove(text)
        return "" if left == _CURSOR_HEADER else left

    return Edit(path, lambda text: rules.add(text or _CURSOR_HEADER), remove)


def _server_edit(path: Path, server: dict) -> Edit:
    def is_ours(entry: dict) -> bool:
        return "mcp" in entry.get("args", [])

    def add(settings: dict) -> None:
        entry = settings.setdefault("mcpServers", {}).setdefault(SERVER, server)
        if not is_ours(entry):
            raise ValueError(
                f'it has a server "{SERVER}" that was set up by hand; remove that first'
            )
        entry.update(server)

    def remove(settings: dict) -> None:
        if is_ours(settings.get("mcpServers", {}).get(SERVER, {})):
            del settings["mcpServers"][SERVER]
            _drop_if_empty(settings, "mcpServers")

    return json_edit(path, add, remove)


def _add_hooks(settings: dict) -> None:
    command = shlex.join([*lore_command(), "hook", "claude-code"])
    for event in TASKS:
        groups = settings.setdefault("hooks", {}).setdefault(event, [])
        ours = [hook for group in groups for hook in group.get("hooks", []) if _is_our_hook(hook)]
        for hook in ours:
            hook["command"] = command
        if not ours:
            matcher = {"matcher": CHECKED_TOOLS} if event == "PreToolUse" else {}
            hook = {"type": "command", "command": command, "timeout": _HOOK_TIMEOUT}
            groups.append({**matcher, "hooks": [hook]})
    approved = settings.setdefault("enabledMcpjsonServers", [])
    if SERVER not in approved:
        approved.append(SERVER)


def _remove_hooks(settings: dict) -> None:
    events = settings.get("hooks", {})
    for event, groups in list(events.items()):
        for group in [group for group in groups if any(map(_is_our_hook, group.get("hooks", [])))]:
            group["hooks"] = [hook for hook in group["hooks"] if not _is_our_hook(hook)]
            if not group["hooks"]:
                groups.remove(group)
                _drop_if_empty(events, event)
                _drop_if_empty(settings, "hooks")
    if SERVER in settings.get("enabledMcpjsonServers", []):
        settings["enabledMcpjsonServers"].remove(SERVER)
        _drop_if_empty(settings, "enabledMcpjsonServers")


def _is_our_hook(hook: dict) -> bool:
    return bool(_OUR_HOOK.search(hook.get("command", "")))


def _drop_if_empty(settings: dict, name: str) -> None:
    if not settings[name]:
        del settings[name]

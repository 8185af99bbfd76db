"""The coding tools that can be connected, and the commands that they run."""

import shutil
import sys
import sysconfig
from enum import StrEnum
from pathlib import Path


class Tool(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    COPILOT = "copilot"
    CURSOR = "cursor"
    GEMINI = "gemini"
    OPENCODE = "opencode"


TITLES = {
    Tool.CLAUDE_CODE: "Claude Code",
    Tool.CODEX: "Codex",
    Tool.COPILOT: "Copilot CLI",
    Tool.CURSOR: "Cursor",
    Tool.GEMINI: "Gemini CLI",
    Tool.OPENCODE: "OpenCode",
}
_PROGRAMS = {Tool.CLAUDE_CODE: ("claude",), Tool.CURSOR: ("cursor", "cursor-agent")}
# An editor or a desktop app may put no program on PATH, but keeps its sessions here.
_SESSION_FOLDERS = {
    Tool.CLAUDE_CODE: ".claude/projects",
    Tool.CODEX: ".codex/sessions",
    Tool.CURSOR: ".cursor",
}


def installed_tools() -> list[Tool]:
    return [
        tool
        for tool in Tool
        if any(map(shutil.which, _PROGRAMS.get(tool, (tool.value,))))
        or (tool in _SESSION_FOLDERS and (Path.home() / _SESSION_FOLDERS[tool]).is_dir())
    ]


def lore_command() -> list[str]:
    """Return the command for this installation of `lore`, independent of PATH."""
    script = shutil.which("lore", path=sysconfig.get_path("scripts"))
    # -P stops the repository's own files from shadowing modules.
    return [Path(script).as_posix()] if script else [sys.executable, "-P", "-m", "teamlore_client"]


def portable_command() -> list[str]:
    """For settings that are often committed: plain `lore`, if PATH finds this installation."""
    command = lore_command()
    on_path = shutil.which("lore")
    in_active_environment = on_path and Path(on_path).is_relative_to(sys.prefix)
    if on_path and Path(on_path).samefile(command[0]) and not in_active_environment:
        return ["lore"]
    return command


def mcp_command(tool: Tool) -> list[str]:
    # Cursor does not start a server in the project's folder.
    place = ["--dir", "${workspaceFolder}"] if tool is Tool.CURSOR else []
    return [*portable_command(), "mcp", tool.value, *place]


def hook_command(tool: Tool) -> list[str]:
    command = lore_command() if tool is Tool.CLAUDE_CODE else portable_command()
    return [*command, "hook", tool.value]

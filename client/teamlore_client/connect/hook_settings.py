"""Adds Teamlore's entries to the `hooks` object of a tool's settings, and removes them."""

import re
import shlex
import sys

from teamlore_client.connect.tools import Tool, hook_command
from teamlore_client.hooks.adapters import adapter_for
from teamlore_client.hooks.events import Kind
from teamlore_client.hooks.guard import CHECKED_TOOLS
from teamlore_client.hooks.hook import MAX_OUTPUT_LENGTH

_SECONDS = 10
_CODEX_MAX_SECONDS_AT_END = 3
_FILE_AND_SHELL_TOOLS = "|".join([*CHECKED_TOOLS, "Read", "mcp__.*"])
_MATCHERS = {
    (Tool.CLAUDE_CODE, "PreToolUse"): _FILE_AND_SHELL_TOOLS,
    # Commands and MCP tools have events of their own.
    (Tool.CURSOR, "preToolUse"): "^(Read|Write|Edit|StrReplace|ApplyPatch|Delete)$",
    (Tool.GEMINI, "PreCompress"): "manual",
}
# What earlier versions wrote. Any other matcher is the person's own, and is kept.
_EARLIER_MATCHER = "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit|ExitPlanMode|mcp__.*"
# If `lore` is missing or cannot start, the action must go ahead. Exit code 1 is a warning to every
# tool but Copilot, which denies the action, and which also runs Claude Code's hooks.
_ON_FAILURE = {Tool.CLAUDE_CODE: 'test -n "$COPILOT_CLI"', Tool.COPILOT: "true"}
# These list an event's hooks directly. The others put them in groups.
_FLAT = (Tool.CURSOR, Tool.COPILOT)


def add_hooks(tool: Tool, settings: dict) -> None:
    if tool in _FLAT:
        settings.setdefault("version", 1)
    for event, kind in adapter_for(tool).EVENTS.items():
        entries = settings.setdefault("hooks", {}).setdefault(event, [])
        hook = _hook(tool, kind)
        matcher = {"matcher": _MATCHERS[tool, event]} if (tool, event) in _MATCHERS else {}
        if matcher:
            _remove_from(tool, entries, only_matcher=_EARLIER_MATCHER)
        hooks = (each for entry in entries for each in entry.get("hooks", [entry]))
        ours = [each for each in hooks if _is_ours(tool, each)]
        for each in ours:
            each["command"] = hook["command"]
        if not ours:
            entries.append(matcher | (hook if tool in _FLAT else {"hooks": [hook]}))


def remove_hooks(tool: Tool, settings: dict) -> None:
    events = settings.get("hooks", {})
    for event, entries in list(events.items()):
        if isinstance(entries, list) and _remove_from(tool, entries) and not entries:
            del events[event]
            if not events:
                del settings["hooks"]
    if tool in _FLAT and settings == {"version": 1}:
        settings.clear()


def _hook(tool: Tool, kind: Kind) -> dict:
    command = shlex.join(hook_command(tool))
    # Windows PowerShell has no `||`.
    if sys.platform != "win32":
        command += f" || {_ON_FAILURE.get(tool, 'exit 1')}"
    hook: dict = {"type": "command", "command": command, "timeout": _SECONDS}
    if tool is Tool.GEMINI:
        hook |= {"name": "teamlore", "timeout": _SECONDS * 1000}
    elif tool is Tool.CODEX and kind is Kind.END:
        hook["timeout"] = _CODEX_MAX_SECONDS_AT_END
    elif tool is Tool.CODEX and kind not in (Kind.STOP, Kind.COMPACTION):
        # In tokens. Past its default, Codex moves the text to a file.
        hook["additionalContextLimit"] = MAX_OUTPUT_LENGTH
    return hook


def _remove_from(tool: Tool, entries: list[dict], only_matcher: str | None = None) -> bool:
    """Whether any hook was removed. A group goes too, if nothing is left in it."""
    removed = False
    for entry in list(entries):
        hooks = entry.get("hooks", [entry])
        others = [hook for hook in hooks if not _is_ours(tool, hook)]
        if len(others) < len(hooks) and only_matcher in (None, entry.get("matcher")):
            removed = True
            if others:
                entry["hooks"] = others
            else:
                entries.remove(entry)
    return removed


def _is_ours(tool: Tool, hook: dict) -> bool:
    pattern = rf"(\blore(\.exe)?['\"]?|-m teamlore_client) hook {tool}( \|\| .*)?$"
    return bool(re.search(pattern, hook.get("command", "")))

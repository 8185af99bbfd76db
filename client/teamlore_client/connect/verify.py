"""Tests a connection by running what its tool will run."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from teamlore_client import Teamlore, TeamloreError
from teamlore_client.connect.access import role_in
from teamlore_client.connect.tool_settings import edits_for
from teamlore_client.connect.tools import Tool, hook_command, mcp_command
from teamlore_client.hooks.hook import has_hooks
from teamlore_client.scribe.readers import Agent, agent_reader
from teamlore_client.types import NewReading

Finding = tuple[bool, str]
# The event and the tool's name for a shell command, where they are not Claude Code's.
_SHELL_CALLS = {
    Tool.CURSOR: ("preToolUse", "Shell"),
    Tool.GEMINI: ("BeforeTool", "run_shell_command"),
    Tool.OPENCODE: ("PreToolUse", "bash"),
}


def verify(tool: Tool, root: Path, connection: dict) -> Iterator[Finding]:
    """Yield whether each part works, with a message."""
    for edit in edits_for(tool, root):
        is_current = edit.path.exists() and edit.preview() == edit.path.read_bytes()
        state = "is set up" if is_current else "lacks its Teamlore entries, or they are out of date"
        yield is_current, f"{edit.path.relative_to(root)} {state}"
    yield _token(connection)
    yield _mcp(tool, root)
    yield _hook(tool, root) if has_hooks(tool, connection) else (False, "the hooks are off")


def careful_reader(agent: Agent) -> Finding:
    """Make one small call, which contains no conversation text."""
    reading: NewReading = {
        "id": "check",
        "instructions": "This tests a connection. Answer with an empty list of notes.",
        "input": {"messages": []},
        "schema": {
            "type": "object",
            "properties": {"notes": {"type": "array", "items": {"type": "string"}}},
            "required": ["notes"],
            "additionalProperties": False,
        },
        "next": 0,
        "expires_at": "",
    }
    try:
        agent_reader(agent, 120).answer(reading)
    except TeamloreError as error:
        return False, f"the careful reader does not work: {error.detail}"
    return True, f"the careful reader answers, through your `{agent}`"


def _token(connection: dict) -> Finding:
    scope = connection["scope"]
    try:
        with Teamlore(connection["url"], connection["token"], retries=1) as agent:
            identity = agent.me()
    except TeamloreError as error:
        return False, f"the token does not work: {error.detail}"
    role = role_in(identity, scope)
    who = f"{identity['principal']} acts for {identity['acting_for']}"
    return bool(role), f"{who}, as {role or 'nobody'} in {scope}"


def _mcp(tool: Tool, root: Path) -> Finding:
    command = [part.replace("${workspaceFolder}", str(root)) for part in mcp_command(tool)]
    result = _run(command, root, {"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    reply = json.loads(result.stdout or "{}")
    if "result" not in reply:
        return False, f"MCP does not answer: {reply.get('error', {}).get('message', result.stderr)}"
    return True, "MCP offers " + ", ".join(tool["name"] for tool in reply["result"]["tools"])


def _hook(tool: Tool, root: Path) -> Finding:
    name, shell = _SHELL_CALLS.get(tool, ("PreToolUse", "Bash"))
    event = {
        "hook_event_name": name,
        "session_id": "lore connect",
        "cwd": str(root),
        "tool_name": shell,
        "tool_input": {"command": "true"},
    }
    result = _run(hook_command(tool), root, event)
    if result.returncode or result.stderr:
        return False, f"the hook fails: {result.stderr.strip()}"
    if complaint := re.search(r'Teamlore: this action was not checked[^"]*', result.stdout):
        return False, f"the hook fails: {complaint[0]}"
    return True, "the hook runs and reaches the server"


def _run(command: list[str], root: Path, message: dict) -> subprocess.CompletedProcess[str]:
    environment = {
        name: value
        for name, value in os.environ.items()
        if name != "TEAMLORE_SCOPE" and not name.endswith("_PROJECT_DIR")
    }
    # A long timeout, so that a slow server is not mistaken for a hook with no output.
    return subprocess.run(
        command,
        input=json.dumps(message) + "\n",
        capture_output=True,
        text=True,
        cwd=root,
        env=environment | {"TEAMLORE_HOOK_TIMEOUT": "60"},
        check=False,
    )

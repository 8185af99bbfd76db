"""Tests a connection by running what its tool will run."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from teamlore_client import Teamlore, TeamloreError
from teamlore_client.connect.access import role_in
from teamlore_client.connect.tools import Tool, edits_for, lore_command, mcp_command
from teamlore_client.scribe.readers import Agent, agent_reader
from teamlore_client.types import NewReading

Finding = tuple[bool, str]


def verify(tool: Tool, root: Path, connection: dict) -> Iterator[Finding]:
    """Yield whether each part works, with a message."""
    for edit in edits_for(tool, root):
        is_current = edit.path.exists() and edit.preview() == edit.path.read_bytes()
        state = "is set up" if is_current else "lacks its Teamlore entries, or they are out of date"
        yield is_current, f"{edit.path.relative_to(root)} {state}"
    yield _token(connection)
    yield _mcp(tool, root)
    if tool is Tool.CLAUDE_CODE:
        yield _hook(root)


def careful_reader() -> Finding:
    """Make one small `claude` call, which contains no conversation text."""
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
        agent_reader(Agent.CLAUDE, 120).answer(reading)
    except TeamloreError as error:
        return False, f"the careful reader does not work: {error.detail}"
    return True, "the careful reader answers, through your `claude`"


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


def _hook(root: Path) -> Finding:
    event = {
        "hook_event_name": "PreToolUse",
        "session_id": "lore connect",
        "cwd": str(root),
        "tool_name": "Bash",
        "tool_input": {"command": "true"},
    }
    result = _run([*lore_command(), "hook", "claude-code"], root, event)
    if result.returncode or result.stderr:
        return False, f"the hook fails: {result.stderr.strip()}"
    if complaint := json.loads(result.stdout or "{}").get("systemMessage"):
        return False, f"the hook fails: {complaint}"
    return True, "the hook runs and reaches the server"


def _run(command: list[str], root: Path, message: dict) -> subprocess.CompletedProcess[str]:
    # A long timeout, so that a slow server is not mistaken for a hook with no output.
    environment = os.environ | {"CLAUDE_PROJECT_DIR": str(root), "TEAMLORE_HOOK_TIMEOUT": "60"}
    environment.pop("TEAMLORE_SCOPE", None)
    return subprocess.run(
        command,
        input=json.dumps(message) + "\n",
        capture_output=True,
        text=True,
        cwd=root,
        env=environment,
        check=False,
    )

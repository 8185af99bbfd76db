"""The parts of Claude Code's hook format that other tools have adopted."""

import json
from contextlib import suppress
from pathlib import Path

from teamlore_client.hooks.events import Answer, Event, Kind
from teamlore_client.hooks.tool_calls import ToolCall

EVENTS = {
    "SessionStart": Kind.SESSION_START,
    "SubagentStart": Kind.SUBAGENT_START,
    "UserPromptSubmit": Kind.PROMPT,
    "PreToolUse": Kind.BEFORE_TOOL,
    "PostToolUse": Kind.AFTER_TOOL,
    "PostToolUseFailure": Kind.TOOL_FAILED,
    "Stop": Kind.STOP,
    "PreCompact": Kind.COMPACTION,
    "SessionEnd": Kind.END,
}


def event_of(kind: Kind, payload: dict) -> Event:
    folder = Path(payload.get("cwd") or ".")
    transcript = payload.get("transcript_path")
    tool = text(payload, "tool_name")
    event = Event(kind, str(payload.get("session_id") or transcript), project=folder)
    event.subagent = text(payload, "agent_id")
    event.source = text(payload, "source")
    if tool:
        event.call = ToolCall(tool, _decoded(payload.get("tool_input") or {}), folder)
    if transcript:
        event.transcript = Path(transcript).expanduser().absolute()
    event.reaches_model = kind not in (Kind.STOP, Kind.COMPACTION, Kind.END)
    event.reaches_person = kind not in (Kind.SUBAGENT_START, Kind.COMPACTION, Kind.END)
    return event


def with_result(
    event: Event, output: str, exit_status: int | None, *, failed: bool = False
) -> Event:
    """Add a call's result. Most tools report a command that exits with an error as a success."""
    if event.call:
        event.call.output, event.call.exit_status = output, exit_status
        event.kind = Kind.TOOL_FAILED if failed or exit_status else event.kind
    return event


def render(name: str, answer: Answer) -> str:
    specific = without_empty(
        additionalContext=answer.context,
        permissionDecision=answer.decision,
        permissionDecisionReason=answer.reason,
    )
    output = without_empty(
        hookSpecificOutput=specific and {"hookEventName": name, **specific},
        systemMessage=answer.message,
    )
    return json.dumps(output) if output else ""


def text(fields: dict, name: str) -> str:
    return str(fields.get(name) or "")


def without_empty(**fields: object) -> dict:
    return {name: value for name, value in fields.items() if value}


def _decoded(arguments: object) -> object:
    """Some tools pass a call's arguments as a string of JSON."""
    if isinstance(arguments, str) and arguments.startswith("{"):
        with suppress(ValueError):
            return json.loads(arguments)
    return arguments

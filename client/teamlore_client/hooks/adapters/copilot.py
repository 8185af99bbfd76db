"""GitHub Copilot CLI. Given Claude Code's names for events, it uses its names for tools too."""

import json
import os
from pathlib import Path

from teamlore_client.hooks.adapters import common
from teamlore_client.hooks.adapters.common import text
from teamlore_client.hooks.events import Answer, Event, Kind
from teamlore_client.hooks.tool_calls import exit_status_in, mcp_name
from teamlore_client.transcripts import as_object, typed_in_claude_code

EVENTS = common.EVENTS
_EXIT_STATUS = r"<[^<>]{0,80} exit code (\d{1,9})>"


def parse(payload: dict) -> Event | None:
    # Only a subagent's start comes without the event's name.
    is_start = "agentName" in payload and "hook_event_name" not in payload
    kind = Kind.SUBAGENT_START if is_start else EVENTS.get(text(payload, "hook_event_name"))
    if not kind:
        return None
    event = common.event_of(kind, payload)
    session = text(payload, "parent_agent_id") or text(payload, "sessionId") or event.session
    home = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
    event.session = session
    event.project = Path(os.environ.get("COPILOT_PROJECT_DIR") or event.project)
    event.prompt = typed_in_claude_code(text(payload, "prompt").strip())
    event.transcript = event.transcript or home / "session-state" / session / "events.jsonl"
    # Where nobody can answer, Copilot refuses the call.
    event.can_ask = True
    if not (call := event.call):
        return event
    if "-" in call.name:
        call.name = mcp_name(*call.name.split("-", 1))
    if kind is Kind.TOOL_FAILED:
        return common.with_result(event, text(payload, "error"), None)
    if kind is Kind.AFTER_TOOL and call.command:
        output = text(as_object(payload.get("tool_result")), "text_result_for_llm")
        printed, _, last_line = output.rpartition("\n")
        status = exit_status_in(last_line, _EXIT_STATUS)
        return common.with_result(event, output if status is None else printed, status)
    return event


def render(name: str, answer: Answer) -> str:
    progress = answer.message and {"type": "progress", "message": answer.message}
    output = common.without_empty(
        additionalContext=answer.context,
        permissionDecision=answer.decision,
        permissionDecisionReason=answer.reason,
    )
    return "\n".join(json.dumps(line) for line in (progress, output) if line)

"""Cursor. Only "deny" works in all its surfaces, and it shows no other message to the person."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from teamlore_client.hooks.adapters import common
from teamlore_client.hooks.adapters.common import text
from teamlore_client.hooks.events import Answer, Event, Kind
from teamlore_client.hooks.tool_calls import ToolCall, mcp_name
from teamlore_client.transcripts import as_object, digest, text_of, typed_in_claude_code

EVENTS = {
    "sessionStart": Kind.SESSION_START,
    "beforeSubmitPrompt": Kind.PROMPT,
    "beforeShellExecution": Kind.BEFORE_TOOL,
    "beforeMCPExecution": Kind.BEFORE_TOOL,
    "preToolUse": Kind.BEFORE_TOOL,
    "postToolUse": Kind.AFTER_TOOL,
    "postToolUseFailure": Kind.TOOL_FAILED,
    "afterAgentResponse": Kind.STOP,
    "stop": Kind.STOP,
    "preCompact": Kind.COMPACTION,
    "sessionEnd": Kind.END,
}
_TOOLS = {"Shell": "Bash", "StrReplace": "Edit", "ApplyPatch": "apply_patch"}


def parse(payload: dict) -> Event | None:
    name = text(payload, "hook_event_name")
    was_stopped = payload.get("is_interrupt") or payload.get("failure_type") == "permission_denied"
    if not (kind := EVENTS.get(name)) or was_stopped:
        return None
    roots = payload.get("workspace_roots") or [payload.get("cwd") or "."]
    project = os.environ.get("CURSOR_PROJECT_DIR") or roots[0]
    event = common.event_of(kind, payload | {"cwd": payload.get("cwd") or project})
    event.session = text(payload, "conversation_id") or event.session
    event.project = Path(project)
    event.prompt = typed_in_claude_code(text(payload, "prompt").strip())
    event.call = _call(name, event, payload)
    # The events' text is documented. The transcript is not, and may be switched off.
    event.transcript = None
    event.messages = _messages(name, payload)
    event.reaches_model = event.reaches_model and kind is not Kind.BEFORE_TOOL
    event.reaches_person = False
    if kind is Kind.TOOL_FAILED:
        return common.with_result(event, text(payload, "error_message"), None)
    if kind is Kind.AFTER_TOOL and event.call and event.call.command:
        return common.with_result(event, *_command_result(payload.get("tool_output")))
    return event


def render(name: str, answer: Answer) -> str:
    output = common.without_empty(additional_context=answer.context)
    if name == "beforeSubmitPrompt":
        output["continue"] = True
    # Never "allow", which could skip the person's own approval.
    if EVENTS.get(name) is Kind.BEFORE_TOOL:
        output = common.without_empty(
            permission=answer.decision, user_message=answer.message, agent_message=answer.reason
        )
    # Never empty, since Cursor blocks an action if its hook prints no valid JSON.
    return json.dumps(output)


def _call(name: str, event: Event, payload: dict) -> ToolCall | None:
    if name == "beforeShellExecution":
        return ToolCall("Bash", {"command": text(payload, "command")}, event.project)
    if not (call := event.call):
        return None
    if name == "beforeMCPExecution" or call.name.startswith("MCP:"):
        is_ours = " mcp cursor" in text(payload, "command")
        server = "teamlore" if is_ours else payload.get("mcp_server_name") or "server"
        call.name = mcp_name(server, call.name.removeprefix("MCP:"))
    call.name = _TOOLS.get(call.name, call.name)
    return call


def _command_result(output: object) -> tuple[str, int | None]:
    with suppress(ValueError):
        output = json.loads(output) if isinstance(output, str) else output
    if not (result := as_object(output)):
        return text_of(output), None
    status = result.get("exitCode")
    printed = text_of([result.get(name) for name in ("output", "stdout", "stderr")])
    return printed, status if isinstance(status, int) else None


def _messages(name: str, payload: dict) -> list[dict]:
    speakers = {
        "beforeSubmitPrompt": ("user", "prompt"),
        "afterAgentResponse": ("assistant", "text"),
    }
    if name not in speakers:
        return []
    role, field = speakers[name]
    words, at = text(payload, field), time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    id = digest(payload.get("generation_id") or at, role, words)
    return [{"id": id, "role": role, "content": words, "at": at}]

"""Gemini CLI. Its undocumented "ask" waits for an answer even where nobody can give one."""

import json
import os
import re
from pathlib import Path

from teamlore_client import gemini
from teamlore_client.hooks.adapters import common
from teamlore_client.hooks.adapters.common import text
from teamlore_client.hooks.events import Answer, Event, Kind
from teamlore_client.hooks.tool_calls import exit_status_in, mcp_name
from teamlore_client.transcripts import as_object, digest, text_of

EVENTS = {
    "SessionStart": Kind.SESSION_START,
    "BeforeAgent": Kind.PROMPT,
    "BeforeTool": Kind.BEFORE_TOOL,
    "AfterTool": Kind.AFTER_TOOL,
    "AfterAgent": Kind.STOP,
    "PreCompress": Kind.COMPACTION,
    "SessionEnd": Kind.END,
}
_TOOLS = {
    "run_shell_command": "Bash",
    "read_file": "Read",
    "write_file": "Write",
    "replace": "Edit",
}
_EXIT_STATUS = r"(?m)^Exit Code: (\d{1,9})$"
_AROUND_OUTPUT = r"(?m)^(?:Output: |(?:</?untrusted_context>|Exit Code: \d+|Process Group .*)$\n?)"


def parse(payload: dict) -> Event | None:
    kind = EVENTS.get(text(payload, "hook_event_name"))
    # The automatic PreCompress comes before every model call, whether or not it compresses.
    if not kind or (kind is Kind.COMPACTION and payload.get("trigger") == "auto"):
        return None
    event = common.event_of(kind, payload)
    event.project = Path(os.environ.get("GEMINI_PROJECT_DIR") or event.project)
    event.prompt = gemini.typed(text(payload, "prompt"), private_mark="")
    event.reaches_model = event.reaches_model and kind is not Kind.BEFORE_TOOL
    # Gemini goes on without a transcript if it cannot write one.
    if kind is Kind.STOP and not (event.transcript and event.transcript.is_file()):
        event.messages = _last_turn(payload)
    if not (call := event.call):
        return event
    call.name = _tool_name(call.name, payload)
    return _with_result(event, payload) if kind is Kind.AFTER_TOOL else event


def render(name: str, answer: Answer) -> str:
    context = answer.context and {"hookEventName": name, "additionalContext": answer.context}
    # Never empty, since Gemini would then take standard error for the answer.
    return json.dumps(
        common.without_empty(
            hookSpecificOutput=context,
            systemMessage=answer.message,
            decision=answer.decision,
            reason=answer.reason,
        )
    )


def _tool_name(name: str, payload: dict) -> str:
    if server := as_object(payload.get("mcp_context")):
        return mcp_name(server.get("server_name"), server.get("tool_name"))
    if name.startswith("mcp_"):
        return mcp_name(*name.removeprefix("mcp_").partition("_")[::2])
    return _TOOLS.get(name, name)


def _with_result(event: Event, payload: dict) -> Event:
    result = as_object(payload.get("tool_response"))
    error = text(as_object(result.get("error")), "message")
    if not (event.call and event.call.command):
        return common.with_result(event, error, None, failed=bool(error))
    output = text_of(result.get("llmContent"))
    # Gemini names the status only when it is not 0.
    status = exit_status_in(output[-300:], _EXIT_STATUS)
    if status is None and not error and "Output: " in output[:40] and "\nSignal: " not in output:
        status = 0
    output = re.sub(_AROUND_OUTPUT, "", output) or error
    return common.with_result(event, output, status, failed=bool(error))


def _last_turn(payload: dict) -> list[dict]:
    at = payload.get("timestamp")
    # When another hook has made the agent go on, that hook wrote the prompt.
    said = {
        "user": "" if payload.get("stop_hook_active") else gemini.typed(text(payload, "prompt"))
    }
    said["assistant"] = text(payload, "prompt_response")
    return [
        {"id": digest(role, at, words), "role": role, "content": words, "at": at}
        for role, words in said.items()
    ]

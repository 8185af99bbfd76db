"""OpenCode, through connect/opencode_plugin.js, which gives events Claude Code's names."""

import json
import time

from teamlore_client.hooks.adapters import common
from teamlore_client.hooks.adapters.common import text
from teamlore_client.hooks.events import Answer, Event, Kind
from teamlore_client.hooks.tool_calls import mcp_name
from teamlore_client.transcripts import as_object, text_of, typed_in_claude_code

EVENTS = common.EVENTS
_TOOLS = {
    "bash": "Bash",
    "shell": "Bash",
    "read": "Read",
    "write": "Write",
    "edit": "Edit",
    "multiedit": "MultiEdit",
    "patch": "apply_patch",
    "apply_patch": "apply_patch",
    "plan_enter": "EnterPlanMode",
    "plan_exit": "LeavePlanMode",
}


def parse(payload: dict) -> Event | None:
    if not (kind := EVENTS.get(text(payload, "hook_event_name"))):
        return None
    event = common.event_of(kind, payload)
    event.prompt = typed_in_claude_code(_written(payload.get("parts")))
    event.messages = [_message(row) for row in payload.get("messages", []) if _is_speech(row)]
    # A tool that throws has no result to add to.
    event.reaches_model = event.reaches_model and kind not in (Kind.BEFORE_TOOL, Kind.TOOL_FAILED)
    if not (call := event.call):
        return event
    # An MCP tool is named SERVER_TOOL.
    other = mcp_name(*call.name.split("_", 1)) if "_" in call.name else call.name
    call.name = _TOOLS.get(call.name, other)
    status = payload.get("exit_status")
    output = text(payload, "output") if call.command or kind is Kind.TOOL_FAILED else ""
    return common.with_result(event, output, status if isinstance(status, int) else None)


def render(name: str, answer: Answer) -> str:
    return json.dumps(common.without_empty(**vars(answer)))


def _written(parts: object) -> str:
    """OpenCode marks the parts that it or a plugin added."""
    rows = map(as_object, parts if isinstance(parts, list) else [])
    return text_of([part for part in rows if not part.get("synthetic") and not part.get("ignored")])


def _is_speech(row: dict) -> bool:
    """The summary that compaction writes is flagged `true`. A prompt's summary lists its diffs."""
    return row["info"].get("summary") is not True


def _message(row: dict) -> dict:
    info = row["info"]
    at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(info["time"]["created"] / 1000))
    return {"id": info["id"], "role": info["role"], "content": _written(row["parts"]), "at": at}

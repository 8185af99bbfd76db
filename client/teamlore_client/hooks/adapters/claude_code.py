"""Claude Code."""

import os
import re
from pathlib import Path

from teamlore_client.hooks.adapters import common
from teamlore_client.hooks.adapters.common import text
from teamlore_client.hooks.events import Event, Kind
from teamlore_client.transcripts import as_object, text_of, typed_in_claude_code

EVENTS = common.EVENTS
render = common.render
# In other permission modes, no person sees a permission prompt.
_MODES_THAT_ASK = ("default", "plan", "acceptEdits")


def parse(payload: dict) -> Event | None:
    kind = EVENTS.get(text(payload, "hook_event_name"))
    if not kind or payload.get("is_interrupt"):
        return None
    event = common.event_of(kind, payload)
    host = _host(payload)
    event.project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.project)
    event.prompt = typed_in_claude_code(text(payload, "prompt").strip())
    event.can_ask = payload.get("permission_mode", "default") in _MODES_THAT_ASK
    # The person agreed to share Claude Code's conversations, not another tool's.
    event.transcript = None if host else event.transcript
    event.host = host
    if kind is Kind.TOOL_FAILED:
        error = text(payload, "error")
        status = re.match(r"Exit code (\d{1,9})\b\n?", error)
        output = error[status.end() :] if status else error
        return common.with_result(event, output, int(status[1]) if status else None)
    if kind is Kind.AFTER_TOOL and event.call and event.call.command:
        result = as_object(payload.get("tool_response"))
        has_ended = "stdout" in result and not result.get("backgroundTaskId")
        output = text_of([result.get("stdout"), result.get("stderr")])
        return common.with_result(event, output, 0 if has_ended else None)
    return event


def _host(payload: dict) -> str:
    """Cursor and Copilot also run the hooks in Claude Code's settings."""
    if "cursor_version" in payload or "conversation_id" in payload:
        return "cursor"
    # The variables alone do not tell: either tool may have been started from the other's shell.
    may_be_copilot = "COPILOT_CLI" in os.environ or "CLAUDECODE" not in os.environ
    return "copilot" if "timestamp" in payload and may_be_copilot else ""

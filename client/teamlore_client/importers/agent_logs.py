"""Transcripts of coding agents: Claude Code and Codex."""

from collections.abc import Iterator
from typing import Any

from teamlore_client.importers.json_values import Values
from teamlore_client.importers.records import FileReport, Message, Tally, section
from teamlore_client.transcripts import (
    CONTEXT_TAG,
    claude_code_key,
    claude_code_message,
    conversation_key,
    digest,
    text_of,
    without_blocks,
)

_CODEX_ROLES = {
    "user_message": "user",
    "UserMessage": "user",
    "agent_message": "assistant",
    "AgentMessage": "assistant",
}
_CODEX_ADDED = (
    f"{CONTEXT_TAG}|environment_context|user_instructions|subagent_notification|turn_aborted"
    "|user_shell_command|hook_prompt"
)
# The editor extension puts the open files first, and what was typed under this heading.
_CODEX_REQUEST = "## My request for Codex:"


def is_claude_code(record: Any) -> bool:
    if not isinstance(record, dict) or "type" not in record:
        return False
    spoken = record["type"] in ("user", "assistant") and "content" in section(record, "message")
    return spoken or any(name in record for name in ("sessionId", "leafUuid", "isSnapshotUpdate"))


def read_claude_code(
    values: Values, report: FileReport, scope: str, tally: Tally
) -> Iterator[Message]:
    key = None
    for line, record in values:
        if not (message := claude_code_message(record)):
            continue
        key = key or claude_code_key(scope, message)
        # A resumed session may repeat only the later part of another file.
        if tally.add("claude-code", message) == 1:
            time = report.time(message["at"], line)
            yield Message(key, message["id"], message["role"], message["content"], time, line)


def is_codex(record: Any) -> bool:
    kinds = ("session_meta", "event_msg", "response_item", "turn_context")
    return bool(section(record, "payload")) and record.get("type") in kinds


def read_codex(values: Values, report: FileReport, scope: str, tally: Tally) -> Iterator[Message]:
    session: dict = {}
    key = None
    for line, record in values:
        payload = section(record, "payload")
        if payload and record.get("type") == "session_meta" and not session:
            session = payload
            if "subagent" in section(session, "source"):
                report.notice(line, "a subagent's thread, in which no person speaks; left out")
                return
        # Each message is also recorded as a response item, but mixed with injected text there.
        if not payload or record.get("type") != "event_msg":
            continue
        role, text = _codex_message(payload)
        if role and text:
            time = report.time(record.get("timestamp"), line)
            id = digest(role, time, text)
            key = key or conversation_key("codex", scope, session.get("id") or id)
            if (repeat := tally.add(report.file, id)) > 1:
                id = digest(id, repeat)
            yield Message(key, id, role, text, time, line)


def _codex_message(payload: dict) -> tuple[str | None, str]:
    if payload.get("type") == "item_completed":
        payload = section(payload, "item")
    role = _CODEX_ROLES.get(str(payload.get("type")))
    text = text_of(payload.get("message") or payload.get("content"), ("text", "Text"))
    if role == "user":
        if text.startswith("# Context from my IDE") and _CODEX_REQUEST in text:
            text = text.rpartition(_CODEX_REQUEST)[2].strip()
        text = without_blocks(text, _CODEX_ADDED)
    return role, text

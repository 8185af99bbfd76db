"""Transcripts of coding agents: Claude Code and Codex."""

import re
from collections.abc import Iterator
from typing import Any

from teamlore_client.claude_code import TranscriptParser
from teamlore_client.dialog_turns import Turn, codex_answer_turns
from teamlore_client.importers.json_values import Values
from teamlore_client.importers.records import Counts, FileReport, Message, section
from teamlore_client.text import without_private
from teamlore_client.transcripts import (
    CONTEXT_TAG,
    conversation_key,
    digest,
    local_time,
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
# The editor and the app put open files, selections and comments first, and what was typed last.
_CODEX_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_CODEX_CONTEXT = ("# Context from my IDE", "# Files mentioned by the user")


def is_claude_code(record: Any) -> bool:
    if not isinstance(record, dict) or "type" not in record:
        return False
    spoken = record["type"] in ("user", "assistant") and "content" in section(record, "message")
    return spoken or any(name in record for name in ("sessionId", "leafUuid", "isSnapshotUpdate"))


def read_claude_code(
    values: Values, report: FileReport, scope: str, counts: Counts
) -> Iterator[Message]:
    parser = TranscriptParser(scope, {})

    def new(messages: list[dict], line: int) -> Iterator[Message]:
        for message in messages:
            # A resumed session may repeat only the later part of another file.
            if parser.key and counts.add("claude-code", message) == 1:
                time = local_time(report.time(message["at"], line))
                id, role, text = message["id"], message["role"], message["content"]
                yield Message(parser.key, id, role, text, time, line)

    line = 0
    for line, record in values:
        yield from new(parser.read(record), line)
    yield from new(parser.flush(), line)


def is_codex(record: Any) -> bool:
    kinds = ("session_meta", "event_msg", "response_item", "turn_context")
    return bool(section(record, "payload")) and record.get("type") in kinds


def read_codex(values: Values, report: FileReport, scope: str, counts: Counts) -> Iterator[Message]:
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
        for role, text in _codex_turns(payload):
            time = report.time(record.get("timestamp"), line)
            id = digest(role, time, text)
            key = key or conversation_key("codex", scope, session.get("id") or id)
            if (repeat := counts.add(report.file, id)) > 1:
                id = digest(id, repeat)
            yield Message(key, id, role, text, local_time(time), line)


def _codex_turns(payload: dict) -> list[Turn]:
    if payload.get("type") == "item_completed":
        payload = section(payload, "item")
    role = _CODEX_ROLES.get(str(payload.get("type")))
    text = text_of(payload.get("message") or payload.get("content"), ("text", "Text"))
    if role == "user":
        *context, request = _CODEX_REQUEST.split(text)
        if not context and request.startswith(_CODEX_CONTEXT):
            return []
        text = without_blocks(request.strip(), _CODEX_ADDED)
        if (answers := codex_answer_turns(text)) is not None:
            return answers
    text = without_private(text)
    return [(role, text)] if role and text else []

"""Parses Codex's rollout files into messages, for both the hooks and the importer."""

import re

from teamlore_client.dialog_turns import Turn, codex_answer_turns
from teamlore_client.text import without_private
from teamlore_client.transcripts import (
    CONTEXT_TAG,
    as_object,
    conversation_key,
    digest,
    text_of,
    without_blocks,
)

_ROLES = {
    "user_message": "user",
    "UserMessage": "user",
    "agent_message": "assistant",
    "AgentMessage": "assistant",
}
_ADDED_BLOCKS = (
    f"{CONTEXT_TAG}|environment_context|user_instructions|subagent_notification|turn_aborted"
    "|user_shell_command|hook_prompt"
)
# The editor and the app put open files, selections and comments first, and what was typed last.
_REQUEST_HEADING = r"(?m)^## My request(?: for Codex)?:"
_CONTEXT_HEADINGS = ("# Context from my IDE", "# Files mentioned by the user")


class TranscriptParser:
    """Parses one rollout's lines in order. A later hook can resume from the JSON `state`."""

    def __init__(self, scope: str, state: dict) -> None:
        self._scope = scope
        self._session: str | None = state.get("session")
        self.key: str | None = state.get("key")
        self.is_subagent: bool = state.get("is_subagent", False)

    @property
    def state(self) -> dict:
        return {"key": self.key, "session": self._session, "is_subagent": self.is_subagent}

    def read(self, line: object) -> list[dict]:
        record = as_object(line)
        payload = as_object(record.get("payload"))
        if payload and record.get("type") == "session_meta" and self._session is None:
            self._session = payload.get("id") or ""
            self.is_subagent = "subagent" in as_object(payload.get("source"))
        # Each message is also recorded as a response item, but mixed with injected text there.
        if self.is_subagent or record.get("type") != "event_msg":
            return []
        messages = []
        for role, text in _turns(payload):
            at = record.get("timestamp")
            id = digest(role, _in_utc(at), text)
            self.key = self.key or conversation_key("codex", self._scope, self._session or id)
            messages.append({"id": id, "role": role, "content": text, "at": at})
        return messages


def typed(text: str) -> str:
    """Return the part of a prompt that a person typed."""
    *context, request = re.split(_REQUEST_HEADING, text)
    if not context and request.startswith(_CONTEXT_HEADINGS):
        return ""
    return without_blocks(request.strip(), _ADDED_BLOCKS)


def _turns(payload: dict) -> list[Turn]:
    if payload.get("type") == "item_completed":
        payload = as_object(payload.get("item"))
    if not (role := _ROLES.get(str(payload.get("type")))):
        return []
    text = text_of(payload.get("message") or payload.get("content"), ("text", "Text"))
    if role == "user":
        text = typed(text)
        if (answers := codex_answer_turns(text)) is not None:
            return answers
    text = without_private(text)
    return [(role, text)] if text else []


def _in_utc(time: object) -> str | None:
    """The form of a time that the ids of stored messages were derived from."""
    from datetime import UTC, datetime

    try:
        return datetime.fromisoformat(str(time)).astimezone(UTC).isoformat()
    except (ValueError, OverflowError, OSError):
        return None

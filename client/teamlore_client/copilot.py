"""Parses the events.jsonl of a GitHub Copilot CLI session into messages."""

from teamlore_client.text import without_private
from teamlore_client.transcripts import (
    CONTEXT_TAG,
    as_object,
    conversation_key,
    digest,
    text_of,
    without_blocks,
)

_ROLES = {"user.message": "user", "assistant.message": "assistant"}
_ADDED_BLOCKS = f"{CONTEXT_TAG}|system_reminder|system_notification|current_datetime"


class TranscriptParser:
    """Parses one session's lines in order. A later hook can resume from the JSON `state`."""

    def __init__(self, scope: str, state: dict) -> None:
        self._scope = scope
        self.key: str | None = state.get("key")

    @property
    def state(self) -> dict:
        return {"key": self.key}

    def read(self, line: object) -> list[dict]:
        event = as_object(line)
        data = as_object(event.get("data"))
        if event.get("type") == "session.start" and not self.key and data.get("sessionId"):
            self.key = conversation_key("copilot", self._scope, data["sessionId"])
        role = _ROLES.get(str(event.get("type")))
        is_subagents = event.get("agentId") or data.get("parentToolCallId")
        # A prompt that a skill, a schedule or another agent wrote names its source.
        if not role or is_subagents or data.get("source") not in (None, "user"):
            return []
        text = text_of(data.get("content"))
        text = without_private(without_blocks(text, _ADDED_BLOCKS) if role == "user" else text)
        at = event.get("timestamp")
        id = str(event.get("id") or digest(role, at, text))
        self.key = self.key or conversation_key("copilot", self._scope, id)
        return [{"id": id, "role": role, "content": text, "at": at}] if text else []

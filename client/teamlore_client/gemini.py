"""Who said what in a Gemini CLI session. The hooks and the importer read it alike."""

import re

from teamlore_client.text import PRIVATE_MARK, without_private
from teamlore_client.transcripts import CONTEXT_TAG, conversation_key, text_of, without_blocks

_ROLES = {"user": "user", "gemini": "assistant"}
_SUMMARY = "<state_snapshot>"
_ADDED_BLOCKS = f"{CONTEXT_TAG}|session_context|hook_context|loaded_context|state_snapshot"
_REFERENCED_FILES = "--- Content from referenced files ---"
_COMMAND = re.compile(r"\?$|/[\w:-]+(?:\s|$)")
# Gemini CLI writes these in the user's name, and the last two in the model's.
_NOT_SAID = (
    "System: ",
    "This is the Gemini CLI. We are setting up the context",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "I ran the following shell command:",
    "Got it. Thanks for the additional context!",
    "Got it. Thanks for the context!",
)


class SessionParser:
    """Later lines revise earlier ones, so `messages` is right only once all have been read."""

    def __init__(self, scope: str) -> None:
        self._scope = scope
        self.key: str | None = None
        self.is_subagent = False
        # By id, in order. One in which nobody speaks is kept as None, since a rewind may name it.
        self._messages: dict[str, dict | None] = {}

    def read(self, record: object) -> None:
        if not isinstance(record, dict):
            return
        if isinstance(record.get("$rewindTo"), str):
            # As in Gemini CLI, the named message goes too, and an unknown id takes them all.
            while self._messages and self._messages.popitem()[0] != record["$rewindTo"]:
                pass
        elif isinstance(record.get("$set"), dict):
            self._set(record["$set"])
        elif isinstance(record.get("$patch"), dict):
            for id in _list(record["$patch"].get("removeIds")):
                self._messages.pop(str(id), None)
        elif is_header(record):
            self._set(record)
        elif isinstance(record.get("id"), str):
            self._messages[record["id"]] = _message(record)

    def messages(self) -> list[dict]:
        return [] if self.is_subagent else [one for one in self._messages.values() if one]

    def _set(self, fields: dict) -> None:
        if not self.key and isinstance(fields.get("sessionId"), str):
            self.key = conversation_key("gemini", self._scope, fields["sessionId"])
        self.is_subagent |= fields.get("kind") == "subagent"
        if not isinstance(fields.get("messages"), list):
            return
        records = [one for one in fields["messages"] if isinstance(one, dict) and "id" in one]
        given = {str(record["id"]): _message(record) for record in records}
        if any(_SUMMARY in text_of(record.get("content")) for record in records[:3]):
            self._add_after_compression(given)
        else:
            self._messages = given

    def _add_after_compression(self, given: dict[str, dict | None]) -> None:
        """What a summary replaced was still said. The turns that it kept may have new ids."""
        said = {(one["role"], one["content"]) for one in self._messages.values() if one}
        for id, message in given.items():
            is_repeat = message and (message["role"], message["content"]) in said
            self._messages.setdefault(id, None if is_repeat else message)


class TranscriptParser:
    """For the hooks, which send each message when it is said. They cannot take one back."""

    def __init__(self, scope: str, state: dict) -> None:
        self._scope = scope
        self.key: str | None = state.get("key")
        self._is_subagent: bool = state.get("is_subagent", False)

    @property
    def state(self) -> dict:
        return {"key": self.key, "is_subagent": self._is_subagent}

    def read(self, line: object) -> list[dict]:
        if not isinstance(line, dict):
            return []
        if is_header(line):
            self.key = self.key or conversation_key("gemini", self._scope, line["sessionId"])
            self._is_subagent |= line.get("kind") == "subagent"
        message = _message(line) if isinstance(line.get("id"), str) else None
        return [message] if message and not self._is_subagent else []


def is_header(record: object) -> bool:
    return isinstance(record, dict) and "sessionId" in record and "projectHash" in record


def typed(text: str, *, private_mark: str = PRIVATE_MARK) -> str:
    """The part of a prompt that a person typed, less what they marked as private."""
    text = without_blocks(text.partition(_REFERENCED_FILES)[0], _ADDED_BLOCKS).strip()
    is_said = not text.startswith(_NOT_SAID) and not _COMMAND.match(text)
    return without_private(text, private_mark) if is_said else ""


def _message(record: dict) -> dict | None:
    role = _ROLES.get(str(record.get("type")))
    # `displayContent` is the prompt as it was typed, before files and commands were expanded.
    content = record.get("displayContent") or record.get("content")
    parts = content if isinstance(content, list) else [content]
    if not role or any(isinstance(part, dict) and "functionResponse" in part for part in parts):
        return None
    text = text_of([part for part in parts if not (isinstance(part, dict) and part.get("thought"))])
    text = typed(text) if role == "user" else without_private(text)
    if not text or text in _NOT_SAID:
        return None
    return {"id": str(record["id"]), "role": role, "content": text, "at": record.get("timestamp")}


def _list(value: object) -> list:
    return value if isinstance(value, list) else []

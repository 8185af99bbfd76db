"""A transcript that the hooks write themselves, for a tool whose own cannot be read."""

import json
import os
from pathlib import Path

from teamlore_client.hooks.hook import Hook
from teamlore_client.private_files import make_folder
from teamlore_client.text import clean, without_private
from teamlore_client.transcripts import (
    CONTEXT_TAG,
    as_object,
    conversation_key,
    digest,
    without_blocks,
)


def path_for(hook: Hook) -> Path:
    return hook.state / "journals" / f"{digest(hook.tool, hook.event.session)}.jsonl"


def record(hook: Hook) -> None:
    """Append the event's messages, without private text or served context."""
    conversation = {"tool": hook.tool, "session": hook.event.session}
    lines = ""
    for message in hook.event.messages:
        if text := without_private(without_blocks(clean(message["content"]).strip(), CONTEXT_TAG)):
            lines += json.dumps(conversation | {"message": message | {"content": text}}) + "\n"
    if not lines:
        return
    path = path_for(hook)
    make_folder(path.parent)
    # One unbuffered write, so that the lines of two hooks cannot mix.
    with open(path, "ab", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(lines.encode())


class TranscriptParser:
    def __init__(self, scope: str, state: dict) -> None:
        self._scope = scope
        self.key: str | None = state.get("key")

    @property
    def state(self) -> dict:
        return {"key": self.key}

    def read(self, line: object) -> list[dict]:
        if not (record := as_object(line)):
            return []
        self.key = conversation_key(record["tool"], self._scope, record["session"])
        return [record["message"]]

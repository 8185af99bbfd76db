"""Codex. It cannot ask for permission, and has no event for a failure."""

import json
import os
from contextlib import suppress
from pathlib import Path

from teamlore_client import codex
from teamlore_client.hooks.adapters import common
from teamlore_client.hooks.adapters.common import text
from teamlore_client.hooks.events import Event, Kind
from teamlore_client.text import without_private
from teamlore_client.transcripts import as_object

EVENTS = {name: kind for name, kind in common.EVENTS.items() if kind is not Kind.TOOL_FAILED}
render = common.render
_TAIL_BYTES = 2_000_000


def parse(payload: dict) -> Event | None:
    if not (kind := EVENTS.get(text(payload, "hook_event_name"))):
        return None
    event = common.event_of(kind, payload)
    if kind is Kind.AFTER_TOOL and event.call and event.call.command:
        status = _exit_status(event.transcript, text(payload, "tool_use_id"))
        return common.with_result(event, text(payload, "tool_response"), status)
    event.prompt = without_private(codex.typed(text(payload, "prompt")), "")
    return event


def _exit_status(transcript: Path | None, call_id: str) -> int | None:
    """The hook's input lacks a command's exit status, but the transcript has it by now."""
    if not transcript or not call_id:
        return None
    with suppress(OSError, ValueError), transcript.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        for line in reversed(file.readlines()):
            if call_id.encode() in line and b'"exit_code"' in line:
                record = as_object(as_object(json.loads(line)).get("payload"))
                status = as_object(record.get("item", record)).get("exit_code")
                return status if isinstance(status, int) else None
    return None

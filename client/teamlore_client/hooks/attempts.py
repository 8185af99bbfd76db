"""Keeps a session's failed commands and what was done next, as messages for the careful reader."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from teamlore_client.hooks import failures
from teamlore_client.hooks.hook import Hook
from teamlore_client.private_files import make_folder
from teamlore_client.text import one_line
from teamlore_client.transcripts import digest

# The server knows these messages by their speakers' names.
FAILED, WORKED = "failed command", "what worked"
_MAX_LOG_BYTES = 1_000_000
_MAX_OPEN_FAILURES = 20
_MAX_MESSAGES_A_TURN = 12
_MAX_STEPS = 6
_MAX_FILES = 5
_MAX_ERROR_LENGTH = 800
_MAX_REPEATED_LENGTH = 400


def note_failure(hook: Hook) -> None:
    call = hook.event.call
    # The person agreed to share this tool's work, not that of another which runs its hooks.
    if hook.event.host or not call:
        return
    if failures.is_error(call.command, call.exit_status, call.output):
        error = failures.error_in(call.output, _MAX_ERROR_LENGTH)
        _append(hook, {"command": failures.short_command(call.command), "error": error})


def note_success(hook: Hook) -> None:
    """Until a command has failed there is no log, and this does nothing."""
    call = hook.event.call
    if not call or not _log(hook).exists():
        return
    if files := hook.in_repository(call.files_edited[:_MAX_FILES]):
        _append(hook, {"edited": one_line(", ".join(files), 200)})
    elif call.command and not failures.is_question(call.command):
        _append(hook, {"command": failures.short_command(call.command)})


def unsent_messages(hook: Hook) -> list[dict]:
    """A fix can come in a later turn than its failure, so the log is always read whole."""
    if not _log(hook).exists():
        return []
    sent = hook.session_set("attempts")
    new = [message for message in _messages(_entries(hook)) if sent.add(message["id"])]
    return new[-_MAX_MESSAGES_A_TURN:]


def _messages(entries: list[dict]) -> Iterator[dict]:
    unsolved: list[int] = []
    for at, entry in enumerate(entries):
        if "command" not in entry:
            continue
        same = [one for one in unsolved if _is_retry(entries[one]["command"], entry["command"])]
        if "error" in entry and all(entries[one]["error"] != entry["error"] for one in same):
            unsolved = [*unsolved[-_MAX_OPEN_FAILURES:], at]
            yield _message(FAILED, entry, f"This failed: {entry['command']}\n{entry['error']}")
        elif "error" not in entry and same:
            unsolved = [one for one in unsolved if one not in same]
            yield _message(WORKED, entry, _fix(entries[same[0]], entries[same[0] + 1 : at], entry))


def _fix(failure: dict, between: list[dict], success: dict) -> str:
    steps = dict.fromkeys(
        f"Edited: {step['edited']}" if "edited" in step else f"Ran: {step['command']}"
        for step in between
        if "error" not in step
    )
    # The failure's own message may have been in an earlier reading.
    lines = [f"This had failed: {failure['command']}", failure["error"][-_MAX_REPEATED_LENGTH:]]
    lines += [*list(steps)[-_MAX_STEPS:], f"Then this worked: {success['command']}"]
    return "\n".join(lines)


def _is_retry(failed: str, command: str) -> bool:
    """It has most of the failed command's words, or runs the same file."""
    before, now = failed.split(), set(command.split())
    shared = [word for word in before if word in now]
    return 2 * len(shared) > len(before) or any(word in now and "/" in word for word in before[1:2])


def _message(name: str, entry: dict, content: str) -> dict:
    id = f"attempt-{digest(entry)}"
    return {"id": id, "role": "tool", "name": name, "content": content, "at": entry["at"]}


def _entries(hook: Hook) -> list[dict]:
    entries = []
    for line in _log(hook).read_bytes().splitlines():
        # A hook that was killed may have left half a line.
        with suppress(ValueError):
            entries.append(json.loads(line))
    return entries


def _append(hook: Hook, entry: dict) -> None:
    from datetime import UTC, datetime

    path = _log(hook)
    make_folder(path.parent)
    # One unbuffered write, so that the lines of two hooks cannot mix.
    with open(path, "ab", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        if file.tell() < _MAX_LOG_BYTES:
            file.write(json.dumps(entry | {"at": datetime.now(UTC).isoformat()}).encode() + b"\n")


def _log(hook: Hook) -> Path:
    return hook.state / "attempts" / f"{digest(hook.tool, hook.event.session)}.jsonl"

"""Copies new transcript lines to an outbox, sends them, and shows what was recorded.

Writing the outbox needs no network, so an outage delays a capture but never loses it.
"""

import os
import time
from pathlib import Path

from teamlore_client.errors import BadRequest, Conflict, NotFound, TooLarge
from teamlore_client.hooks import attempts, journal
from teamlore_client.hooks.hook import Hook
from teamlore_client.hooks.state import DiskSet, prune
from teamlore_client.hooks.transcript import Transcript
from teamlore_client.private_files import read_json, write_json
from teamlore_client.text import one_line

_MAX_ANNOUNCED = 8


def capture_turn(hook: Hook) -> None:
    _collect_own(hook)
    send_and_announce(hook)


def capture_final_turn(hook: Hook) -> None:
    _collect_own(hook)
    _send(hook)


def catch_up(hook: Hook) -> None:
    """Send what earlier sessions left: outbox files, and lines written after their last hook."""
    seconds = hook.seconds_left
    if own := own_transcript(hook):
        own.follow()
    for transcript in Transcript.followed(hook.state):
        _collect(hook, transcript)
    _send(hook)
    # Prune only if every transcript was read, since an unread one needs its bookmark.
    if hook.seconds_left > seconds / 2:
        prune(hook.state)


def send_and_announce(hook: Hook) -> None:
    _send(hook)
    transcript = own_transcript(hook)
    unannounced = DiskSet(hook.state, "unannounced")
    if not transcript or not transcript.key or transcript.key not in unannounced:
        return
    try:
        # Skip the server's careful reader, which runs after a pause and not after every turn.
        flushed = hook.call("POST", f"/conversations/{transcript.key}/flush", {"careful": False})
        memories = flushed["memories"]
    except NotFound:
        # The person has erased the conversation.
        memories = []
    if not hook.event.reaches_person:
        return
    announced = DiskSet(hook.state, "announced", transcript.key)
    with hook.output_lock:
        live = [memory for memory in memories if memory["status"] in ("active", "proposed")]
        if new := [memory for memory in live if announced.add(memory["id"])]:
            hook.tell_person(describe_recorded(new, "Teamlore recorded:"))
        unannounced.discard(transcript.key)


def sent_conversation(hook: Hook) -> str | None:
    """This session's key, if the server has any of its messages."""
    transcript = own_transcript(hook)
    key = transcript.key if transcript else None
    return key if key and key in DiskSet(hook.state, "sent") else None


def unsent_batches(state: Path) -> list[Path]:
    """The batches that are still to be sent, oldest first."""
    return sorted(state.glob("outbox/*.json"))


def own_transcript(hook: Hook) -> Transcript | None:
    if (path := journal.path_for(hook)).exists():
        return Transcript(hook.state, path, "journal")
    return (
        Transcript(hook.state, hook.event.transcript, hook.tool) if hook.event.transcript else None
    )


def _collect_own(hook: Hook) -> None:
    if transcript := own_transcript(hook):
        transcript.follow()
        _collect(hook, transcript)
        if transcript.key and (messages := attempts.unsent_messages(hook)):
            _queue(hook, transcript.key, messages)


def _collect(hook: Hook, transcript: Transcript) -> None:
    # Keep half the time for sending. A long backlog is spread over several hooks.
    until = time.monotonic() + hook.seconds_left / 2
    for key, messages in transcript.new_batches(hook.scope, until=until):
        _queue(hook, key, messages)


def _queue(hook: Hook, key: str, messages: list[dict]) -> None:
    name = f"{time.time_ns():020}-{os.getpid()}.json"
    write_json(hook.state / "outbox" / name, {"key": key, "messages": messages})
    DiskSet(hook.state, "unannounced").add(key)


def _send(hook: Hook) -> None:
    # Two hooks may send one batch. The server skips the message ids that it knows.
    for file in unsent_batches(hook.state):
        if batch := read_json(file):
            _post(hook, batch["key"], batch["messages"])
            DiskSet(hook.state, "sent").add(batch["key"])
        file.unlink(missing_ok=True)


def _post(hook: Hook, key: str, messages: list[dict]) -> None:
    body = {"scope": hook.scope, "messages": messages, "own_words": True}
    try:
        hook.call("POST", f"/conversations/{key}/messages", body)
    except (BadRequest, Conflict, TooLarge) as error:
        # Retry in halves, so that one invalid message does not block the others.
        if len(messages) == 1 or isinstance(error, Conflict):
            hook.tell_person(f"Teamlore did not take part of this conversation: {error.detail}")
            return
        _post(hook, key, messages[: len(messages) // 2])
        _post(hook, key, messages[len(messages) // 2 :])


def describe_recorded(memories: list[dict], heading: str) -> str:
    lines = [heading]
    for memory in memories[:_MAX_ANNOUNCED]:
        state = ", waiting for review" if memory["status"] == "proposed" else ""
        text = one_line(memory["text"], 200)
        lines.append(f"- {text} ({memory['kind']} in {memory['scope']}{state})")
        lines.append(f"  Undo: {memory['url']}")
    if len(memories) > _MAX_ANNOUNCED:
        lines.append(f"- and {len(memories) - _MAX_ANNOUNCED} more, in the dashboard")
    return "\n".join(lines)

"""Tells the model when something that it was handed has changed.

Notices ride on the replies that other tasks ask for anyway. The server repeats each until it is
acknowledged, so a reply that comes too late loses none, and a mark on disk shows each only once.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from teamlore_client.errors import TeamloreError
from teamlore_client.hooks import capture, guard, mcp_calls
from teamlore_client.hooks.blocks import block
from teamlore_client.hooks.events import Kind
from teamlore_client.hooks.hook import Hook
from teamlore_client.hooks.state import DiskQueue
from teamlore_client.private_files import make_folder
from teamlore_client.transcripts import digest

# The requests whose replies have notices.
_CARRIERS = ("/recall", "/check", "/context", "/context/files", "/context/lesson", "/notices")
# An event that makes no request anyway asks only if the session has not for this long.
_QUIET_SECONDS = 15
_MOST_ACKNOWLEDGED = 200
_OWN_MCP_TOOL = "mcp__teamlore__"


def listen(hook: Hook) -> None:
    """Make every request of this hook name its session, and every reply deliver its notices."""
    send, session = hook.call, _session(hook)

    def call(method: str, path: str, body: dict | None = None) -> dict:
        is_carrier = path in _CARRIERS
        if not _is_on():
            return send(method, path, {**(body or {}), "notices": False} if is_carrier else body)
        if not is_carrier:
            return send(method, path, body, session if _is_own(hook, path) else "")
        body = {**(body or {}), "acknowledge": _take_acknowledgements(hook)}
        reply = send(method, path, body, session)
        if reply["notices"] and not _show(hook, reply["notices"]):
            # With no state on disk, they would come again at every call.
            ids = [notice["id"] for notice in reply["notices"]]
            with suppress(TeamloreError):
                send("POST", "/notices", {"acknowledge": ids}, session)
        return reply

    hook.call = call


def ask(hook: Hook) -> None:
    """For the events at which no other task is sure to make a request."""
    event = hook.event
    if not _is_on() or guard.is_checked(event) or (event.kind is Kind.PROMPT and event.prompt):
        return
    if event.call and event.call.name.startswith(_OWN_MCP_TOOL):
        if event.kind is Kind.BEFORE_TOOL:
            # Its reply has the notices.
            tool = event.call.name.removeprefix(_OWN_MCP_TOOL)
            mcp_calls.announce(tool, event.call.input, _session(hook))
    elif event.kind is Kind.PROMPT or _seconds_since_asked(hook) >= _QUIET_SECONDS:
        hook.call("POST", "/notices", hook.search_scopes())


def _is_on() -> bool:
    return os.environ.get("TEAMLORE_NOTICES") != "0"


def _session(hook: Hook) -> str:
    return digest(hook.event.session, hook.event.subagent)


def _is_own(hook: Hook, path: str) -> bool:
    """A hook also sends what other sessions left behind, which is not this one's doing."""
    if not path.startswith("/conversations/"):
        return True
    transcript = capture.own_transcript(hook)
    return transcript is not None and path.startswith(f"/conversations/{transcript.key}/")


def _show(hook: Hook, notices: list[dict]) -> bool:
    """Return whether they could be marked as shown."""
    shown, lines, is_marked = hook.session_set("notices"), [], True
    with hook.output_lock:
        for notice in notices:
            is_new = True
            try:
                is_new = shown.add(notice["id"])
                _acknowledgements(hook).put(notice["id"])
            except OSError:
                is_marked = False
            if is_new:
                lines.append(notice["text"])
        if lines:
            hook.tell_model(block("\n".join(lines), []))
    return is_marked


def _acknowledgements(hook: Hook) -> DiskQueue:
    return DiskQueue(hook.state, "acknowledge", _session(hook))


def _take_acknowledgements(hook: Hook) -> list[str]:
    """If the request is lost, the server repeats those notices, and they are queued again."""
    with suppress(OSError):
        make_folder(_asked_file(hook).parent)
        _asked_file(hook).touch()
        return list(dict.fromkeys(_acknowledgements(hook).take()))[:_MOST_ACKNOWLEDGED]
    return []


def _asked_file(hook: Hook) -> Path:
    return hook.state / "asked" / _session(hook)


def _seconds_since_asked(hook: Hook) -> float:
    try:
        return abs(time.time() - _asked_file(hook).stat().st_mtime)
    except OSError:
        return float("inf")

"""One run of a hook: its event, server connection, state folder and output."""

import os
import threading
import time
from functools import partial
from pathlib import Path

from teamlore_client import credentials
from teamlore_client.errors import Unavailable
from teamlore_client.hooks import api
from teamlore_client.hooks.state import DiskSet, folder_for
from teamlore_client.private_files import read_json, write_json
from teamlore_client.repository import Repository, scopes_in_effect
from teamlore_client.transcripts import digest

TOOL = "claude-code"
# Set for the programs that the scribe runs, so that their sessions are not captured.
INSIDE_SCRIBE = "TEAMLORE_INSIDE_SCRIBE"
# Claude Code moves anything longer to a file, and shows the model only its start.
MAX_OUTPUT_LENGTH = 10_000


class Hook:
    def __init__(self, event: dict, *, url: str, token: str, scope: str, state: Path) -> None:
        self.event = event
        self.name = str(event.get("hook_event_name"))
        self.session = str(event.get("session_id") or event.get("transcript_path"))
        self.url = url
        self.scope = scope
        self.state = state
        self.call = partial(api.call, url, token)
        self.deadline = float("inf")
        self.token_has_default_scope = False
        # The connection's file, if the person turned the careful reader on.
        self.scribe_connection: Path | None = None
        # Held while recording something as shown and adding it to the output, so that the deadline
        # cannot fall between the two.
        self.output_lock = threading.RLock()
        self._for_model: dict[str, str] = {}
        self._for_person: list[str] = []

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def shows_messages(self) -> bool:
        """Whether Claude Code shows this event's `systemMessage` to the person."""
        return self.name not in ("PreCompact", "SessionEnd")

    def timeout_error(self) -> Unavailable:
        return Unavailable(f"{self.url} did not answer in time.")

    def session_set(self, purpose: str) -> DiskSet:
        return DiskSet(self.state, self.session, purpose)

    def search_scopes(self) -> dict:
        """The `scopes` field that makes a read cover the project, `org` and the caller's own."""
        if self.token_has_default_scope:
            return {}
        file = self.state / "scopes" / digest(self.session)
        if not (field := read_json(file)):
            field = {"scopes": scopes_in_effect(self.scope, self.call("GET", "/me"))}
            write_json(file, field)
        return field

    def tell_model(self, block: str) -> None:
        self._for_model["additionalContext"] = block

    def tell_person(self, message: str) -> None:
        self._for_person.append(message)

    def ask_person(self, reason: str) -> None:
        self._for_model |= {"permissionDecision": "ask", "permissionDecisionReason": reason}

    def refuse(self, reason: str) -> None:
        """Deny the tool call, and give the model the reason."""
        self._for_model |= {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def output(self) -> dict:
        output: dict = {}
        if self._for_model:
            output["hookSpecificOutput"] = {"hookEventName": self.name, **self._for_model}
        if self._for_person:
            output["systemMessage"] = "\n".join(self._for_person)[:MAX_OUTPUT_LENGTH]
        return output


def state_of(connection: dict) -> Path:
    """A connection's folder, which stays the same when its token is replaced."""
    return folder_for(*(connection[name] for name in ("url", "org", "agent", "scope")))


def hook_for(event: dict) -> Hook | None:
    """Return the hook for an event, or None if the repository is not connected."""
    if os.environ.get(INSIDE_SCRIBE):
        return None
    # The agent may have changed directory, even into another repository.
    folder = os.environ.get("CLAUDE_PROJECT_DIR") or event.get("cwd") or "."
    settings = Repository(Path(folder)).settings()
    connection = credentials.connection(TOOL, settings)
    chosen_scope = os.environ.get("TEAMLORE_SCOPE")
    if connection and chosen_scope in (None, "", connection["scope"]):
        url, token, scope = (connection[name] for name in ("url", "token", "scope"))
        hook = Hook(event, url=url, token=token, scope=scope, state=state_of(connection))
        hook.token_has_default_scope = True
        if connection.get("scribe"):
            hook.scribe_connection = credentials.connection_file(TOOL, settings["id"])
        return hook
    scope = chosen_scope or (os.environ.get("TEAMLORE_TOKEN") and settings.get("scope"))
    if not scope:
        return None
    url, token = credentials.resolve()
    return Hook(event, url=url, token=token, scope=scope, state=folder_for(token, scope))

"""One run of a hook: where it sends, what it remembers, and what it will answer."""

import os
import threading
import time
from pathlib import Path

from teamlore_client import credentials
from teamlore_client.hooks.state import Marks, folder_for
from teamlore_client.hooks.wire import Wire
from teamlore_client.private_files import read_json, write_json
from teamlore_client.repository import Repository, scopes_around
from teamlore_client.transcripts import digest

TOOL = "claude-code"
# Set for the programs that the scribe runs, whose conversations are not a person's.
INSIDE_SCRIBE = "TEAMLORE_INSIDE_SCRIBE"
# Claude Code moves anything longer to a file, and shows the model only its start.
LONGEST_OUTPUT = 10_000


class Hook:
    def __init__(self, event: dict, *, url: str, token: str, scope: str, state: Path) -> None:
        self.event = event
        self.name = str(event.get("hook_event_name"))
        self.session = str(event.get("session_id") or event.get("transcript_path"))
        self.url = url
        self.scope = scope
        self.state = state
        self.call = Wire(url, token).call
        self.deadline = float("inf")
        self.token_knows_scope = False
        # The connection's file, if the person agreed there to the careful reader.
        self.scribe_connection: Path | None = None
        # Held while marking something as told and adding it, so the deadline cannot part the two.
        self.telling = threading.RLock()
        self._for_model: dict[str, str] = {}
        self._for_person: list[str] = []

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def is_heard(self) -> bool:
        """Whether this event's message for the person is shown as one."""
        return self.name not in ("PreCompact", "SessionEnd")

    def marks(self, purpose: str) -> Marks:
        return Marks(self.state, self.session, purpose)

    def reading_scopes(self) -> dict:
        """The `scopes` field that makes a read cover the project, `org` and the caller's own."""
        if self.token_knows_scope:
            return {}
        file = self.state / "scopes" / digest(self.session)
        if not (field := read_json(file)):
            field = {"scopes": scopes_around(self.scope, self.call("GET", "/me"))}
            write_json(file, field)
        return field

    def tell_model(self, block: str) -> None:
        self._for_model["additionalContext"] = block

    def tell_person(self, message: str) -> None:
        self._for_person.append(message)

    def ask_person(self, reason: str) -> None:
        self._for_model |= {"permissionDecision": "ask", "permissionDecisionReason": reason}

    def refuse(self, reason: str) -> None:
        """The model is given the reason."""
        self._for_model |= {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def output(self) -> dict:
        output: dict = {}
        if self._for_model:
            output["hookSpecificOutput"] = {"hookEventName": self.name, **self._for_model}
        if self._for_person:
            output["systemMessage"] = "\n".join(self._for_person)[:LONGEST_OUTPUT]
        return output


def state_of(connection: dict) -> Path:
    """A connection's folder, which stays the same when its token is replaced."""
    return folder_for(*(connection[name] for name in ("url", "org", "agent", "scope")))


def hook_for(event: dict) -> Hook | None:
    """None where nobody asked for shared memory: the repository is not connected."""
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
        hook.token_knows_scope = True
        if connection.get("scribe"):
            hook.scribe_connection = credentials.connection_file(TOOL, settings["id"])
        return hook
    scope = chosen_scope or (os.environ.get("TEAMLORE_TOKEN") and settings.get("scope"))
    if not scope:
        return None
    url, token = credentials.resolve()
    return Hook(event, url=url, token=token, scope=scope, state=folder_for(token, scope))

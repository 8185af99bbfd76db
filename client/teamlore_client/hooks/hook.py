"""One run of a hook: its event, server connection, state folder and answer."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from teamlore_client import credentials
from teamlore_client.errors import Unavailable
from teamlore_client.hooks import api
from teamlore_client.hooks.events import Answer, Event
from teamlore_client.hooks.state import DiskQueue, DiskSet, folder_for
from teamlore_client.private_files import read_json, write_json
from teamlore_client.repository import Repository, scopes_in_effect
from teamlore_client.transcripts import digest

# Set for the programs that the scribe runs, so that their sessions are not captured.
INSIDE_SCRIBE = "TEAMLORE_INSIDE_SCRIBE"
# Claude Code and Cursor move anything longer to a file, and show the model only its start.
MAX_OUTPUT_LENGTH = 10_000


class Hook:
    def __init__(
        self, tool: str, event: Event, *, url: str, token: str, scope: str, state: Path
    ) -> None:
        self.tool = tool
        self.event = event
        self.url = url
        self.scope = scope
        self.state = state
        self.call: Callable[..., dict] = partial(api.call, url, token)
        self.deadline = float("inf")
        self.token_has_default_scope = False
        # Says whose instruction files the model has already, so that they are not served again.
        self.loader = {"tool": tool}
        # The connection's file, if the person turned the careful reader on.
        self.scribe_connection: Path | None = None
        # Held while recording something as shown and adding it to the answer, so that the deadline
        # cannot fall between the two.
        self.output_lock = threading.RLock()
        # Whether the guard has answered, so that a late hook knows if the action went unchecked.
        self.has_verdict = False
        self._for_model: list[str] = []
        self._for_person: list[str] = []
        self._decision = self._reason = ""

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def timeout_error(self) -> Unavailable:
        return Unavailable(f"{self.url} did not answer in time.")

    def session_set(self, purpose: str) -> DiskSet:
        """A set for this session. A subagent has its own, since it has a context of its own."""
        subagent = [self.event.subagent] if self.event.subagent else []
        return DiskSet(self.state, self.event.session, purpose, *subagent)

    def search_scopes(self) -> dict:
        """The `scopes` field that makes a read cover the project, `org` and the caller's own."""
        if self.token_has_default_scope:
            return {}
        file = self.state / "scopes" / digest(self.event.session)
        if not (field := read_json(file)):
            field = {"scopes": scopes_in_effect(self.scope, self.call("GET", "/me"))}
            write_json(file, field)
        return field

    def in_repository(self, files: list[Path]) -> list[str]:
        """The files that lie in this repository, each as a path from its worktree's root."""
        own = Repository(self.event.project)
        paths = []
        for file in (Path(os.path.realpath(file)) for file in files):
            around = Repository(file.parent)
            root = around.root if around.settings_file == own.settings_file else own.root
            if file.is_relative_to(root):
                paths.append(file.relative_to(root).as_posix())
        return paths

    def tell_model(self, block: str) -> None:
        """What this event's answer cannot carry is held for the next one that can."""
        self._for_model.append(block[:MAX_OUTPUT_LENGTH])

    def tell_person(self, message: str) -> None:
        self._for_person.append(message)

    def ask_person(self, reason: str) -> None:
        self._decision, self._reason = "ask", reason

    def refuse(self, reason: str) -> None:
        """Deny the tool call, and give the model the reason."""
        self._decision, self._reason = "deny", reason

    def answer(self) -> Answer:
        message = "\n".join(self._for_person)[:MAX_OUTPUT_LENGTH]
        return Answer(self._context(), message, self._decision, self._reason)

    def _context(self) -> str:
        held = DiskQueue(self.state, "held", self.event.session, self.event.subagent)
        room = MAX_OUTPUT_LENGTH if self.event.reaches_model else 0
        waiting = list(self._for_model)
        # A state folder that cannot be written must not cost the answer.
        with suppress(OSError):
            waiting += held.take() if room else []
        told = []
        for block in dict.fromkeys(waiting):
            if len(block) <= room:
                told.append(block)
                room -= len(block) + 1
            else:
                with suppress(OSError):
                    held.put(block)
        return "\n".join(told)


def state_of(connection: dict) -> Path:
    """A connection's folder, which stays the same when its token is replaced."""
    return folder_for(*(connection[name] for name in ("url", "org", "agent", "scope")))


def has_hooks(tool: str, connection: dict) -> bool:
    """Whether the person agreed to hooks. A teammate may have committed the settings for them."""
    return bool(connection) and connection.get("hooks", tool == "claude-code")


def hook_for(tool: str, event: Event) -> Hook | None:
    """Return the hook for an event, or None if the repository is not connected."""
    if os.environ.get(INSIDE_SCRIBE):
        return None
    settings = Repository(event.project).settings()
    connection = credentials.connection(tool, settings)
    chosen_scope = os.environ.get("TEAMLORE_SCOPE")
    if has_hooks(tool, connection) and chosen_scope in (None, "", connection["scope"]):
        url, token, scope = (connection[name] for name in ("url", "token", "scope"))
        hook = Hook(tool, event, url=url, token=token, scope=scope, state=state_of(connection))
        hook.token_has_default_scope = True
        if "repository" in connection:
            hook.loader["repository"] = connection["repository"]
        if connection.get("scribe"):
            hook.scribe_connection = credentials.connection_file(tool, settings)
        return hook
    scope = chosen_scope or (os.environ.get("TEAMLORE_TOKEN") and settings.get("scope"))
    if not scope:
        return None
    url, token = credentials.resolve()
    return Hook(tool, event, url=url, token=token, scope=scope, state=folder_for(token, scope))

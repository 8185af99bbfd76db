"""What happens in a coding agent and what a hook answers, in terms that fit every tool."""

from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from teamlore_client.hooks.tool_calls import ToolCall


class Kind(Enum):
    SESSION_START = auto()
    SUBAGENT_START = auto()
    PROMPT = auto()
    BEFORE_TOOL = auto()
    AFTER_TOOL = auto()
    TOOL_FAILED = auto()
    STOP = auto()
    COMPACTION = auto()
    END = auto()


class Event(NamedTuple):
    kind: Kind
    session: str = ""
    # The id of the subagent that this happens in, or that is starting.
    subagent: str = ""
    # Where the session began. The agent may since have moved, even into another repository.
    project: Path = Path()
    # Why a session starts. After "compact" and "clear", the model has lost what it was told.
    source: str = ""
    # What the person typed, without private text or what the tool added.
    prompt: str = ""
    call: ToolCall | None = None
    transcript: Path | None = None
    # What was said, from a tool that has no transcript to read: id, role, content and at.
    messages: Sequence[dict] = ()
    # Whether the answer to this event can add context, show a message, and ask for permission.
    reaches_model: bool = False
    reaches_person: bool = False
    can_ask: bool = False
    # Another tool that is running this tool's hooks.
    host: str = ""


class Answer(NamedTuple):
    context: str = ""
    message: str = ""
    # "ask", "deny", or empty to leave the decision to the tool.
    decision: str = ""
    reason: str = ""

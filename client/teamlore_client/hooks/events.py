"""What happens in a coding agent and what a hook answers, in terms that fit every tool."""

from enum import Enum, auto
from pathlib import Path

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


class Event:
    """An adapter fills in what its tool reports."""

    def __init__(self, kind: Kind, session: str = "", *, project: Path = Path()) -> None:
        self.kind = kind
        self.session = session
        # Where the session began. The agent may since have moved, even into another repository.
        self.project = project
        # The id of the subagent that this happens in, or that is starting.
        self.subagent = ""
        # Why a session starts. After "compact" and "clear", the model has lost what it was told.
        self.source = ""
        # What the person typed, without private text or what the tool added.
        self.prompt = ""
        self.call: ToolCall | None = None
        self.transcript: Path | None = None
        # What was said, from a tool that has no transcript to read: id, role, content and at.
        self.messages: list[dict] = []
        # Whether the answer to this event can add context, show a message, and ask for permission.
        self.reaches_model = self.reaches_person = self.can_ask = False
        # Another tool that is running this tool's hooks.
        self.host = ""


class Answer:
    def __init__(
        self, context: str = "", message: str = "", decision: str = "", reason: str = ""
    ) -> None:
        self.context = context
        self.message = message
        # "ask", "deny", or empty to leave the decision to the tool.
        self.decision = decision
        self.reason = reason

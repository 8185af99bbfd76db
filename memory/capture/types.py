"""The plain values that a reader is given and returns.

An extracted note is only a suggestion. Filing chooses its scope and its authority.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

# A note with less confidence than this is proposed for review instead of published.
PUBLISH_CONFIDENCE = 0.6
SPEAKING_ROLES = ("user", "assistant")
# The role of a passage of a document, which a careful reader is given in place of a message.
DOCUMENT_ROLE = "document"


@dataclass(frozen=True, kw_only=True)
class Turn:
    """One message. `role` is user, assistant, tool or system."""

    id: str
    role: str
    text: str
    name: str = ""
    # In the speaker's own offset from UTC.
    at: datetime | None = None


class Quote(NamedTuple):
    """A span of one turn's text."""

    turn_id: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Relation:
    subject: str
    predicate: str
    object: str


@dataclass(frozen=True, kw_only=True)
class ExtractedNote:
    """One point worth remembering, worded to stand alone."""

    kind: str
    text: str
    # The first is by the speaker who makes the point. Erasure reaches only what is quoted.
    quotes: tuple[Quote, ...]
    confidence: float
    reason: str = ""
    alternatives: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    relation: Relation | None = None
    # What brought this about, in words. Filing links it to a memory that says so, if any.
    cause: str = ""
    occurred_at: datetime | None = None
    due_at: datetime | None = None
    valid_until: datetime | None = None
    # The speaker's own taste or private life, rather than the project's business.
    personal: bool = False
    # It says "I", so filing puts the speaker's name before it.
    first_person: bool = False
    # It corrects something said or done earlier.
    correction: bool = False
    # It reports a task done or a question answered.
    closes: bool = False

    @property
    def quote(self) -> Quote:
        return self.quotes[0]


@dataclass(frozen=True, kw_only=True)
class Retraction:
    """The speaker takes back what they said, or says that a rule has ended."""

    quote: Quote
    # The words that identify the target. If empty, the target is what was said last.
    about: str
    # It may mean any rule of the scope, and not only a note on this conversation.
    lifts: bool = False
    # It may reach further back than the speaker's last turn.
    reaches_back: bool = False


Found = ExtractedNote | Retraction

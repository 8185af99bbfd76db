"""What an extractor reads and returns. No database and no model: plain values only.

A draft is a suggestion. The job that stores it chooses the scope and the authority.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

# A draft with less confidence than this is proposed for review instead of published.
PUBLISH_CONFIDENCE = 0.6


@dataclass(frozen=True, kw_only=True)
class Turn:
    """One message. `role` is user, assistant, tool or system."""

    id: str
    role: str
    text: str
    name: str = ""
    at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """A stretch of one conversation, oldest first.

    Only `new` turns yield drafts. `earlier` turns were read before, and explain the new ones.
    """

    new: Sequence[Turn]
    earlier: Sequence[Turn] = ()


@dataclass(frozen=True, kw_only=True)
class Relation:
    subject: str
    predicate: str
    object: str


@dataclass(frozen=True, kw_only=True)
class Draft:
    """One point worth remembering, worded to stand alone."""

    kind: str
    text: str
    # The first id is the new turn whose speaker makes the point; `quote` is a span of its text.
    # Any others explain it, such as the proposal that was turned down.
    source_ids: tuple[str, ...]
    quote: str
    extractor: str
    confidence: float
    reason: str = ""
    # The sentence before the quote, where the text repeats it to stand alone.
    lead_in: str = ""
    # The spans of the other turns that it draws on. Without any, it draws on all of them.
    explaining_quotes: tuple[str, ...] = ()
    alternatives: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    relation: Relation | None = None
    # What brought this about, in words. The job links it to a memory that says so, if any.
    cause: str = ""
    occurred_at: datetime | None = None
    due_at: datetime | None = None
    valid_until: datetime | None = None
    # The speaker's own taste or private life, rather than the project's business.
    personal: bool = False
    # It puts right something said or done earlier.
    correction: bool = False
    # It reports a task done or a question answered. The job finds which, by the draft's text.
    closes: bool = False


@dataclass(frozen=True, kw_only=True)
class Extraction:
    """An extractor's answer. `notice` tells people why a lesser extractor stood in, if one did."""

    drafts: Sequence[Draft] = field(default_factory=tuple)
    notice: str = ""


class Extractor(Protocol):
    def __call__(self, excerpt: Excerpt) -> Extraction: ...

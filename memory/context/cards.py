"""A card is one candidate for a context. Lanes say where it goes, and what share it may have."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from memory.context.notes import Note
from memory.context.skills import TrackRecord
from permissions.models import Scope


class Lane(StrEnum):
    """In the order of the text: those that change least from call to call come first."""

    PROFILE = "profile"
    RULES = "rules"
    PINS = "pins"
    STATE = "state"
    PREFERENCES = "preferences"
    IMPORTANT = "important"
    RECALLED = "recalled"
    SKILLS = "skills"
    EVIDENCE = "evidence"
    MESSAGES = "messages"
    RECAP = "recap"
    RECENT = "recent"
    CALLER = "caller"


# When there is too little room for all, lanes get tokens in these proportions.
WEIGHTS = {
    Lane.PROFILE: 6.0,
    Lane.RULES: 3.0,
    Lane.PINS: 3.0,
    Lane.STATE: 3.0,
    Lane.PREFERENCES: 1.0,
    Lane.IMPORTANT: 5.0,
    Lane.RECALLED: 3.0,
    Lane.SKILLS: 2.0,
    Lane.EVIDENCE: 2.0,
    Lane.MESSAGES: 3.0,
    Lane.RECAP: 2.0,
    Lane.RECENT: 4.0,
    Lane.CALLER: 3.0,
}


class Skip(StrEnum):
    BUDGET = "over_budget"
    WEAK = "weak_match"
    DUPLICATE = "duplicate"
    OTHER_TOPIC = "other_topic"
    TIER = "above_tier"
    UNVERIFIED = "unverified_skill"
    FAILING = "failing_skill"
    EMPTY = "empty"


class Line(NamedTuple):
    text: str
    tokens: int
    truncated: bool


@dataclass(eq=False, slots=True)
class Card:
    id: str
    # "memory", "message", "document" or "caller".
    source: str
    lane: Lane
    # A Note, a Message, a document's Hits with the best first, or an OwnLane.
    record: Any
    scope: Scope | None
    # Within a lane, the highest is admitted first.
    score: float = 0.0
    reasons: list[str] = field(default_factory=list)
    # How much a memory has to do with the task, from 0 to 1.
    nearness: float = 0.0
    # Where the passage that matched begins, for a message that must be shortened.
    focus: int = 0
    # The ids of the memories that it contradicts, and of the one that it caused.
    conflicts: tuple[str, ...] = ()
    led_to: str = ""
    track_record: TrackRecord | None = None
    # One of these two is set in the end.
    line: Line | None = None
    skip: Skip | None = None

    @property
    def note(self) -> Note:
        return self.record

    @property
    def kind(self) -> str:
        return self.record.kind if self.source == "memory" else self.source

    @property
    def lane_name(self) -> str:
        return self.record.name if self.lane == Lane.CALLER else self.lane.value

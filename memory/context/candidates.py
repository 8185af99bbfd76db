"""A candidate is one record that may go into a context. Its lane is its section of the text."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from memory.context.skills import TrackRecord
from memory.models import TaskState
from memory.search.context_store import ContextRow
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


LANE_ORDER = {lane: index for index, lane in enumerate(Lane)}
# When there is too little room for everything, lanes get tokens in these proportions.
LANE_WEIGHTS = {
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


class SkipReason(StrEnum):
    BUDGET = "over_budget"
    WEAK = "weak_match"
    DUPLICATE = "duplicate"
    OTHER_TOPIC = "other_topic"
    OTHER_FILES = "other_files"
    TIER = "above_tier"
    UNVERIFIED = "unverified_skill"
    FAILING = "failing_skill"
    EMPTY = "empty"


@dataclass(frozen=True, eq=False)
class ContextCandidate:
    id: str
    # "memory", "message", "document" or "caller".
    source: str
    # By source: a ContextRow, a Message, a document's Hits with the best first, or a CallerLane.
    record: Any
    scope: Scope | None
    lane: Lane
    # Within a lane, the highest is admitted first.
    score: float = 0.0
    # How related a memory is to the task, from 0 to 1.
    similarity: float = 0.0
    reasons: tuple[str, ...] = ()
    skip: SkipReason | None = None
    # It is for files that the task may not touch, so it gets only the room that is left over.
    is_spare: bool = False
    # The lanes whose shares of the budget may pay for it. By default, only its own.
    paid_by: tuple[Lane, ...] = ()
    # Where the matching passage of a message begins. A shortened message starts there.
    match_start: int = 0
    # Whether another candidate contradicts it.
    disputed: bool = False
    # Whether a decision that it rests on has changed since somebody looked at it.
    has_changed_cause: bool = False
    # The id of the memory that it caused.
    led_to: str = ""
    track_record: TrackRecord | None = None
    task: TaskState | None = None

    @property
    def memory(self) -> ContextRow:
        return self.record

    @property
    def kind(self) -> str:
        return self.record.kind if self.source == "memory" else self.source

    @property
    def lane_name(self) -> str:
        return self.record.name if self.lane == Lane.CALLER else self.lane.value


@dataclass(frozen=True)
class ListItem:
    """A candidate as it appears in the text."""

    candidate: ContextCandidate
    text: str
    tokens: int
    truncated: bool


def best_first(candidate: ContextCandidate) -> tuple:
    """A sort key for memories. Ties go by age and then by text, before the random id."""
    memory = candidate.memory
    return -candidate.score, -memory.occurred_at.timestamp(), memory.text, candidate.id

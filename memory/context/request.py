"""What a caller asks of `/context`, and the presets that a recovery tier stands for."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from lorecore import limits
from lorecore.errors import Invalid
from memory.access import ScopeFilter
from memory.context import tokens
from memory.models import Conversation
from memory.search.query import LONGEST_QUERY
from permissions.actor import Actor
from permissions.models import Scope

DEFAULT_BUDGET = 2_000
SMALLEST_BUDGET = 50
LARGEST_BUDGET = 1_000_000
MOST_CALLER_LANES = 50


class Preset(NamedTuple):
    budget: int
    # How many of the conversation's newest messages it may hold.
    messages: int
    recap: bool


# By recovery tier. A call that names no tier has the first.
PRESETS = {
    None: Preset(DEFAULT_BUDGET, messages=200, recap=False),
    0: Preset(1_000, messages=0, recap=False),
    1: Preset(10_000, messages=50, recap=False),
    2: Preset(15_000, messages=50, recap=True),
    3: Preset(100_000, messages=20_000, recap=True),
}
FULL_LOG = 3


class WindowUsage(NamedTuple):
    """The caller's own context window, in tokens."""

    used: int
    size: int


class CallerLane(NamedTuple):
    name: str
    text: str


@dataclass(frozen=True, kw_only=True)
class ContextRequest:
    scope: str | None = None
    task: str = ""
    budget: int | None = None
    reserve: int = 0
    tier: int | None = None
    topic: str = ""
    conversation: str = ""
    # The coding tool that asks. What it reads from the repository by itself is left out.
    tool: str = ""
    repository: str = ""
    # The files that the task touches. If None, those that it names.
    files: Sequence[str] | None = None
    window: WindowUsage | None = None
    lanes: Sequence[CallerLane] = ()

    def __post_init__(self) -> None:
        if self.tier not in PRESETS:
            raise Invalid(f"tier: choose one from 0 to {FULL_LOG}.")
        if len(self.task) > LONGEST_QUERY:
            length = len(self.task)
            raise Invalid(f"task: it may have {LONGEST_QUERY:,} characters, and has {length:,}.")
        if self.allowance(self.tier) < SMALLEST_BUDGET:
            raise Invalid(
                f"budget: less the reserve, it leaves {self.allowance(self.tier):,} tokens, "
                f"and nothing fits in under {SMALLEST_BUDGET}.",
                code="budget_too_small",
            )
        limits.check_size("lanes", len(self.lanes), MOST_CALLER_LANES, "items")
        if len({lane.name for lane in self.lanes}) < len(self.lanes):
            raise Invalid("lanes: two have the same name.")

    @property
    def query(self) -> str:
        return self.task.strip() or self.topic.strip()

    def allowance(self, tier: int | None) -> int:
        """The most tokens that the text may have. Only the full log goes past its tier's size."""
        free = (PRESETS[self.tier].budget if self.budget is None else self.budget) - self.reserve
        return free if tier in (None, FULL_LOG) else min(free, PRESETS[tier].budget)


@dataclass(frozen=True)
class ContextCall:
    """A request with its names looked up. Every stage reads it."""

    actor: Actor
    request: ContextRequest
    scope: Scope
    scope_filter: ScopeFilter
    conversation: Conversation | None
    now: datetime
    # The tier that is served, and the most tokens that the text may have.
    tier: int | None
    allowance: int
    # Why the reload guard lowered the tier: "loop", "window" or "".
    lowered_by: str = ""

    @property
    def room(self) -> int:
        """The allowance in the tokeniser's own tokens."""
        return tokens.room_in(self.allowance)

"""A memory's freshness. It is computed on demand, so running decay twice changes nothing."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from memory.kinds import POLICY, RULES
from memory.models import Memory, Signal
from permissions.models import Policy, Scope

# Multiplies half-lives. Under the fast policy, an unused ordinary fact lasts exactly a year.
PACE: dict[str, float] = {Policy.FAST: 0.675, Policy.BALANCED: 1.0, Policy.STABLE: 3.0}
HOT, WARM = 0.8, 0.4
# Three half-lives. Below this the decay job archives a memory.
FADED = 0.125
# Bounds on the factors by which use and feedback multiply a half-life.
MOST_FROM_USE = 3.0
FEEDBACK_BOUNDS = (0.25, 2.0)
STALE_DAYS = 365

Temperature = Literal["hot", "warm", "cold"]


@dataclass(frozen=True, slots=True)
class DecayFields:
    """The fields that decide how a memory fades, for rows that are lighter than the model."""

    scope: Scope
    signals: dict[str, int]
    kind: str
    key: str
    pinned: bool
    verbatim: bool
    importance: float
    occurred_at: datetime
    last_used_at: datetime | None
    use_count: int
    gone: list[str]


Ageing = Memory | DecayFields


def half_life_days(memory: Ageing) -> float | None:
    """None if the memory never fades."""
    base = POLICY[memory.kind].half_life_days
    if base is None or memory.pinned or memory.verbatim:
        return None
    from_importance = 4 ** (2 * memory.importance - 1)
    from_use = min(1 + math.log2(1 + memory.use_count) / 2, MOST_FROM_USE)
    # A keyed memory holds a current value, so it lasts twice as long.
    from_key = 2 if memory.key else 1
    pace = PACE[memory.scope.policy]
    return base * pace * from_importance * from_use * from_key * _from_feedback(memory)


def idle_days(memory: Ageing, now: datetime) -> float:
    since = max(memory.occurred_at, memory.last_used_at or memory.occurred_at)
    return max((now - since).total_seconds(), 0) / 86400


def freshness(memory: Ageing, now: datetime) -> float:
    """1 when it is new or just used, and half of that after each half-life."""
    half_life = half_life_days(memory)
    return 1.0 if half_life is None else 0.5 ** (idle_days(memory, now) / half_life)


def temperature(memory: Ageing, now: datetime) -> Temperature:
    value = freshness(memory, now)
    return "hot" if value >= HOT else "warm" if value >= WARM else "cold"


def is_stale(memory: Ageing, now: datetime) -> bool:
    """Whether the memory may be out of date. A pinned one never fades, but can still go stale."""
    if memory.gone:
        return True
    said = memory.signals
    if said.get(Signal.WRONG, 0) + said.get(Signal.STALE, 0) > said.get(Signal.USEFUL, 0):
        return True
    is_old = idle_days(memory, now) > STALE_DAYS * PACE[memory.scope.policy]
    return temperature(memory, now) == "cold" or (is_old and memory.kind not in RULES)


def _from_feedback(memory: Ageing) -> float:
    if not memory.signals:
        return 1.0
    counts = {signal: memory.signals.get(signal, 0) for signal in Signal}
    for_it = counts[Signal.USEFUL] + counts[Signal.SUCCEEDED]
    against = 2 * (counts[Signal.WRONG] + counts[Signal.STALE]) + counts[Signal.FAILED]
    lowest, highest = FEEDBACK_BOUNDS
    return min(max((2 + for_it) / (2 + against), lowest), highest)

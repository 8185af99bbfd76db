"""Which memories a newcomer most needs. Nothing here reads the database."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from memory.kinds import RULES
from memory.models import Authority
from memory.text.boilerplate import ROUTINE_SHARE, boilerplate_shares

RECENT = timedelta(days=90)
DUE_SOON = timedelta(days=14)
PINNED = 10.0


@dataclass(slots=True)
class Candidate:
    """The columns that choosing and grouping need, with only the start of the text."""

    id: UUID
    kind: str
    topic: str
    entities: list[str]
    importance: float
    pinned: bool
    authority: str
    use_count: int
    occurred_at: datetime
    due_at: datetime | None
    text: str
    is_explained: bool
    is_stale: bool
    weight: float = 0.0
    # Much of its wording is that of many others.
    is_routine: bool = False


def weightiest_first(candidates: Sequence[Candidate], now: datetime) -> list[Candidate]:
    """Sets each one's weight. Ties keep the order given."""
    shares = boilerplate_shares([one.text for one in candidates])
    for one, routine in zip(candidates, shares, strict=True):
        one.is_routine = routine >= ROUTINE_SHARE and not one.pinned
        one.weight = PINNED * one.pinned + _weight(one, now) * (1 - 0.9 * routine**0.5)
    return sorted(candidates, key=lambda one: -one.weight)


def _weight(one: Candidate, now: datetime) -> float:
    is_unconfirmed = one.authority in (Authority.INFERRED, Authority.EXTERNAL)
    # A rule is as binding at any age.
    recency = 1 if one.kind in RULES else 0.5 ** max((now - one.occurred_at) / RECENT, 0)
    boosts = (
        0.3 * one.is_explained
        + 0.2 * recency
        + 0.1 * min(math.log2(1 + one.use_count), 4)
        + 0.5 * bool(one.due_at and one.due_at < now + DUE_SOON)
    )
    return (one.importance + boosts) * (0.7 if is_unconfirmed else 1) * (0.5 if one.is_stale else 1)

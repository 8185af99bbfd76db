"""Whether a skill may be offered. Its track record starts when its steps last changed."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from memory import access
from memory.models import Feedback, Signal
from permissions.actor import Actor

# A skill is withdrawn after this many failures in a row, or this many in its last ten runs.
FAILURES_IN_A_ROW = 3
FAILURES_IN_TEN = 7


@dataclass(frozen=True)
class TrackRecord:
    approved: bool = False
    # True for a success, oldest first.
    outcomes: tuple[bool, ...] = ()

    @property
    def standing(self) -> str:
        """`verified`, `unverified` or `failing`."""
        in_a_row = self.outcomes[-FAILURES_IN_A_ROW:].count(False) == FAILURES_IN_A_ROW
        if in_a_row or self.outcomes[-10:].count(False) >= FAILURES_IN_TEN:
            return "failing"
        return "verified" if self.approved or any(self.outcomes) else "unverified"

    @property
    def reliability(self) -> float:
        """The share of its runs that worked, pulled towards a half while they are few."""
        return (sum(self.outcomes) + 1) / (len(self.outcomes) + 2)


def track_records(actor: Actor, skill_ids: Collection[str]) -> dict[str, TrackRecord]:
    """New steps start a new record. So does a person's approval, which is a second chance."""
    steps: dict[UUID, str] = {}
    approved: dict[UUID, bool] = {}
    first_version: dict[UUID, int] = {}
    for skill_id, version, action, steps_hash in access.skill_versions(actor, skill_ids):
        if action == "approved" or steps.get(skill_id) != steps_hash:
            approved[skill_id], first_version[skill_id] = action == "approved", version
        steps[skill_id] = steps_hash
    runs = Feedback.objects.filter(
        memory__in=list(steps), signal__in=[Signal.SUCCEEDED, Signal.FAILED]
    )
    outcomes = defaultdict(list)
    for skill_id, version, signal in runs.order_by("id").values_list("memory", "version", "signal"):
        if version >= first_version[skill_id]:
            outcomes[skill_id].append(signal == Signal.SUCCEEDED)
    records = {str(key): TrackRecord(approved[key], tuple(outcomes[key])) for key in steps}
    return defaultdict(TrackRecord, records)

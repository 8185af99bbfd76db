"""Whether a skill may be offered. Its record counts from when its steps last changed."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from django.db.models import QuerySet, TextField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import MD5, Coalesce, NullIf

from memory import access
from memory.models import Feedback, Revision, Signal
from permissions.actor import Actor

FAILURES_IN_A_ROW = 3
# Or this many of its last ten runs failed.
FAILURES_IN_TEN = 7


@dataclass
class TrackRecord:
    approved: bool = False
    # True for a success, oldest first.
    outcomes: list[bool] = field(default_factory=list)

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
    skills = access.memories(actor).filter(id__in=skill_ids)
    records: dict[str, TrackRecord] = defaultdict(TrackRecord)
    steps: dict[str, str] = {}
    counts_from: dict[str, int] = {}
    for skill_id, version, action, digest in _versions(skills):
        key = str(skill_id)
        if action == "approved" or steps.get(key) != digest:
            records[key] = TrackRecord(approved=action == "approved")
            counts_from[key] = version
        steps[key] = digest
    outcomes = Feedback.objects.filter(
        memory__in=list(steps), signal__in=[Signal.SUCCEEDED, Signal.FAILED]
    )
    rows = outcomes.order_by("id").values_list("memory", "version", "signal")
    for skill_id, version, signal in rows:
        if version >= counts_from[str(skill_id)]:
            records[str(skill_id)].outcomes.append(signal == Signal.SUCCEEDED)
    return records


def _versions(skills: QuerySet) -> QuerySet:
    """With no body, a skill's text is its steps. Only digests leave the history."""
    body = NullIf(KT("snapshot__body"), Value("", TextField()), output_field=TextField())
    steps = MD5(Coalesce(body, KT("snapshot__text"), output_field=TextField()))
    versions = Revision.objects.filter(memory__in=skills).order_by("version")
    return versions.values_list("memory", "version", "action", steps)

"""What a scope's memory has done for it, week by week. It is only counts, and visible rules."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from django.db.models import Case, Count, Q, Sum, Value, When
from django.db.models.functions import TruncDate
from django.utils import timezone

from memory import access
from memory.models import Effect, Memory, Status
from memory.models.memories import FADING_JOBS, Withdrawal
from memory.models.tidyings import MOVED_AWAY
from permissions.actor import Actor
from permissions.models import Scope, ScopeKind
from permissions.roles import Role

DEFAULT_WEEKS = 12
MOST_WEEKS = 52
LISTED = 10


@dataclass(frozen=True)
class Counts:
    actions_stopped: int = 0
    lessons_delivered: int = 0
    notices_delivered: int = 0
    # What capture wrote, by how it stands now.
    captured_kept: int = 0
    captured_waiting: int = 0
    captured_dropped: int = 0

    @property
    def captured(self) -> int:
        return self.captured_kept + self.captured_waiting + self.captured_dropped

    @property
    def kept_share(self) -> float | None:
        """Of those that no longer wait for review."""
        settled = self.captured_kept + self.captured_dropped
        return self.captured_kept / settled if settled else None


class Counted(NamedTuple):
    memory: Memory
    times: int


@dataclass(frozen=True)
class Impact:
    scope: Scope
    total: Counts
    # By each one's Monday in UTC, oldest first. The last is this week so far.
    weeks: dict[date, Counts]
    rules: list[Counted]
    lessons: list[Counted]


MEASURES: dict[str, str] = {
    Effect.STOPPED: "actions_stopped",
    Effect.DELIVERED: "lessons_delivered",
}


def impact(*, actor: Actor, scope: str | None = None, weeks: int = DEFAULT_WEEKS) -> Impact:
    """For the scope's admins. Records that they cannot see are in no count."""
    target = access.get_scope(actor, scope, need=Role.ADMIN)
    this_week = _monday(timezone.now().date())
    tallies: dict[date, Counter[str]] = {
        this_week - timedelta(weeks=ago): Counter() for ago in reversed(range(weeks))
    }
    first = min(tallies)
    effects = access.effect_counts(actor, target).filter(day__gte=first)
    notices = access.notice_counts(actor).filter(scope=target, day__gte=first)
    by_day = effects.values_list("day", "effect").annotate(Sum("count"))
    rows = [
        *((day, MEASURES[effect], count) for day, effect, count in by_day),
        *((day, "notices_delivered", count) for day, count in notices.values_list("day", "count")),
        *_captured(actor, target, first),
    ]
    for day, measure, count in rows:
        # A machine whose clock is ahead may have counted into next week.
        tallies[min(_monday(day), this_week)][measure] += count

    # This page gets shown to others, so it names not even the admin's own private memories.
    is_shared = Q(memory__scope__kind__in=[ScopeKind.PROJECT, ScopeKind.ORG])
    named = effects.filter(is_shared | Q(memory__scope=target), memory__restricted=False)

    def most(effect: Effect) -> list[Counted]:
        sums = named.filter(effect=effect).values_list("memory").annotate(times=Sum("count"))
        times = dict(sums.order_by("-times", "memory__content_hash")[:LISTED])
        found = access.memories(actor).select_related("scope").in_bulk(times)
        return [Counted(found[key], count) for key, count in times.items() if key in found]

    return Impact(
        scope=target,
        total=Counts(**sum(tallies.values(), Counter())),
        weeks={monday: Counts(**tally) for monday, tally in tallies.items()},
        rules=most(Effect.STOPPED),
        lessons=most(Effect.DELIVERED),
    )


def _captured(actor: Actor, scope: Scope, first: date) -> list[tuple[date, str, int]]:
    """One that was replaced, finished, moved or left to fade was kept while it mattered."""
    is_gone = Q(status__in=[Status.ARCHIVED, Status.ERASED])
    fate = Case(
        When(status=Status.PROPOSED, then=Value("captured_waiting")),
        When(is_gone & Q(archived_by_job__in=FADING_JOBS), then=Value("captured_kept")),
        When(provenance__has_key=MOVED_AWAY, then=Value("captured_kept")),
        When(is_gone, then=Value("captured_dropped")),
        default=Value("captured_kept"),
    )
    # No person judged a note that a reader took back or worded anew.
    by_capture = [why for why in Withdrawal.values if why != Withdrawal.BY_SPEAKER]
    was_redone = Q(provenance__has_key="withdrawn", provenance__withdrawn__in=by_capture)
    notes = access.captured(actor, scope).exclude(was_redone & is_gone)
    notes = notes.filter(created_at__gte=datetime.combine(first, time.min, UTC))
    dated = notes.annotate(day=TruncDate("created_at", tzinfo=UTC), fate=fate)
    return list(dated.values_list("day", "fate").annotate(Count("id")))


def _monday(day: date) -> date:
    return day - timedelta(day.weekday())

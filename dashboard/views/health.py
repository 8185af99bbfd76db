"""Charts of how a scope's memory grows, cools and is used."""

import heapq
from collections import Counter
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Count, Q, QuerySet
from django.db.models.fields.json import KT
from django.utils import timezone

from dashboard import charts
from dashboard.pages import Context, Outcome, action
from dashboard.views.jobs import start_job
from dashboard.views.memories import RELATED
from dashboard.views.scopes import ScopePage
from memory import access, freshness
from memory.kinds import RULES, Kind
from memory.models import Call, Memory, Status
from memory.upkeep import decay
from memory.upkeep.protection import expendable

WEEKS = 12
LISTED = 6
FADED_LISTED = 10
# Named after the kind whose colour each group has.
GROUPS: dict[str, tuple[str, list[str]]] = {
    Kind.CONSTRAINT: ("Rules", sorted(RULES)),
    Kind.DECISION: ("Decisions", [Kind.DECISION]),
    Kind.TASK: ("Questions, tasks and plans", [Kind.QUESTION, Kind.TASK, Kind.PLAN]),
    Kind.FACT: ("Facts and lessons", [Kind.FACT, Kind.LESSON]),
    Kind.SKILL: ("Skills and preferences", [Kind.SKILL, Kind.PREFERENCE]),
    Kind.SUMMARY: ("Episodes and summaries", [Kind.EPISODE, Kind.SUMMARY]),
}


@dataclass(frozen=True, slots=True)
class DecayRow(freshness.DecayFields):
    """Loading 10,000 whole memories would take seconds."""

    id: UUID
    provenance: dict[str, str] = field(kw_only=True)


class Health(ScopePage):
    template = "scopes/health.html"
    tab = "health"

    def context(self) -> Context:
        now = timezone.now()
        active = self.own_memories.filter(status=Status.ACTIVE)
        temperatures = Counter(dict.fromkeys(("hot", "warm", "cold"), 0))
        aged = self._decay_fields(active)
        temperatures.update(freshness.temperature(one, now) for one in aged)
        most_used = list(active.filter(use_count__gt=0).order_by("-use_count", "id")[:LISTED])
        uses = charts.shares([memory.use_count for memory in most_used])
        return {
            "total": temperatures.total(),
            "temperatures": charts.stacked(temperatures, temperatures.total()),
            "most_used": list(zip(most_used, uses, strict=True)),
            **self._growth(now),
            **self._caught(),
            **self._fading(aged, now),
        }

    @action()
    def run_decay(self) -> Outcome:
        return start_job(self, name="decay", scope=self.scope.label)

    def _decay_fields(self, memories: QuerySet[Memory]) -> list[DecayRow]:
        _scope, *columns, _provenance = (each.name for each in fields(DecayRow))
        rows = memories.values_list(KT("provenance__form"), *columns)
        return [DecayRow(self.scope, *values, provenance={"form": form}) for form, *values in rows]

    def _growth(self, now: datetime) -> Context:
        """How many memories there were at the end of each week, whatever their status is now."""
        ends = [now - timedelta(weeks=ago) for ago in reversed(range(WEEKS))]
        counts = {
            f"week{at}": Count("id", filter=Q(occurred_at__lte=end)) for at, end in enumerate(ends)
        }
        learnt = self.own_memories.filter(published=True).exclude(status=Status.ERASED)
        by_kind = {row["kind"]: row for row in learnt.values("kind").annotate(**counts)}
        weeks = [
            {
                group: sum(by_kind[kind][week] for kind in kinds if kind in by_kind)
                for group, (_, kinds) in GROUPS.items()
            }
            for week in counts
        ]
        highest = sum(weeks[-1].values())
        return {
            "learnt": highest,
            "learnt_this_week": highest - sum(weeks[-2].values()),
            "legend": [
                (group, GROUPS[group][0], count) for group, count in weeks[-1].items() if count
            ],
            "weeks": [
                (end, sum(week.values()), charts.stacked(week, highest))
                for end, week in zip(ends, weeks, strict=True)
            ],
        }

    def _caught(self) -> Context:
        """The rules that blocked actions, by the person's own traces. Others' are private."""
        checks = access.traces(self.actor).filter(
            call=Call.CHECK, scope_ids__contains=[self.scope.id]
        )
        blocked = checks.filter(verdict="blocked").annotate(rule=KT("served__0__id"))
        times = {
            UUID(rule): count for rule, count in blocked.values_list("rule").annotate(Count("id"))
        }
        rules = sorted(self.own_memories.filter(id__in=times), key=lambda rule: -times[rule.id])
        counts = [times[rule.id] for rule in rules]
        return {
            "checks": checks.count(),
            "caught": sum(counts),
            "blocking_rules": list(zip(rules, counts, charts.shares(counts), strict=True))[:LISTED],
        }

    def _fading(self, aged: list[Any], now: datetime) -> Context:
        unprotected = set(expendable(self.actor, self.scope, now).values_list("id", flat=True))
        faded = [
            (freshness.freshness(one, now), one.id)
            for one in aged
            if one.id in unprotected and decay.has_faded(one, now)
        ]
        most_faded = [memory_id for _, memory_id in heapq.nsmallest(FADED_LISTED, faded)]
        listed = self.own_memories.filter(id__in=most_faded).select_related(*RELATED)
        return {"fading": len(faded), "most_faded": listed.order_by("occurred_at")}

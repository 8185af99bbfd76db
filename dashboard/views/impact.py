"""Charts of what a scope's memory has done, for its admins."""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from django import forms

from dashboard import charts
from dashboard.forms import Form
from dashboard.pages import Context
from dashboard.views.scopes import ScopePage
from memory.briefings.impact import DEFAULT_WEEKS, MOST_WEEKS, Counted, Counts, impact

SPANS = {DEFAULT_WEEKS: "12 weeks", 26: "6 months", MOST_WEEKS: "A year"}
# A chart's segments, each named after the class that has its colour.
STOPPED = {"rejection": "actions_stopped"}
DELIVERED = {"lesson": "lessons_delivered", "decision": "notices_delivered"}
CAPTURED = {"lesson": "captured_kept", "warm": "captured_waiting", "rejection": "captured_dropped"}


class SpanForm(Form):
    weeks = forms.TypedChoiceField(choices=SPANS.items(), coerce=int, required=False)


class Column(NamedTuple):
    monday: date
    total: int
    spans: list[charts.Span]


class Impact(ScopePage):
    template = "briefings/impact.html"
    tab = "impact"

    def context(self) -> Context:
        weeks = self.filters(SpanForm).cleaned_data.get("weeks") or DEFAULT_WEEKS
        made = impact(actor=self.actor, scope=self.scope.label, weeks=weeks)
        return {
            "weeks": weeks,
            "spans": SPANS,
            "total": made.total,
            "stopped": _columns(made.weeks, STOPPED),
            "delivered": _columns(made.weeks, DELIVERED),
            "captured": _columns(made.weeks, CAPTURED),
            "rules": _ranking(made.rules),
            "lessons": _ranking(made.lessons),
        }


def _columns(weeks: Mapping[date, Counts], segments: Mapping[str, str]) -> list[Column]:
    """Empty if there is nothing to chart."""
    values = {
        monday: {name: getattr(counts, measure) for name, measure in segments.items()}
        for monday, counts in weeks.items()
    }
    highest = max(sum(week.values()) for week in values.values())
    return [
        Column(monday, sum(week.values()), charts.stacked(week, highest))
        for monday, week in values.items()
        if highest
    ]


def _ranking(counted: list[Counted]) -> list[tuple[Counted, float]]:
    return list(zip(counted, charts.shares([one.times for one in counted]), strict=True))

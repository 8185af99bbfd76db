"""The event log: as a live feed, as an audit table, and as a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest, StreamingHttpResponse

from dashboard import activity_text
from dashboard.choices import all_members, known_scopes
from dashboard.forms import Day, Form, Select
from dashboard.pages import PAGE_SIZE, Context, Page
from memory.text.normalising import normalised
from memory.write import retention
from permissions.models import Audience, Event
from permissions.names import split_principal, split_scope

COLUMNS = ("at", "type", "actor", "acting_for", "scope", "object", "detail")


class FeedForm(Form):
    scope = Select(known_scopes, blank="Everywhere", label="Where", required=False)
    who = Select(all_members, blank="Anyone", required=False)

    def apply(self, events: QuerySet[Event]) -> QuerySet[Event]:
        if self.errors:
            return events.none()
        if label := self.cleaned_data["scope"]:
            kind, slug = split_scope(label)
            events = events.filter(scope__kind=kind, scope__slug=slug)
        if label := self.cleaned_data["who"]:
            kind, slug = split_principal(label)
            events = events.filter(
                Q(author__kind=kind, author__slug=slug)
                | Q(acting_for__kind=kind, acting_for__slug=slug)
            )
        return events


class AuditForm(FeedForm):
    what = forms.ChoiceField(
        choices=[("", "Rights"), ("memory", "Memories"), ("all", "Everything")],
        required=False,
    )
    since = Day("From")
    until = Day("To", end=True)

    def apply(self, events: QuerySet[Event]) -> QuerySet[Event]:
        chosen = self.cleaned_data
        if not chosen.get("what"):
            events = events.filter(retention.AUDIT_TRAIL)
        elif chosen["what"] == "memory":
            events = events.filter(audience=Audience.MEMORY)
        bounds = {"at__gte": chosen.get("since"), "at__lte": chosen.get("until")}
        return super().apply(events.filter(**{name: at for name, at in bounds.items() if at}))


class Activity(Page):
    template = "activity.html"
    section = "activity"
    live = True
    form_class: type[FeedForm] = FeedForm

    def context(self) -> Context:
        form = self.filters(self.form_class)
        events = form.apply(activity_text.visible(self.actor))
        before = self.request.GET.get("before", "")
        feed = activity_text.feed_page(self.actor, events, before=before, size=PAGE_SIZE)
        return {"filters": form, "feed": feed}


class Audit(Activity):
    template = "admin/audit.html"
    section = "audit"
    live = False
    form_class = AuditForm

    def context(self) -> Context:
        return super().context() | {"oldest_kept": retention.oldest_kept()}


class AuditExport(Audit):
    def get(self, request: HttpRequest) -> StreamingHttpResponse:  # type: ignore[override]
        form = self.filters(AuditForm)
        if form.errors:
            return self.show(status=400)  # type: ignore[return-value]
        events = form.apply(activity_text.visible(self.actor))
        response = StreamingHttpResponse(_lines(events), content_type="text/csv; charset=utf-8")
        response["Content-Disposition"] = 'attachment; filename="teamlore-audit.csv"'
        return response


def escape_formula(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    start = normalised("NFKC", cell).lstrip()
    return f"'{cell}" if start.startswith(("=", "+", "-", "@")) or cell[:1].isspace() else cell


def _lines(events: QuerySet[Event]) -> Iterator[str]:
    # The byte order mark tells Excel that this is UTF-8.
    yield "\ufeff" + _line(COLUMNS)
    for event in events.iterator(chunk_size=1_000):
        yield _line(
            (
                event.at.isoformat(),
                event.type,
                event.author_label,
                event.acting_for_label or "",
                event.scope.label if event.scope else "",
                str(event.object_id or ""),
                # Where the list separator is a semicolon, one inside a cell would start a new one.
                activity_text.detail_of(event).replace(";", " |"),
            )
        )


def _line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(escape_formula, cells))
    return line.getvalue()

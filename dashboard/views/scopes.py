"""A scope's memories, shown as one document."""

from collections import Counter
from typing import Any, NamedTuple

from django import forms
from django.db.models import Count, F, Q, QuerySet, Window
from django.db.models.functions import RowNumber
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from dashboard import inbox, memory_messages
from dashboard.forms import Form, HiddenList
from dashboard.pages import Context, Outcome, Page, action
from dashboard.views.memories import RELATED
from dashboard.views.memory_forms import AddForm, parse_versions
from dashboard.views.tidying import report
from lorecore import limits
from lorecore.errors import Conflict, Problem
from memory import access
from memory.access.tasks import live_claims
from memory.kinds import POLICY, RULES
from memory.models import Memory, Status
from memory.write import lifecycle
from memory.write.drafts import Draft
from memory.write.remember import remember
from memory.write.revise import revise
from memory.write.tidying import changes
from permissions import directory
from permissions.roles import Role

SHOWN_OF_A_KIND = 15
ORDER = (F("pinned").desc(), F("occurred_at").desc(), F("id").asc())
STATUS_TITLES = {
    Status.ACTIVE: "Current",
    Status.PROPOSED: "Proposed",
    Status.RESOLVED: "Resolved",
    Status.SUPERSEDED: "Replaced",
    Status.ARCHIVED: "Archived",
}
# The document's headings in their order, by the name that the URL uses for each.
SECTIONS: dict[str, tuple[str, list[str]]] = {
    "rules": ("Rules", sorted(RULES)),
    **{kind: (policy.section, [kind]) for kind, policy in POLICY.items() if kind not in RULES},
}
LINKED = "linked"
DONE = {"pin": "Pinned", "unpin": "Unpinned", "restrict": "Restricted", "restore": "Restored"}
TABS = (
    *("overview", "memory", "timeline", "entities"),
    *("conversations", "documents", "health", "cases"),
)


class Section(NamedTuple):
    name: str
    heading: str
    total: int
    memories: list[Memory]


class ViewForm(Form):
    status = forms.ChoiceField(choices=STATUS_TITLES.items(), required=False)
    section = forms.ChoiceField(
        choices=[(name, name) for name in (*SECTIONS, LINKED)], required=False
    )


class BulkForm(Form):
    change = forms.ChoiceField(
        choices=[(name, name) for name in (*DONE, "archive")],
        widget=forms.HiddenInput,
    )
    selected = HiddenList(error_messages={"required": "Tick the memories to change first."})

    def clean_selected(self) -> dict[str, int]:
        return parse_versions(self.cleaned_data["selected"])


class ScopePage(Page):
    """One of the tabs of a scope."""

    tab: str
    # An organisation's admins manage every project, and read only those that they have joined.
    needs_a_role = True

    def load(self, scope: str) -> None:
        self.scope = directory.get_scope(self.actor, scope)
        self.section = self.scope.label
        if self.needs_a_role:
            access.get_scope(self.actor, scope)

    @property
    def own_memories(self) -> QuerySet[Memory]:
        return access.memories(self.actor).filter(scope=self.scope)

    def show(self, *, status: int = 200, **extra: Any) -> HttpResponse:
        role, manages = self.actor.role_on(self.scope), directory.manages(self.actor, self.scope)
        return super().show(
            status=status,
            scope=self.scope,
            role=role,
            may_propose=role >= Role.CONTRIBUTOR and not self.scope.archived_at,
            may_write=role >= Role.WRITER and not self.scope.archived_at,
            tabs=[
                *(TABS if role else ()),
                *(["impact", "subjects"] if role == Role.ADMIN else ()),
                "members",
                *(["settings"] if manages else ()),
            ],
            **extra,
        )


class ScopeDocument(ScopePage):
    template = "scopes/document.html"
    tab = "memory"
    live = True
    needs_a_role = False

    def get(self, request: HttpRequest) -> HttpResponse:
        if not self.actor.role_on(self.scope):
            return redirect("members", self.scope.label)
        return self.show()

    def context(self) -> Context:
        chosen = self.filters(ViewForm).cleaned_data
        status, only = chosen.get("status") or Status.ACTIVE, chosen.get("section")
        totals = list(self.own_memories.values_list("status", "kind").annotate(Count("id")))
        by_status: Counter[str] = Counter()
        for its_status, _, count in totals:
            by_status[its_status] += count
        by_kind = {kind: count for its_status, kind, count in totals if its_status == status}
        context: Context = {
            "status": status,
            "only": only,
            "statuses": [(name, title, by_status[name]) for name, title in STATUS_TITLES.items()],
            "contested": self._contested(),
            "claims": live_claims(self.own_memories),
            "flagged": self._flagged(),
        }
        if not only:
            sections = self._outline(status, by_kind)
            listed = [memory for section in sections for memory in section.memories]
            return context | {"sections": sections, "listed": listed}
        heading, rows = self._section(only, status)
        shown = self.paged(rows.select_related(*RELATED).order_by(*ORDER))
        sections = [Section(only, heading, shown.paginator.count, list(shown))]
        return context | {"sections": sections, "shown": shown, "listed": shown}

    @action(AddForm)
    def add(self, **fields: Any) -> Outcome:
        written = remember(actor=self.actor, draft=Draft(scope=self.scope.label, **fields))
        done = {"created": "Added.", "proposed": "Proposed.", "duplicate": "That was here already."}
        message = memory_messages.with_state(self.actor, done[written.outcome], written.memory)
        query = "" if written.memory.status == Status.ACTIVE else f"?status={written.memory.status}"
        return self.done(message, to=f"{self.request.path}{query}#memory-{written.memory.id}")

    @action(BulkForm)
    def bulk(self, change: str, selected: dict[str, int]) -> Outcome:
        """One that is refused does not stop the rest."""
        limits.check_size("selected", len(selected), limits.BATCH, "memories")
        if change == "archive":
            return report(self, changes.archive(actor=self.actor, versions=selected))
        refusals: Counter[str] = Counter()
        for memory_id, version in selected.items():
            try:
                self._change(change, memory_id, version)
            except Problem as problem:
                is_stale = problem.code == "stale_version"
                refusals["It was changed after you looked." if is_stale else problem.detail] += 1
        done = f"{DONE[change]} {len(selected) - refusals.total()} of {len(selected)}."
        if refusals:
            why = (f"{count} left out. {detail}" for detail, count in refusals.most_common())
            raise Conflict(" ".join([done, *why]))
        return done

    def _change(self, change: str, memory_id: str, version: int) -> None:
        seen: Context = {"actor": self.actor, "memory_id": memory_id, "version": version}
        if change == "restore":
            lifecycle.restore(**seen)
        elif change == "restrict":
            revise(**seen, restricted=True)
        else:
            revise(**seen, pinned=change == "pin")

    def _section(self, name: str, status: str) -> tuple[str, QuerySet[Memory]]:
        if name == LINKED:
            covered = access.memories(
                self.actor, access.scope_filter(self.actor, [self.scope.label])
            )
            return "From linked projects", covered.exclude(scope=self.scope).filter(status=status)
        heading, kinds = SECTIONS[name]
        return heading, self.own_memories.filter(status=status, kind__in=kinds)

    def _outline(self, status: str, by_kind: dict[str, int]) -> list[Section]:
        """The first few of every kind, in one query however many there are."""
        place = Window(RowNumber(), partition_by="kind", order_by=ORDER)
        ranked = self.own_memories.filter(status=status).annotate(place=place)
        firsts = ranked.filter(place__lte=SHOWN_OF_A_KIND).values("id")
        rows = list(
            self.own_memories.filter(id__in=firsts).select_related(*RELATED).order_by(*ORDER)
        )
        sections = [
            Section(
                name,
                heading,
                sum(by_kind.get(kind, 0) for kind in kinds),
                [memory for memory in rows if memory.kind in kinds],
            )
            for name, (heading, kinds) in SECTIONS.items()
        ]
        heading, linked = self._section(LINKED, status)
        first_linked = linked.select_related(*RELATED).order_by(*ORDER)[:SHOWN_OF_A_KIND]
        sections.append(Section(LINKED, heading, linked.count(), list(first_linked)))
        return [section for section in sections if section.memories]

    def _flagged(self) -> set:
        edges = access.changed_causes(self.actor).filter(source__scope=self.scope)
        return set(edges.values_list("source", flat=True))

    def _contested(self) -> set:
        here = Q(source__scope=self.scope) | Q(target__scope=self.scope)
        pairs = inbox.conflicts(self.actor).filter(here).values_list("source", "target")
        return {memory_id for pair in pairs for memory_id in pair}

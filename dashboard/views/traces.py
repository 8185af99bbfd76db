"""Traces of past calls, evaluation cases, and the playground."""

from collections import defaultdict
from typing import Any

from django import forms
from django.db.models import Count
from django.urls import reverse

from dashboard import charts
from dashboard.choices import held_scopes, member_choices, scope_choices
from dashboard.forms import Form, HiddenList, Line, Select, TextArea
from dashboard.pages import Context, Outcome, Page, action, row_action
from dashboard.views.scopes import ScopePage
from lorecore import limits
from memory import access
from memory.api.search_presenters import present_check, present_recall
from memory.context import cases, traces
from memory.context.candidates import SkipReason
from memory.context.request import DEFAULT_BUDGET, LARGEST_BUDGET, ContextRequest
from memory.context.service import build_context
from memory.models import Call
from memory.rules.service import check
from memory.search.query import LONGEST_QUERY
from memory.search.service import recall
from memory.write.cases import delete_case, save_case
from permissions import directory
from permissions.actor import Actor
from permissions.names import as_ids, split_principal

CANDIDATES = 6
MOST_SKIPPED = 200
SKIPS: dict[str, str] = {
    SkipReason.BUDGET: "There was no room in the budget",
    SkipReason.WEAK: "Too weak a match",
    SkipReason.DUPLICATE: "Another says the same",
    SkipReason.OTHER_TOPIC: "Belongs to another topic",
    SkipReason.OTHER_FILES: "It is only for other files",
    SkipReason.TIER: "Above the tier that was asked for",
    SkipReason.UNVERIFIED: "A skill that nobody has verified",
    SkipReason.FAILING: "A skill that keeps failing",
    SkipReason.EMPTY: "Empty",
}


class TraceFilter(Form):
    who = forms.ChoiceField(required=False)
    call = forms.ChoiceField(choices=[("", "Any"), *Call.choices], required=False)
    words = Line("Query contains", required=False)

    def prepare_for(self, actor: Actor) -> None:
        agents = directory.principals(actor).filter(owner=actor.principal)
        callers = [actor.require_person("see traces"), *agents]
        self.set_choices("who", [("", "You and your agents"), *member_choices(callers)])


class FindForm(Form):
    find = Line("Look for another", required=False, max_length=LONGEST_QUERY)


class ExternalCheckboxes(forms.MultipleHiddenInput):
    """Renders nothing, since the page puts a checkbox beside each record."""

    def format_value(self, value: Any) -> list:  # type: ignore[override]
        return []


class MissForm(Form):
    query = TextArea("The question to test")
    scope = Select(held_scopes, label="Save it in")
    note = Line("Note", required=False)
    expected = HiddenList(required=False, widget=ExternalCheckboxes)


class TryForm(Form):
    text = TextArea("Question, action or task", required=False)
    call = forms.ChoiceField(
        choices=[
            (Call.RECALL.value, "Recall: what is known about this?"),
            (Call.CHECK.value, "Check: does this action break a rule?"),
            (Call.CONTEXT.value, "Context: what would an agent be given for this task?"),
        ],
        initial=Call.RECALL.value,
        widget=forms.RadioSelect,
    )
    scope = Select(held_scopes)
    budget = forms.IntegerField(
        label="Token budget, for context",
        initial=DEFAULT_BUDGET,
        min_value=1,
        max_value=LARGEST_BUDGET,
    )

    def clean(self) -> None:
        if self.cleaned_data.get("text") == "" and self.cleaned_data.get("call") != Call.CONTEXT:
            self.add_error("text", "Type something to try.")


class Traces(Page):
    template = "traces/list.html"
    section = "traces"

    def context(self) -> Context:
        form = self.filters(TraceFilter)
        rows = access.traces(self.actor).select_related("author", "acting_for").defer("skipped")
        if who := form.cleaned_data.get("who"):
            kind, slug = split_principal(who)
            rows = rows.filter(author__kind=kind, author__slug=slug)
        if call := form.cleaned_data.get("call"):
            rows = rows.filter(call=call)
        if words := form.cleaned_data.get("words"):
            rows = rows.filter(query__icontains=words)
        shown = self.paged(rows.order_by("-created_at", "id"))
        counts = traces.served_counts(self.actor, list(shown))
        return {"filters": form, "shown": shown, "rows": list(zip(shown, counts, strict=True))}


class OneTrace(Page):
    template = "traces/trace.html"
    section = "traces"

    def load(self, id: str) -> None:
        self.trace = access.get_trace(self.actor.across_subjects(), id)
        self.actor = self.actor.about(self.trace.subject)

    def initial(self, name: str) -> Context:
        covered = scope_choices(one for one in self.actor.scopes if one.id in self.trace.scope_ids)
        return {"query": self.trace.query, "scope": covered[0][0] if covered else None}

    def context(self) -> Context:
        served, skipped = traces.entries(self.actor, self.trace)
        lanes, reasons = defaultdict(list), defaultdict(list)
        for entry in served:
            lanes[entry.row.get("lane", "")].append(entry)
        for entry in skipped[:MOST_SKIPPED]:
            reasons[SKIPS.get(entry.row["reason"], entry.row["reason"])].append(entry)
        details = self.trace.details
        spent = {lane: details["lanes"].get(lane, 0) for lane in lanes if "lanes" in details}
        return {
            "trace": self.trace,
            "lanes": [(lane, spent.get(lane), entries) for lane, entries in lanes.items()],
            "spans": charts.stacked(spent, details.get("budget", 0)),
            "skipped": dict(reasons),
            "skipped_count": len(skipped),
            **self._candidates(),
        }

    @action(MissForm)
    def miss(self, **fields: Any) -> Outcome:
        details = self.trace.details
        budget = details["budget"] - details["reserve"] if "budget" in details else None
        case = save_case(actor=self.actor, budget=budget, **fields)
        if not fields["expected"]:
            message = "Saved, but nothing was ticked, so this case is not run."
            return self.partly_done(message, to=reverse("cases", args=[case.scope.label]))
        return self.done("Saved as a case.", to=reverse("cases", args=[case.scope.label]))

    def _candidates(self) -> Context:
        """What an earlier Find offered and the person ticked stays in the list."""
        finder = self.filters(FindForm)
        sent = self.request.POST or self.request.GET
        ticked = sent.getlist("expected")[: limits.LIST_ITEMS]
        ids = [key for value in ticked for key in as_ids(value)]
        kept = traces.current_entries(self.actor, ids) if ids else {}
        context: Context = {"finder": finder, "ticked": ticked, "kept": kept.values()}
        if not (wanted := finder.cleaned_data.get("find")):
            return context
        found = recall(
            actor=self.actor, query=wanted, archived=True, limit=CANDIDATES, record_trace=False
        )
        fresh = {hit.id: hit for hit in found.hits if str(hit.id) not in kept}
        return context | {"candidates": fresh.values(), "found_nothing": not found.hits}


class Cases(ScopePage):
    template = "scopes/cases.html"
    tab = "cases"

    def context(self) -> Context:
        rows = access.cases(self.actor).filter(scope=self.scope).select_related("author")
        counted = rows.annotate(expects=Count("expectations")).order_by("-created_at", "id")
        return {"shown": self.paged(counted)}

    @action()
    def rerun(self) -> Outcome:
        results = cases.rerun(actor=self.actor, scope=self.scope.label)
        records = traces.current_entries(
            self.actor, {key for one in results for key in one.missing}
        )
        return self.show(
            results=[(one, [records.get(str(key)) for key in one.missing]) for one in results],
            passed=sum(not one.missing for one in results),
        )

    remove = row_action(delete_case, "case_id", "The case is deleted.")


class Playground(Page):
    template = "traces/playground.html"
    section = "playground"

    @action(TryForm)
    def run(self, text: str, call: str, scope: str, budget: int) -> Outcome:
        """It answers as the API does to a token whose default scope this is."""
        around = (self.actor.org_scope, self.actor.own_scope)
        scopes = [scope, *(one.label for one in around if one)]
        reply: Any
        if call == Call.RECALL:
            reply = present_recall(self.actor, recall(actor=self.actor, query=text, scopes=scopes))
        elif call == Call.CHECK:
            reply = present_check(self.actor, check(actor=self.actor, action=text, scopes=scopes))
        else:
            request = ContextRequest(scope=scope, task=text, budget=budget)
            reply = build_context(actor=self.actor, request=request)
            return self.show(call=call, reply=reply, budget=budget)
        rows = reply.get("results") or reply.get("matches")
        return self.show(call=call, reply=reply, rows=rows, budget=budget)

"""Erasure. It cannot be undone, so each kind shows what would go before it goes."""

from typing import Any

from django import forms
from django.db.models import Q, QuerySet

from dashboard.forms import (
    KINDS,
    Day,
    Form,
    Hidden,
    Line,
    administered,
    member_choices,
    past_and_present,
    scope_choices,
)
from dashboard.pages import Context, Outcome, Page, action
from dashboard.views.memories import RELATED
from memory import access
from memory.access import MemoryFilter
from memory.models import Edge, EdgeType, Memory, Status
from memory.write import bulk, erase, sweeps
from permissions import directory
from permissions.actor import Actor
from permissions.errors import Forbidden
from permissions.models import Principal
from permissions.roles import Role

PREVIEWED = 10


class SetElsewhere(forms.HiddenInput):
    """Always drawn empty, or the Preview button of a refused form would erase."""

    def format_value(self, value: Any) -> None:
        return None


class SweepForm(Form):
    """It only previews, until the button on the preview sends it again with this set."""

    confirmed = Hidden(required=False, widget=SetElsewhere)


class ValueForm(SweepForm):
    value = Line("Exact text", help_text="A leaked password, say, or a customer’s name.")
    scope = forms.ChoiceField(label="Where", required=False)

    def offer(self, actor: Actor) -> None:
        managed = scope_choices(directory.managed_scopes(actor))
        self.choices("scope", [("", "Everywhere that you manage"), *managed])


class FilterForm(SweepForm):
    scope = forms.ChoiceField(label="Where")
    kind = forms.ChoiceField(choices=[("", "Any"), *KINDS], required=False)
    author = forms.ChoiceField(label="Written by", required=False)
    entity = Line("About the entity", required=False)
    since = Day("From")
    until = Day("To", end=True)

    def offer(self, actor: Actor) -> None:
        self.choices("scope", [("", "Choose…"), *scope_choices(administered(actor))])
        self.choices("author", [("", "Anyone"), *member_choices(past_and_present(actor))])


class PersonForm(SweepForm):
    person = forms.ChoiceField(help_text="Those who have left are here too.")
    extent = forms.ChoiceField(
        label="What",
        choices=[
            ("", "Only their own memory"),
            ("all", "All that they said or wrote, in projects too"),
        ],
        required=False,
    )

    def offer(self, actor: Actor) -> None:
        persons = past_and_present(actor).filter(kind=Principal.Kind.PERSON)
        self.choices("person", [("", "Choose…"), *member_choices(persons)])


class Erasure(Page):
    template = "admin/erasure.html"
    section = "erasure"

    @action(ValueForm)
    def by_value(self, value: str, scope: str, confirmed: str) -> Outcome:
        scopes = [scope] if scope else []
        erased = sweeps.erase_value(
            actor=self.actor, value=value, scopes=scopes, dry_run=not confirmed
        )
        swept = (
            [directory.get_scope(self.actor, scope)]
            if scope
            else directory.managed_scopes(self.actor)
        )
        holds_it = Q(text__icontains=value) | Q(reason__icontains=value) | Q(body__icontains=value)
        return self._outcome(erased, access.memories(self.actor).filter(holds_it, scope__in=swept))

    @action(FilterForm)
    def by_filter(self, scope: str, kind: str, confirmed: str, **rest: Any) -> Outcome:
        by = MemoryFilter(scope=[scope], kind=[kind] if kind else [], **rest)
        erased = sweeps.erase_matching(actor=self.actor, by=by, dry_run=not confirmed)
        return self._outcome(erased, bulk.matching(self.actor, by))

    @action(PersonForm)
    def by_person(self, person: str, extent: str, confirmed: str) -> Outcome:
        if not extent:
            own = MemoryFilter(scope=[person])
            erased = sweeps.erase_matching(actor=self.actor, by=own, dry_run=not confirmed)
            return self._outcome(erased, Memory.objects.none())
        erased = sweeps.erase_person(actor=self.actor, username=person, dry_run=not confirmed)
        them = past_and_present(self.actor).filter(kind="person", slug=person.partition(":")[2])
        theirs = Q(author__in=them) | Q(acting_for__in=them)
        return self._outcome(erased, access.memories(self.actor).filter(theirs))

    def _outcome(self, erased: sweeps.Erased, matches: QuerySet[Memory]) -> Outcome:
        if erased.receipt:
            return (
                f"Erased. Memories: {erased.memories:,}. Messages: {erased.messages:,}. "
                f"Documents: {erased.documents:,}. The audit log has the receipt."
            )
        left = matches.exclude(status=Status.ERASED).select_related(*RELATED)
        form = self.forms[self.request.POST["do"]]
        return self.show(
            erased=erased, previewed=form, sample=left.order_by("-created_at")[:PREVIEWED]
        )


class EraseMemory(Page):
    template = "memories/erase.html"

    def load(self, id: str) -> None:
        self.memory = access.get_memory(self.actor, id)
        self.section = self.memory.scope.label
        if access.role_on(self.actor, self.memory) < Role.ADMIN:
            raise Forbidden(f"Erasing needs the admin role on {self.memory.scope}.")

    def context(self) -> Context:
        drawn = Edge.objects.filter(type=EdgeType.DERIVED_FROM, target=self.memory).values("source")
        derived = access.memories(self.actor).filter(id__in=drawn).exclude(status=Status.ERASED)
        return {
            "memory": self.memory,
            "derived": derived.select_related(*RELATED),
            "passages": self.memory.citations.filter(
                message__in=access.messages(self.actor)
            ).count(),
        }

    @action()
    def erase(self) -> Outcome:
        erase.erase(actor=self.actor, memory_id=self.memory.id)
        return self.done("Erased for good.", to=f"/memories/{self.memory.id}")

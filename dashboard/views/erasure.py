"""Erasure. It cannot be undone, so each form shows a preview first."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django import forms

from dashboard.choices import KINDS, administered_scopes, all_members, scope_choices
from dashboard.forms import Day, Form, Hidden, Line, Select
from dashboard.pages import Context, Outcome, Page, action
from dashboard.views.memories import RELATED
from dashboard.views.memory_forms import OptionalVersionForm
from lorecore.errors import Conflict, Forbidden
from memory import access, contention
from memory.access import MemoryFilter
from memory.models import EdgeType, Status
from memory.write.erasure import by_filter, by_person, by_value, erase
from memory.write.erasure.plan import Erased
from permissions import directory
from permissions.actor import Actor
from permissions.roles import Role

HIDDEN = "Also erase what I cannot see"


class AlwaysEmptyInput(forms.HiddenInput):
    """If a refused form kept this value, its Preview button would erase."""

    def format_value(self, value: Any) -> None:
        return None


class SweepForm(Form):
    """It only previews until the preview's button sends it again with `confirmed` set."""

    confirmed = Hidden(required=False, widget=AlwaysEmptyInput)
    fingerprint = Hidden(required=False, widget=AlwaysEmptyInput)


class ValueForm(SweepForm):
    value = Line(
        "Exact text", secret=True, help_text="A leaked password, say, or a customer’s name."
    )
    scope = forms.ChoiceField(label="Where", required=False)
    inside_words = forms.BooleanField(
        label="Also inside longer words",
        help_text="For a password that follows an option, as in -phunter2, or a name with a "
        "suffix. With it, “Mark” matches “benchmark” and “marketing” too, so look through the "
        "preview first.",
        required=False,
    )
    include_hidden = forms.BooleanField(
        label=HIDDEN,
        help_text="Other people’s private conversations and searches, and restricted memories. "
        "Across the organisation, their own memory and the projects that you are not in as well. "
        "These are neither shown nor counted.",
        required=False,
    )

    def prepare_for(self, actor: Actor) -> None:
        managed = scope_choices(directory.managed_scopes(actor))
        whole = "The whole organisation" if actor.is_org_admin else "Everywhere that you manage"
        self.set_choices("scope", [("", whole), *managed])


class FilterForm(SweepForm):
    scope = Select(administered_scopes, blank="Choose…", label="Where")
    kind = forms.ChoiceField(choices=[("", "Any"), *KINDS], required=False)
    author = Select(all_members, blank="Anyone", label="Written by", required=False)
    entity = Line("About the entity", required=False)
    since = Day("From")
    until = Day("To", end=True)
    include_hidden = forms.BooleanField(
        label=HIDDEN,
        help_text="Only with a whole scope: its restricted memories and other people’s private "
        "conversations. These are neither shown nor counted.",
        required=False,
    )


class PersonForm(SweepForm):
    person = Select(
        partial(all_members, kind="person"),
        blank="Choose…",
        help_text="Former members are listed too.",
    )
    extent = forms.ChoiceField(
        label="What",
        choices=[
            ("", "Only their own memory"),
            ("all", "All that they said or wrote, in projects too"),
        ],
        required=False,
    )


class Erasure(Page):
    template = "admin/erasure.html"
    section = "erasure"

    def context(self) -> Context:
        return {"locked": contention.held_long(directory.managed_scopes(self.actor))}

    @action(ValueForm)
    def by_value(self, scope: str, **rest: Any) -> Outcome:
        return self._run(by_value.erase_value, scopes=[scope] if scope else [], **rest)

    @action(FilterForm)
    def by_filter(self, scope: str, kind: str, **rest: Any) -> Outcome:
        filters = {name: rest.pop(name) for name in ("author", "entity", "since", "until")}
        by = MemoryFilter(scope=[scope], kind=[kind] if kind else [], **filters)
        return self._run(by_filter.erase_matching, by=by, **rest)

    @action(PersonForm)
    def by_person(self, person: str, extent: str, **rest: Any) -> Outcome:
        if extent:
            return self._run(by_person.erase_person, username=person, **rest)
        own = MemoryFilter(scope=[person])
        return self._run(by_filter.erase_matching, by=own, include_hidden=True, **rest)

    def _run(
        self, erasure: Callable[..., Erased], confirmed: str, fingerprint: str, **request: Any
    ) -> Outcome:
        try:
            erased = erasure(
                actor=self.actor, dry_run=not confirmed, previewed=fingerprint, **request
            )
        except Conflict as problem:
            if problem.code != "stale_preview":
                raise
            return self._preview(erasure(actor=self.actor, dry_run=True, **request), stale=True)
        return _summary(erased) if erased.receipt else self._preview(erased)

    def _preview(self, erased: Erased, stale: bool = False) -> Outcome:
        sample = access.memories(self.actor).filter(id__in=erased.sample).select_related(*RELATED)
        return self.show(
            status=Conflict.status if stale else 200,
            stale=stale,
            erased=erased,
            previewed=self.forms[self.request.POST["do"]],
            sample=sample.order_by("-created_at"),
        )


def _summary(erased: Erased) -> str:
    hidden = "was erased too, and is not counted" if erased.include_hidden else "was not searched"
    return (
        f"Erased. Memories: {erased.memories:,}. Messages: {erased.messages:,}. "
        f"Documents: {erased.documents:,}. Copies: {erased.derived:,}. "
        f"Other records: {erased.others:,}. What you cannot see {hidden}. "
        "The audit log has the receipt."
    )


class EraseMemory(Page):
    template = "memories/erase.html"

    def load(self, id: str) -> None:
        self.memory = access.get_memory(self.actor, id)
        self.section = self.memory.scope.label
        if access.role_on(self.actor, self.memory) < Role.ADMIN:
            raise Forbidden(f"Erasing needs the admin role on {self.memory.scope}.")

    def context(self) -> Context:
        edges = access.edges(self.actor).filter(type=EdgeType.DERIVED_FROM, target=self.memory)
        derived = access.memories(self.actor).filter(id__in=edges.values("source"))
        return {
            "memory": self.memory,
            "derived": derived.exclude(status=Status.ERASED).select_related(*RELATED),
            "passages": access.citations(self.actor).filter(memory=self.memory).count(),
        }

    @action(OptionalVersionForm)
    def erase(self, version: int | None) -> Outcome:
        erase.erase(actor=self.actor, memory_id=self.memory.id, version=version)
        return self.done("Erased for good.", to=f"/memories/{self.memory.id}")

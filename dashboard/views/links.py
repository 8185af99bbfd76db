"""Links between projects, each with a preview of what would cross."""

from datetime import datetime
from typing import Any

from django import forms
from django.db import transaction
from django.urls import reverse

from dashboard.choices import KINDS, Choices, administered_scopes
from dashboard.forms import Day, Form, Line, RecordVersionForm, Select
from dashboard.pages import Context, Outcome, Page, action, write_action
from dashboard.views.memories import RELATED
from federation import links
from lorecore.errors import Conflict, Forbidden
from memory.kinds import LINKABLE
from permissions import directory, versions
from permissions.actor import Actor
from permissions.models import Link, ScopeKind
from permissions.roles import Role

PREVIEWED = 20


class TermsForm(Form):
    kinds = forms.MultipleChoiceField(
        label="What crosses",
        choices=[choice for choice in KINDS if choice[0] in LINKABLE],
        initial=sorted(LINKABLE),
        widget=forms.CheckboxSelectMultiple,
    )
    expires_at = Day("Last day", end=True, help_text="Leave it empty for no end.")

    def clean_kinds(self) -> list[str] | None:
        kinds = self.cleaned_data["kinds"]
        return None if set(kinds) == LINKABLE else kinds


def _administered_projects(actor: Actor) -> Choices:
    return [choice for choice in administered_scopes(actor) if choice[0].startswith("project:")]


class OfferForm(TermsForm):
    field_order = ["source", "target"]
    source = Select(_administered_projects, label="Share the memory of")
    target = Line("With the project", help_text="Its short name. You need not be a member.")
    target.widget.attrs["list"] = "known-projects"

    def clean_target(self) -> str:
        return "project:" + self.cleaned_data["target"].lower().removeprefix("project:")


def describe(link: Link) -> str:
    return {
        "offered": "Nothing crosses until the link is accepted.",
        "accepted": f"The memories of {link.source.name} are now read in {link.target.name}.",
        "ended": "The link has ended, and nothing crosses.",
        "expired": "The link has expired, and nothing crosses.",
    }[links.state(link)]


class Links(Page):
    template = "admin/links.html"
    section = "links"

    def context(self) -> Context:
        newest = links.visible(self.actor).order_by("-ended_at", "-created_at")
        shown = self.paged(newest)
        return {
            "shown": shown,
            "rows": [(link, links.state(link)) for link in shown],
            "known": directory.scopes(self.actor).filter(kind=ScopeKind.PROJECT).order_by("slug"),
        }

    @action(OfferForm)
    def preview(self, source: str, kinds: list[str] | None, **_: Any) -> Outcome:
        self.forms["offer"] = self.forms["preview"]
        crossing = links.preview(actor=self.actor, source=source, kinds=kinds)
        return self.show(is_offering=True, **_sampled(crossing))

    @action(OfferForm)
    def offer(self, **terms: Any) -> Outcome:
        link = links.offer(actor=self.actor, **terms)
        advice = f"Offered. Nothing crosses until an admin of {link.target} accepts."
        return self.done(advice, to=reverse("link", args=[link.id]))


class OneLink(Page):
    template = "admin/link.html"
    section = "links"

    def load(self, id: str) -> None:
        self.link = links.get(self.actor, id)
        self.arguments = {"actor": self.actor, "link_id": self.link.id}

    def initial(self, name: str) -> Context:
        return {
            "kinds": self.link.kinds or sorted(LINKABLE),
            "expires_at": self.local_day(self.link.expires_at),
            "version": versions.of(self.link),
        }

    def context(self) -> Context:
        link = self.link
        context = {
            "link": link,
            "version": versions.of(link),
            "state": links.state(link),
            "may_accept": self.actor.role_on(link.target) == Role.ADMIN,
            "may_change": Role.ADMIN in map(self.actor.role_on, (link.source, link.target)),
        }
        try:
            return context | _sampled(links.preview_link(**self.arguments))
        except (Conflict, Forbidden) as problem:
            return context | {"no_preview": problem.detail}

    accept = write_action(links.accept, describe, RecordVersionForm)

    @action(TermsForm, RecordVersionForm)
    def change(self, kinds: list[str] | None, expires_at: datetime | None, version: str) -> Outcome:
        # The form holds only a day, so an expiry that was left alone must keep its hour.
        moved = self.local_day(expires_at) != self.local_day(self.link.expires_at)
        expiry: Context = {"expires_at": expires_at} if moved else {}
        with transaction.atomic():
            link = links.change(**self.arguments, kinds=kinds, version=version, **expiry)
            self.require_confirmation("Change the terms?", self._costs(link), button="Change them")
        return f"Saved. {describe(link)}"

    end = write_action(links.end, describe)

    def _costs(self, changed: Link) -> list[str]:
        if self.link.accepted_at and not changed.accepted_at:
            return ["These terms are wider, so nothing will cross until they are accepted again."]
        is_changed = versions.of(changed) != versions.of(self.link)
        if is_changed and self.actor.role_on(changed.source) < Role.ADMIN:
            return [f"Only an admin of {changed.source.name} can widen the terms again."]
        return []


def _sampled(preview: links.Preview) -> Context:
    newest = preview.memories.select_related(*RELATED).order_by("-pinned", "-occurred_at", "id")
    return {
        "crossing": {
            "total": sum(preview.by_kind.values()),
            "by_kind": preview.by_kind,
            "memories": newest[:PREVIEWED],
        }
    }

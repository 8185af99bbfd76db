"""The home page, and the list of projects."""

from datetime import timedelta

from django import forms
from django.db.models import Count, Max, Q
from django.urls import reverse
from django.utils import timezone

from dashboard import activity_text, single_sign_on
from dashboard.forms import Form, Line
from dashboard.pages import Context, Outcome, Page, action
from lorecore import limits
from memory import access
from memory.briefings.overview import PARTS
from memory.kinds import RULES
from memory.models import Status
from permissions import directory, projects, slugs
from permissions.actor import Actor
from permissions.models import Policy, Scope, ScopeKind

RECENT_EVENTS = 8
RESET_SHOWN_FOR = timedelta(days=7)
POLICIES = [
    (Policy.BALANCED.value, "Balanced"),
    (Policy.STABLE.value, "Stable: fades slowly"),
    (Policy.FAST.value, "Fast: fades soon"),
]


class NamedProjectForm(Form):
    name = Line("Project name", max_length=limits.NAME, placeholder="Billing")


class ProjectForm(NamedProjectForm):
    slug = Line("Short name", required=False, help_text="For tools. It never changes.")
    policy = forms.ChoiceField(label="Unused memory", choices=POLICIES)


class Home(Page):
    template = "home.html"
    section = "home"
    live = True

    def context(self) -> Context:
        events = activity_text.visible(self.actor)
        resets = events.filter(
            type="person.password_reset",
            object_id=self.person.id,
            at__gt=timezone.now() - RESET_SHOWN_FOR,
        )
        return {
            "projects": _with_totals(self.actor, self.menu.projects),
            "feed": activity_text.feed_page(self.actor, events, size=RECENT_EVENTS),
            "has_an_agent": directory.principals(self.actor).filter(owner=self.person).exists(),
            "has_single_sign_on": single_sign_on.is_connected(self.person),
            "reset": resets.first(),
        }


class Projects(Page):
    template = "projects.html"
    section = "projects"

    def context(self) -> Context:
        known = directory.scopes(self.actor).order_by("name")
        return {
            "projects": _with_totals(
                self.actor, [one for one in known if one.kind == ScopeKind.PROJECT]
            ),
            "agent_scopes": [scope for scope in known if scope.kind == ScopeKind.AGENT],
        }

    @action(ProjectForm)
    def create(self, name: str, slug: str, policy: str) -> Outcome:
        scope = projects.create(
            actor=self.actor,
            slug=slug or slugs.for_project(self.actor, name),
            name=name,
            policy=policy,
        )
        return self.done("Created. You are its admin.", to=reverse("scope", args=[scope.label]))


def _with_totals(actor: Actor, scopes: list[Scope]) -> list[Context]:
    current = access.memories(actor).filter(scope__in=scopes, status=Status.ACTIVE)
    totals = current.values("scope").annotate(
        memories=Count("id"),
        rules=Count("id", filter=Q(kind__in=RULES)),
        open=Count("id", filter=Q(kind__in=PARTS["open work"])),
        changed_at=Max("updated_at"),
    )
    by_scope = {row["scope"]: row for row in totals}
    return [
        {**by_scope.get(scope.id, {}), "scope": scope, "role": actor.role_on(scope)}
        for scope in scopes
    ]

"""The setup page: four steps from no project to a connected agent."""

from urllib.parse import urlencode

from django.db import transaction
from django.db.models import Q
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from agents import identities, tokens
from dashboard import snippets
from dashboard.forms import Form, Line
from dashboard.pages import Context, Outcome, Page, action
from dashboard.views.home import NamedProjectForm
from dashboard.views.memories import RELATED
from lorecore import limits
from lorecore.cleaning import clean
from lorecore.errors import Conflict, Invalid
from memory import access
from memory.models import Status
from permissions import directory, grants, projects, slugs
from permissions.actor import Actor
from permissions.roles import HIGHEST_AGENT_ROLE, Role

ARRIVALS_SHOWN = 3


class AgentNameForm(Form):
    name = Line(
        "Agent name",
        max_length=limits.NAME,
        help_text="It is shown as the author of what the agent writes.",
    )


class Start(Page):
    template = "start.html"
    section = "start"

    def load(self) -> None:
        label, slug = (clean(self.request.GET.get(name, "")) for name in ("scope", "agent"))
        self.scope = access.get_scope(self.actor, label) if label else None
        self.own_agents = directory.principals(self.actor).filter(owner=self.person)
        self.agent = self.own_agents.filter(slug=slug).first() if self.scope else None
        self.live = self.agent is not None

    def initial(self, name: str) -> Context:
        return {"name": f"{self.person.slug}-assistant"} if name == "add_agent" else {}

    def context(self) -> Context:
        context = {
            "projects": self.menu.projects,
            "scope": self.scope,
            "agent": self.agent,
            "only_reads": self.scope and self.actor.role_on(self.scope) < Role.CONTRIBUTOR,
        }
        if self.agent is None or self.scope is None:
            return context | {"oauth_snippets": snippets.for_oauth() if self.scope else []}
        issued = tokens.visible(self.actor).filter(principal__owner=self.person)
        own = issued.filter(principal=self.agent, default_scope=self.scope)
        newest = own.order_by("created_at").last()
        since = newest.created_at if newest else timezone.now()
        # Any token issued since then counts, because `lore connect` makes an agent of its own.
        used = issued.filter(created_at__gte=since, last_used_at__isnull=False)
        written = access.memories(self.actor).filter(
            scope=self.scope,
            author__in=used.values("principal"),
            created_at__gte=since,
            status__in=[Status.ACTIVE, Status.PROPOSED],
        )
        newest_first = written.select_related(*RELATED).order_by("-created_at")
        return context | {
            "is_connected": used.exists(),
            "arrivals": list(newest_first[:ARRIVALS_SHOWN]),
            "address": _address(scope=self.scope.label, agent=self.agent.slug),
        }

    @action(NamedProjectForm)
    def add_project(self, name: str) -> Outcome:
        scope = projects.create(
            actor=self.actor, slug=slugs.for_project(self.actor, name), name=name
        )
        return redirect(_address(scope=scope.label))

    @action(AgentNameForm)
    def add_agent(self, name: str) -> Outcome:
        """If the person already has an agent of this name, it gets this project and a new token."""
        if self.scope is None:
            raise Invalid("Choose a project first.")
        label = self.scope.label
        role = min(self.actor.role_on(self.scope), HIGHEST_AGENT_ROLE)
        with transaction.atomic():
            agent = self.own_agents.filter(Q(name__iexact=name) | Q(slug=name)).first()
            if agent is None:
                slug = slugs.for_agent(self.actor, name)
                agent = identities.create(actor=self.actor, slug=slug, name=name)
            if not agent.is_active:
                raise Conflict(
                    f"{agent.name} is suspended. Resume it first, or choose another name."
                )
            if Actor.of(agent).role_on(self.scope) < min(role, Role.CONTRIBUTOR):
                grants.grant(actor=self.actor, principal=agent.label, role=role, scope=label)
            issued = tokens.issue(
                actor=self.actor,
                agent=agent.slug,
                for_me=True,
                default_scope=label,
                name=self.scope.name,
            )
        self.agent, self.live = agent, True
        return self.show(snippets=snippets.for_token(issued.secret, label))


def _address(**parameters: str) -> str:
    return f"{reverse('start')}?{urlencode(parameters)}"

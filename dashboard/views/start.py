"""The setup page: four steps from no project to a connected agent."""

from urllib.parse import urlencode

from django.db import transaction
from django.shortcuts import redirect
from django.urls import reverse

from agents import identities, tokens
from dashboard import snippets
from dashboard.forms import Form, Line, slug_from
from dashboard.pages import Context, Outcome, Page, action
from dashboard.views.home import NamedProjectForm
from dashboard.views.memories import RELATED
from lorecore import limits
from lorecore.cleaning import clean
from lorecore.errors import Conflict, Invalid
from memory import access
from permissions import directory, grants, projects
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
        self.scope = access.get_scope(self.actor, label, need=Role.CONTRIBUTOR) if label else None
        self.own_agents = directory.principals(self.actor).filter(owner=self.person)
        self.agent = self.own_agents.filter(slug=slug).first() if self.scope else None
        self.live = self.agent is not None

    def initial(self, name: str) -> Context:
        return {"name": f"{self.person.slug}-assistant"} if name == "add_agent" else {}

    def context(self) -> Context:
        usable = [one for one in self.menu.projects if self.actor.role_on(one) >= Role.CONTRIBUTOR]
        context = {"projects": usable, "scope": self.scope, "agent": self.agent}
        if self.agent is None or self.scope is None:
            return context | {"oauth_snippets": snippets.for_oauth() if self.scope else []}
        # Any of the person's agents, since `lore connect` makes one of its own.
        written = access.memories(self.actor).filter(
            scope=self.scope, author__owner=self.person, created_at__gte=self.agent.created_at
        )
        return context | {
            "arrivals": written.select_related(*RELATED).order_by("-created_at")[:ARRIVALS_SHOWN],
            "address": _address(scope=self.scope.label, agent=self.agent.slug),
        }

    @action(NamedProjectForm)
    def add_project(self, name: str) -> Outcome:
        scope = projects.create(actor=self.actor, slug=slug_from(name), name=name)
        return redirect(_address(scope=scope.label))

    @action(AgentNameForm)
    def add_agent(self, name: str) -> Outcome:
        """If the person already has an agent of this name, it gets this project and a new token."""
        if self.scope is None:
            raise Invalid("Choose a project first.")
        slug, label = slug_from(name), self.scope.label
        role = min(self.actor.role_on(self.scope), HIGHEST_AGENT_ROLE)
        with transaction.atomic():
            agent = self.own_agents.filter(slug=slug).first()
            agent = agent or identities.create(actor=self.actor, slug=slug, name=name)
            if not agent.is_active:
                raise Conflict(f"{agent} is suspended. Resume it first, or choose another name.")
            if Actor.of(agent).role_on(self.scope) < Role.CONTRIBUTOR:
                grants.grant(actor=self.actor, principal=agent.label, role=role, scope=label)
            issued = tokens.issue(
                actor=self.actor, agent=slug, for_me=True, default_scope=label, name=self.scope.name
            )
        self.agent, self.live = agent, True
        return self.show(snippets=snippets.for_token(issued.secret, label))


def _address(**parameters: str) -> str:
    return f"{reverse('start')}?{urlencode(parameters)}"

"""The page on which a person lets an OAuth client act for them."""

from django import forms
from django.http import HttpResponse

from agents.oauth import consent, redirects
from agents.oauth.authorization import Authorization, InvalidAuthorization
from dashboard.choices import scope_title
from dashboard.forms import Form, RoleField
from dashboard.pages import Context, Outcome, Page, action, leave_for
from lorecore.errors import Problem
from permissions.actor import Actor
from permissions.models import Scope
from permissions.roles import HIGHEST_AGENT_ROLE, Role

ROLES = [
    (Role.READER.label, "Reader: it only reads"),
    (Role.CONTRIBUTOR.label, "Contributor: what it writes waits for review"),
    (Role.WRITER.label, "Writer: what it writes is shared at once"),
]


class ConsentForm(Form):
    scopes = forms.MultipleChoiceField(
        label="What it may use",
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
        help_text="It can also read what the whole organisation shares.",
    )
    role = RoleField(
        HIGHEST_AGENT_ROLE,
        label="Its role",
        widget=forms.RadioSelect,
        help_text="Where your own role is lower, it gets yours.",
    )

    def prepare_for(self, actor: Actor) -> None:
        offered = consent.offered_scopes(actor)
        self.set_choices("scopes", [(scope.label, _describe(actor, scope)) for scope in offered])
        self.set_choices("role", ROLES)


class Consent(Page):
    template = "account/consent.html"

    def load(self) -> None:
        self.authorization = Authorization(self.actor, self.request)

    def initial(self, name: str) -> Context:
        return {"role": Role.CONTRIBUTOR.label}

    def context(self) -> Context:
        asked = self.authorization.request
        return {"asked": asked, "agent": consent.earlier_agent(self.actor, asked)}

    def refuse(self, problem: Problem) -> HttpResponse:
        """Anyone can register an address, so an error never redirects to one by itself."""
        back = problem.back if isinstance(problem, InvalidAuthorization) else ""
        context = {"problem": problem, "back": back, "host": redirects.host_of(back)}
        return self.render("account/consent_refused.html", context, problem.status)

    @action(ConsentForm)
    def allow(self, scopes: list[str], role: Role) -> Outcome:
        return self._return_to(self.authorization.allow(scopes=scopes, role=role))

    @action()
    def deny(self) -> Outcome:
        return self._return_to(self.authorization.deny())

    def _return_to(self, address: str) -> HttpResponse:
        return leave_for(self.request, address, self.authorization.request.redirect_host)


def _describe(actor: Actor, scope: Scope) -> str:
    if scope == actor.own_scope:
        return "Your own, private memory"
    return f"{scope_title(scope)} (you: {actor.role_on(scope).label})"

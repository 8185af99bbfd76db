"""Agents and tokens."""

from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.db import transaction
from django.db.models import Count, Max
from django.urls import reverse
from django.utils import timezone

from agents import identities, recovery, tokens
from agents.unreverted import scopes_left_out
from dashboard import activity_text, diffs, preferences, snippets
from dashboard.choices import held_scopes, person_choices, scope_title
from dashboard.forms import (
    Checkboxes,
    Day,
    Form,
    Line,
    Moment,
    RoleField,
    RowForm,
    Select,
)
from dashboard.pages import Context, Outcome, Page, action, row_action, write_action
from lorecore import limits
from lorecore.errors import Forbidden, Problem
from memory import access
from memory.models import Memory
from permissions import directory, slugs
from permissions.models import Principal, Scope, ScopeKind
from permissions.roles import Role
from permissions.roster import Roster

RECENT_EVENTS = 10
PREVIEWED = 25


class AgentForm(Form):
    name = Line("Agent name", max_length=limits.NAME, placeholder="triage")


class OwnerForm(Form):
    owner = Select(person_choices, label="New owner", help_text="This revokes all of its tokens.")


class TokenForm(Form):
    name = Line("What it is for", max_length=limits.NAME, placeholder="My laptop")
    default_scope = Select(held_scopes, blank="None", required=False)
    role = RoleField(Role.WRITER, blank="No limit", label="Highest role")
    expires_at = Day("Last day", end=True)
    subject = Line("Bind it to this end user’s id", max_length=limits.NAME, required=False)
    scopes = Checkboxes(held_scopes, label="Limit it to these scopes", required=False)

    def clean(self) -> dict[str, Any]:
        """Drop empty fields: to `tokens.issue`, an empty list of scopes means no scope at all."""
        return {name: value for name, value in self.cleaned_data.items() if value}


class AgentTokenForm(TokenForm):
    for_me = forms.BooleanField(
        label="It acts for me",
        required=False,
        initial=True,
        help_text="It can then use your own memory, and elsewhere do only what you both may.",
    )


class SinceForm(Form):
    since = Moment(label="Undo what it did since")


class TokenActions(Page):
    @action(RowForm)
    def rotate(self, id: str) -> Outcome:
        return self.show_secret(tokens.rotate(actor=self.actor, token_id=id))

    revoke = row_action(tokens.revoke, "token_id", "Revoked, with effect at once.")

    def show_secret(self, issued: tokens.Issued) -> Outcome:
        self.forms.clear()
        token = issued.token
        scope = token.default_scope.label if token.default_scope else token.principal.label
        setup = snippets.for_token(issued.secret, scope)
        return self.show(secret=issued.secret, issued=token, snippets=setup)


class Tokens(TokenActions):
    template = "admin/tokens.html"
    section = "agents"

    def context(self) -> Context:
        return {"tokens": self.paged(tokens.visible(self.actor).order_by("-created_at"))}

    @action(TokenForm)
    def issue(self, **fields: Any) -> Outcome:
        return self.show_secret(tokens.issue(actor=self.actor, **fields))


class Agents(Page):
    template = "admin/agents.html"
    section = "agents"

    def context(self) -> Context:
        agents = directory.principals(self.actor).filter(kind=Principal.Kind.AGENT)
        shown = self.paged(agents.select_related("owner").order_by("slug"), size=100)
        use = tokens.visible(self.actor).values("principal")
        by_agent = {
            row["principal"]: row for row in use.annotate(count=Count("id"), at=Max("last_used_at"))
        }
        rows = [(agent, by_agent.get(agent.id)) for agent in shown]
        return {"shown": shown, "rows": rows, "oauth_snippets": snippets.for_oauth()}

    @action(AgentForm)
    def create(self, name: str) -> Outcome:
        agent = identities.create(
            actor=self.actor, slug=slugs.for_agent(self.actor, name), name=name
        )
        advice = "Created. Issue it a token, and give it a role on a project."
        return self.done(advice, to=reverse("agent", args=[agent.slug]))


class AgentPage(Page):
    section = "agents"

    def load(self, slug: str) -> None:
        self.agent = directory.get_principal(self.actor, "agent", slug)
        self.is_own = self.agent.owner_id == self.person.id
        self.manages = self.is_own or self.actor.is_org_admin
        self.arguments = {"actor": self.actor, "slug": slug}


class Agent(AgentPage, TokenActions):
    template = "admin/agent.html"

    def initial(self, name: str) -> Context:
        return {"owner": self.agent.owner and self.agent.owner.slug}

    def context(self) -> Context:
        written = activity_text.visible(self.actor).filter(author=self.agent)
        own_tokens = tokens.visible(self.actor).filter(principal=self.agent)
        return {
            "agent": self.agent,
            "roles": Roster(self.actor).roles_of(self.agent),
            "tokens": self.paged(own_tokens.order_by("-created_at")),
            "feed": activity_text.feed_page(self.actor, written, size=RECENT_EVENTS),
        }

    @action(AgentTokenForm)
    def issue(self, **fields: Any) -> Outcome:
        return self.show_secret(tokens.issue(actor=self.actor, agent=self.agent.slug, **fields))

    suspend = write_action(
        identities.change,
        "Suspended. None of its tokens works until you resume it.",
        suspended=True,
    )
    resume = write_action(identities.change, "Resumed. Its tokens work again.", suspended=False)

    @action(OwnerForm)
    def reassign(self, owner: str) -> Outcome:
        if self.agent.owner and owner == self.agent.owner.slug:
            identities.change(**self.arguments, owner=owner)
            return f"It belongs to {owner} already, so nothing has changed."
        with transaction.atomic():
            consequences, before = self._tokens_lost(), Roster(self.actor).roles_of(self.agent)
            identities.change(**self.arguments, owner=owner)
            roster = Roster(self.actor)
            for held in before:
                now = roster.role(self.agent, held.scope)
                if now < held.role and held.scope.kind != ScopeKind.AGENT:
                    left = f"only the {now.label} role" if now else "no role"
                    consequences.append(f"It will have {left} in {scope_title(held.scope)}.")
            consequences.append("Its own notes stay with its present owner, and it starts afresh.")
            question = f"Hand {self.agent.name} over to {owner}?"
            self.require_confirmation(question, consequences, button="Hand it over")
        return f"It now belongs to {owner}, who must issue it a token before it can work."

    @action()
    def remove(self) -> Outcome:
        with transaction.atomic():
            consequences = [
                *self._tokens_lost(),
                "It loses its roles and teams, and cannot be brought back.",
                "What it wrote stays, and can no longer be reverted in one step.",
            ]
            identities.remove(**self.arguments)
            self.require_confirmation(f"Remove {self.agent.name}?", consequences, button="Remove")
        return self.done("Removed. What it wrote stays.", to="agents")

    def _tokens_lost(self) -> list[str]:
        held = tokens.visible(self.actor).filter(principal=self.agent).order_by("created_at")
        names = ", ".join(token.name or "an unnamed one" for token in held)
        return [f"Its tokens are revoked: {names}."] if names else []


class Revert(AgentPage):
    template = "admin/revert.html"

    def load(self, slug: str) -> None:
        super().load(slug)
        if not self.manages:
            raise Forbidden("Only its owner or an admin of the organisation may revert an agent.")

    def context(self) -> Context:
        context: Context = {"agent": self.agent, "previewed": PREVIEWED}
        if "since" not in self.request.GET:
            initial = {"since": timezone.now() - timedelta(days=1)}
            return context | {"filters": SinceForm(name="filter", initial=initial)}
        form = context["filters"] = self.filters(SinceForm)
        if form.errors:
            return context
        try:
            plan = recovery.suspend_and_revert(**self.arguments, **form.cleaned_data, dry_run=True)
        except Problem as problem:
            form.refuse(problem)
            return context
        return context | {
            "plan": plan,
            "left_out": self._left_out(form.cleaned_data["since"]),
            "since": form.cleaned_data["since"].isoformat(),
            "restored": [(one, self._diff(one, back)) for one, back in plan.restored[:PREVIEWED]],
        }

    @action(SinceForm)
    def revert(self, since: datetime) -> Outcome:
        plan = recovery.suspend_and_revert(**self.arguments, since=since)
        counts = f"Withdrew {len(plan.withdrawn):,} and restored {len(plan.restored):,}."
        gaps = []
        if plan.kept:
            gaps.append(f"Left as they are, for you to look at: {len(plan.kept):,}.")
        if left_out := self._left_out(since):
            titles = ", ".join(map(scope_title, left_out))
            gaps.append(f"Nothing was reverted in {titles}, where you have no role.")
        if not gaps:
            return self.done(f"Suspended. {counts}", to=reverse("agent", args=[self.agent.slug]))
        minute = f"{since.astimezone(preferences.zone(self.request)):%Y-%m-%dT%H:%M}"
        preview = f"{self.request.path}?{urlencode({'since': minute})}"
        return self.partly_done(" ".join(["Suspended.", counts, *gaps]), to=preview)

    def _left_out(self, since: datetime) -> list[Scope]:
        return scopes_left_out(actor=self.actor, agent=self.agent, since=since)

    def _diff(self, memory: Memory, changes: Context) -> list[diffs.Change]:
        if (
            changes.get("restricted")
            and memory.id not in access.effective_permissions(self.actor).granted
        ):
            # This person may not read the text that the memory had while it was restricted.
            changes = {"restricted": True}
        earlier = {name: value for name, value in changes.items() if name != "vouched_by_id"}
        return diffs.changes({name: getattr(memory, name) for name in earlier}, earlier)

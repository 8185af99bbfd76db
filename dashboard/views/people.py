"""People and teams."""

from typing import Any

from django import forms
from django.db import transaction
from django.urls import reverse

from agents import accounts, tokens
from dashboard import role_changes
from dashboard.choices import holder_name, member_choices, person_choices, scope_title
from dashboard.forms import Checkboxes, Form, Line, RecordVersionForm, Select
from dashboard.pages import Context, Outcome, Page, action, write_action
from lorecore import limits
from memory import access
from memory.access import MemoryFilter
from memory.models import Status
from memory.write.erasure import by_filter
from permissions import directory, one_time_links, people, slugs, teams, versions
from permissions.models import Principal, Scope, ScopeKind
from permissions.roles import Role
from permissions.roster import Roster


class DetailsForm(Form):
    name = Line("Name", required=False, max_length=limits.NAME)
    email = forms.EmailField()


class InviteForm(DetailsForm):
    field_order = ["username", "email"]
    username = Line("Username", help_text="It never changes.")


class OffboardForm(Form):
    heir = Select(person_choices, label="Who takes over their agents", required=False)
    erase_own = forms.BooleanField(label="Also erase their own memory", required=False)


class TeamForm(Form):
    name = Line("Team name", max_length=limits.NAME)
    members = Checkboxes(lambda actor: member_choices(directory.principals(actor)), required=False)


class People(Page):
    template = "admin/people.html"
    section = "people"

    def context(self) -> Context:
        roster = Roster(self.actor)
        org_scope = people.org_scope(self.actor.organisation)
        shown = self.paged([member for member in roster.members if member.is_person], size=100)
        rows = [
            {
                "person": person,
                "role": roster.role(person, org_scope),
                "teams": roster.teams_of(person),
                "is_used": one_time_links.is_used(person),
            }
            for person in shown
        ]
        return {"rows": rows, "shown": shown}

    @action(InviteForm)
    def invite(self, username: str, **details: str) -> Outcome:
        with transaction.atomic():
            person = people.add(actor=self.actor, username=username.lower(), **details)
            link = people.invite(actor=self.actor, username=person.slug)
        del self.forms["invite"]
        return self.show(link=link, link_for=person)


class Person(Page):
    template = "admin/person.html"
    section = "people"

    def load(self, username: str) -> None:
        self.member = directory.get_principal(self.actor, "person", username)
        self.arguments = {"actor": self.actor, "username": self.member.slug}

    def initial(self, name: str) -> Context:
        member = self.member
        return {"name": member.name, "email": member.email, "version": versions.of(member)}

    def context(self) -> Context:
        roster = Roster(self.actor)
        return {
            "member": self.member,
            "is_used": one_time_links.is_used(self.member),
            "teams": roster.teams_of(self.member),
            "roles": roster.roles_of(self.member),
            "agents": [one for one in roster.members if one.owner_id == self.member.id],
        }

    save = write_action(people.change, "Saved.", DetailsForm, RecordVersionForm)

    @action()
    def invite(self) -> Outcome:
        return self.show(link=people.invite(**self.arguments), link_for=self.member)

    @action()
    def reset(self) -> Outcome:
        link = accounts.reset_password(**self.arguments)
        return self.show(link=link, link_for=self.member, is_reset=True)


class Offboard(Page):
    template = "admin/offboard.html"
    section = "people"

    def load(self, username: str) -> None:
        self.member = directory.get_principal(self.actor, "person", username)
        self.actor.require_org_admin("remove a person")

    def initial(self, name: str) -> Context:
        return {"heir": self.person.slug}

    def form(self, name: str, data: Any = None) -> Form:
        form = super().form(name, data)
        others = [one for one in person_choices(self.actor) if one[0] != self.member.slug]
        form.set_choices("heir", others)
        return form

    def context(self) -> Context:
        roster, leaver = Roster(self.actor), self.member
        others = [one for one in roster.members if one.is_person and one != leaver]
        roles = [held for held in roster.roles_of(leaver) if held.scope.kind == ScopeKind.PROJECT]
        return {
            "member": leaver,
            "roles": roles,
            "left_without_admin": [
                held.scope
                for held in roles
                if held.role == Role.ADMIN
                and all(roster.role(one, held.scope) < Role.ADMIN for one in others)
            ],
            "agents": [one for one in roster.members if one.owner_id == leaver.id],
            "tokens": tokens.visible(self.actor).filter(person=leaver).count(),
            "written": access.memories(self.actor)
            .filter(author=leaver, status=Status.ACTIVE)
            .count(),
        }

    @action(OffboardForm)
    def offboard(self, heir: str, erase_own: bool) -> Outcome:
        with transaction.atomic():
            if erase_own:
                by_filter.erase_matching(
                    actor=self.actor, by=MemoryFilter(scope=[self.member.label])
                )
            accounts.offboard(actor=self.actor, username=self.member.slug, heir=heir or None)
        own = "was erased" if erase_own else "is kept, and nobody can read it"
        return self.done(
            f"{self.member.slug} no longer has access. Their own memory {own}.", to="people"
        )


class Teams(Page):
    template = "admin/teams.html"
    section = "people"

    def context(self) -> Context:
        roster = Roster(self.actor)
        return {"rows": [(team, roster.team_members[team.pk]) for team in roster.teams]}

    @action(TeamForm)
    def create(self, name: str, members: list[str]) -> Outcome:
        self.actor.require_org_admin("create a team")
        slug = slugs.for_team(self.actor, name)
        team = teams.create(actor=self.actor, slug=slug, name=name, members=members)
        return self.done(
            "Created. Give it a role on a project next.", reverse("team", args=[team.slug])
        )


class OneTeam(Page):
    template = "admin/team.html"
    section = "people"

    def load(self, slug: str) -> None:
        self.team = directory.get_team(self.actor, slug)
        # Read first, so that it is never newer than the members that are shown.
        self.version = versions.of(self.team)
        self.roster = Roster(self.actor)
        self.members = self.roster.team_members[self.team.pk]

    def initial(self, name: str) -> Context:
        members = [member.label for member in self.members]
        return {"name": self.team.title, "members": members, "version": self.version}

    def context(self) -> Context:
        return {
            "team": self.team,
            "members": self.members,
            "roles": self.roster.roles_of(self.team),
        }

    @action(TeamForm, RecordVersionForm)
    def save(self, **fields: Any) -> Outcome:
        scopes = [held.scope for held in self.roster.roles_of(self.team)]
        with role_changes.previewed(self, scopes, button="Save the team"):
            teams.change(actor=self.actor, slug=self.team.slug, **fields)
        gone = [one for one in self.members if one.label not in fields["members"]]
        if kept := self._still_held(gone, scopes):
            return self.partly_done(" ".join(["Saved.", *kept]))
        return "Saved."

    @action(RecordVersionForm)
    def remove(self, version: str) -> Outcome:
        scopes = [held.scope for held in self.roster.roles_of(self.team)]
        with transaction.atomic():
            teams.remove(actor=self.actor, slug=self.team.slug, version=version)
            consequences = [
                "The team, its roles and what was shared with it cannot be brought back.",
                *self._lost(scopes),
                *self._still_held(self.members, scopes),
            ]
            self.require_confirmation(f"Remove {self.team.title}?", consequences, button="Remove")
        return self.done("The team and its roles are gone.", to="teams")

    def _lost(self, scopes: list[Scope]) -> list[str]:
        after, lines = Roster(self.actor), []
        for scope in scopes:
            if names := [holder_name(one) for one in self.members if not after.role(one, scope)]:
                lines.append(f"{', '.join(names)} will have no role in {scope_title(scope)}.")
        return lines

    def _still_held(self, members: list[Principal], scopes: list[Scope]) -> list[str]:
        after = Roster(self.actor)
        return [
            f"{holder_name(member)} keeps the {role.label} role in {scope_title(scope)}, "
            "which does not come from this team."
            for scope in scopes
            for member in members
            if scope.kind == ScopeKind.PROJECT and (role := after.role(member, scope))
        ]

"""A scope's members and settings, and the matrix of all roles."""

from typing import Any

from django import forms
from django.db import transaction
from django.template.defaultfilters import pluralize, truncatechars
from django.utils import timezone

from dashboard import role_changes
from dashboard.choices import holder_choices, member_choices
from dashboard.forms import Form, Hidden, Line, RecordVersionForm, RoleField, RowForm, Select
from dashboard.pages import Context, Outcome, Page, action, write_action
from dashboard.views.home import POLICIES
from dashboard.views.scopes import ScopePage
from lorecore import limits
from lorecore.errors import NotFound
from memory.upkeep.decay import past_retention
from memory.write import sharing
from permissions import directory, grants, projects, versions
from permissions.models import Scope, ScopeKind, Team
from permissions.roles import Role
from permissions.roster import Roster

LONGEST_RETENTION_DAYS = 36_500
SHARES_SHOWN = 100
PREVIEWED = 5


class GrantForm(Form):
    principal = Select(holder_choices, label="Person, agent or team")
    role = RoleField()


class RoleChangeForm(Form):
    principal = Hidden()
    role = RoleField()
    replacing = RoleField(blank="None", widget=forms.HiddenInput)


class SettingsForm(RecordVersionForm):
    name = Line("Name", max_length=limits.NAME)
    policy = forms.ChoiceField(
        label="Unused memory",
        choices=POLICIES,
        help_text="How soon it is archived. Rules, decisions and pins never are.",
    )
    retention_days = forms.IntegerField(
        label="Erase archived memories after this many days",
        required=False,
        min_value=1,
        max_value=LONGEST_RETENTION_DAYS,
        help_text="Leave it empty to keep them for ever.",
    )
    outside_models = forms.BooleanField(
        label="Its text may be sent to outside models",
        required=False,
        help_text="Without this, only the models on this server read it.",
    )


class Members(ScopePage):
    template = "scopes/members.html"
    tab = "members"
    needs_a_role = False

    @property
    def manages_others(self) -> bool:
        is_shared = self.scope.kind in (ScopeKind.PROJECT, ScopeKind.ORG)
        return is_shared and directory.manages(self.actor, self.scope)

    def context(self) -> Context:
        roster = Roster(self.actor)
        rows = []
        for row in roster.grants:
            if row.content_object_id == self.scope.id:
                holder = grants.holder_of(row)
                may_leave = (
                    grants.may_give_up(self.actor, holder) and holder != self.scope.principal
                )
                rows.append(
                    {
                        "grant": row,
                        "holder": holder,
                        "role": Role.named(row.permission.codename),
                        "members": isinstance(holder, Team) and roster.team_members[holder.pk],
                        "may_revoke": self.manages_others or may_leave,
                    }
                )
        rows.sort(key=lambda row: (-row["role"], row["holder"].label))
        return {"rows": rows, "roles": [role for role in Role if role]}

    def form(self, name: str, data: Any = None) -> Form:
        form = super().form(name, data)
        if name == "grant" and data is None and not self.manages_others:
            own_agents = directory.principals(self.actor).filter(owner=self.person)
            form.set_choices("principal", member_choices(own_agents))
        return form

    @action(GrantForm)
    def grant(self, principal: str, role: Role, replacing: Role | None = None) -> Outcome:
        scope = self.scope.label
        with role_changes.previewed(self, [self.scope], button="Change the role"):
            row = grants.grant(
                actor=self.actor, principal=principal, role=role, scope=scope, replacing=replacing
            )
        return self._changed(grants.holder_of(row), role)

    @action(RoleChangeForm)
    def change_role(self, principal: str, role: Role, replacing: Role | None) -> Outcome:
        return self.grant(principal, role, replacing)

    @action()
    def join(self) -> Outcome:
        return self.grant(self.actor.label, Role.ADMIN)

    @action(RowForm)
    def revoke(self, id: str) -> Outcome:
        row = sharing.get_grant(self.actor, id)
        if row.content_object != self.scope:
            raise NotFound("There is no such grant.")
        with role_changes.previewed(self, [self.scope], button="Take the role away"):
            sharing.revoke(actor=self.actor, grant_id=id)
        return self._changed(grants.holder_of(row), Role.NONE)

    def _changed(self, holder: grants.Holder, given: Role) -> Outcome:
        message, is_as_asked = role_changes.outcome(self.actor, holder, self.scope, given)
        if not is_as_asked:
            return self.partly_done(message)
        is_still_known = directory.scopes(self.actor).filter(id=self.scope.id).exists()
        return self.done(message, to="" if is_still_known else "home")


class Settings(ScopePage):
    template = "scopes/settings.html"
    tab = "settings"
    needs_a_role = False

    def load(self, scope: str) -> None:
        super().load(scope)
        directory.get_scope(self.actor, scope, manage=True)
        self.arguments = {"actor": self.actor, "scope": self.scope.label}

    def initial(self, name: str) -> Context:
        shown = SettingsForm.base_fields.keys() - {"version"}
        return {"version": versions.of(self.scope)} | {
            one: getattr(self.scope, one) for one in shown
        }

    @action(SettingsForm)
    def save(self, version: str, **fields: Any) -> Outcome:
        edited = self.forms["save"].changed_data
        changes = {name: value for name, value in fields.items() if name in edited}
        if not changes:
            return "Nothing had been changed."
        with transaction.atomic():
            changed = projects.change(**self.arguments, version=version, **changes)
            days, before = changed.retention_days, self.scope.retention_days
            if days and (before is None or days < before):
                question = f"Erase archived memories after {days:,} day{pluralize(days)}?"
                self.require_confirmation(question, self._erased(changed), button="Set the period")
        if "retention_days" not in changes:
            return "Saved."
        kept = f"erased after {days:,} day{pluralize(days)}" if days else "kept for ever"
        return f"Saved. Archived memories are {kept}."

    def _erased(self, changed: Scope) -> list[str]:
        always = (
            "From now on, every memory that stays archived for that long is erased for good. "
            "That includes what decay archives, and restricted memories that you cannot see."
        )
        if not self.actor.role_on(changed):
            return [always, "You have not joined this project, so none can be counted for you."]
        due = past_retention(self.actor, changed, timezone.now()).order_by("updated_at", "id")
        texts = due.values_list("text", flat=True)[:PREVIEWED]
        return [
            always,
            f"The next decay run will erase {due.count():,} of those that you can see.",
            *(f"Among them: “{truncatechars(text, 160)}”" for text in texts),
        ]

    archive = write_action(projects.change, "Archived. It is now read-only.", archived=True)
    reopen = write_action(
        projects.change, "Reopened. People and agents can write to it again.", archived=False
    )


class Matrix(Page):
    template = "admin/access.html"
    section = "access"

    def context(self) -> Context:
        roster = Roster(self.actor)
        shared = directory.scopes(self.actor).filter(kind__in=[ScopeKind.ORG, ScopeKind.PROJECT])
        scopes = list(shared.order_by("kind", "slug"))
        holders = self.paged([*roster.teams, *roster.members], size=200)
        tables = sharing.visible_grants(self.actor)
        shares = [row for table in tables for row in table.order_by("-created_at")[:SHARES_SHOWN]]
        return {
            "scopes": scopes,
            "holders": holders,
            "rows": [
                (holder, [roster.held[holder.label].get(scope.id) for scope in scopes])
                for holder in holders
            ],
            "shares": [(row, grants.holder_of(row)) for row in shares],
        }

"""Who holds which role on the scopes that an actor knows of."""

from collections import defaultdict
from typing import Any, NamedTuple
from uuid import UUID

from permissions import directory, grants
from permissions.actor import Actor
from permissions.models import Principal, Scope, Team
from permissions.roles import Role, effective_role


class HeldRole(NamedTuple):
    scope: Scope
    # The role in force, which for an agent can be less than was granted.
    role: Role
    # The team that it comes through, if any.
    team: Team | None


class Roster:
    def __init__(self, actor: Actor) -> None:
        members = directory.principals(actor).select_related("owner").order_by("-kind", "slug")
        self.members = list(members)
        self.teams = list(directory.teams(actor).order_by("slug"))
        self._by_id = {member.id: member for member in self.members}
        pairs = Principal.groups.through.objects.filter(principal__in=members)
        self.team_members: dict[int, list[Principal]] = defaultdict(list)
        for team_id, member_id in pairs.order_by("principal__slug").values_list(
            "group", "principal"
        ):
            self.team_members[team_id].append(self._by_id[member_id])
        self.grants = [row for table in grants.visible(actor) for row in table]
        self.held: dict[str, dict[UUID, HeldRole]] = defaultdict(dict)
        # A delegated grant depends on the owner's own role, so delegated grants come last.
        for row in sorted(self.grants, key=lambda row: row.delegated):
            holder = grants.holder_of(row)
            self._add(holder, row, None)
            if isinstance(holder, Team):
                for member in self.team_members[holder.pk]:
                    self._add(member, row, holder)

    def teams_of(self, member: Principal) -> list[Team]:
        return [team for team in self.teams if member in self.team_members[team.pk]]

    def roles_of(self, holder: grants.Holder) -> list[HeldRole]:
        return sorted(self.held[holder.label].values(), key=lambda held: held.scope.label)

    def role(self, holder: grants.Holder, scope: Scope) -> Role:
        held = self.held[holder.label].get(scope.id)
        return held.role if held else Role.NONE

    def _add(self, holder: grants.Holder, row: Any, team: Team | None) -> None:
        scope, lender_role = row.content_object, None
        if row.delegated:
            owner = self._by_id.get(row.user.owner_id)
            lender_role = self.role(owner, scope) if owner else Role.NONE
        is_agent = isinstance(holder, Principal) and not holder.is_person
        granted = Role.named(row.permission.codename)
        role = effective_role(granted, is_agent=is_agent, lender_role=lender_role)
        if role > self.role(holder, scope):
            self.held[holder.label][scope.id] = HeldRole(scope, role, team)

"""Who holds which role on the scopes that an actor knows of."""

from collections import defaultdict
from typing import Any, NamedTuple
from uuid import UUID

from permissions import directory, grants
from permissions.actor import Actor
from permissions.models import Principal, Scope, Team
from permissions.roles import HIGHEST_AGENT_ROLE, Role


class Held(NamedTuple):
    scope: Scope
    # The role in force, which for an agent can be less than was granted.
    role: Role
    # The team that it comes through, if any.
    team: Team | None
    grant: Any


class Roster:
    def __init__(self, actor: Actor) -> None:
        members = directory.principals(actor).select_related("owner").order_by("-kind", "slug")
        self.members = list(members)
        self.teams = list(directory.teams(actor).order_by("slug"))
        by_id = {member.id: member for member in self.members}
        pairs = Principal.groups.through.objects.filter(principal__in=members)
        self.team_members: dict[int, list[Principal]] = defaultdict(list)
        for team_id, member_id in pairs.order_by("principal__slug").values_list(
            "group", "principal"
        ):
            self.team_members[team_id].append(by_id[member_id])
        self.grants = [row for table in grants.visible(actor) for row in table]
        self.held: dict[str, dict[UUID, Held]] = defaultdict(dict)
        # What an owner lent depends on the owner's own role, so those come last.
        for row in sorted(self.grants, key=lambda row: row.delegated):
            holder = grants.holder_of(row)
            self._add(holder, row, None)
            if isinstance(holder, Team):
                for member in self.team_members[holder.pk]:
                    self._add(member, row, holder)

    def teams_of(self, member: Principal) -> list[Team]:
        return [team for team in self.teams if member in self.team_members[team.pk]]

    def roles_of(self, holder: grants.Holder) -> list[Held]:
        return sorted(self.held[holder.label].values(), key=lambda held: held.scope.label)

    def role(self, holder: grants.Holder, scope: Scope) -> Role:
        held = self.held[holder.label].get(scope.id)
        return held.role if held else Role.NONE

    def _add(self, holder: grants.Holder, row: Any, team: Team | None) -> None:
        scope, role = row.content_object, Role.named(row.permission.codename)
        if isinstance(holder, Principal) and not holder.is_person:
            role = min(role, HIGHEST_AGENT_ROLE)
        if row.delegated:
            owner = next((one for one in self.members if one.id == row.user.owner_id), None)
            role = min(role, self.role(owner, scope)) if owner else Role.NONE
        if role > self.role(holder, scope):
            self.held[holder.label][scope.id] = Held(scope, role, team, row)

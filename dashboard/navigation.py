"""The menu beside every page."""

from dataclasses import dataclass
from functools import cached_property

from dashboard import inbox
from permissions.actor import Actor
from permissions.models import Scope, ScopeKind
from permissions.roles import Role


@dataclass
class Menu:
    actor: Actor

    @property
    def projects(self) -> list[Scope]:
        projects = (scope for scope in self.actor.scopes if scope.kind == ScopeKind.PROJECT)
        current = (scope for scope in projects if not scope.archived_at)
        return sorted(current, key=lambda scope: scope.name.casefold())

    @property
    def manages_a_project(self) -> bool:
        roles = map(self.actor.role_on, self.projects)
        return self.actor.is_org_admin or Role.ADMIN in roles

    @cached_property
    def waiting(self) -> dict[str, int]:
        return inbox.counts(self.actor)

    @property
    def to_review(self) -> int:
        return sum(self.waiting.values())

"""The names of projects, teams, tokens, agents and former members, as places where a value may be.

What somebody signs in by, and the address of anything, is never changed. The eraser is told of it.
"""

from typing import Any

from django.db.models import Q, QuerySet

from lorecore import limits
from memory.write.sweeps.places import Place, Sweep, tokens
from permissions import directory
from permissions.actor import Actor
from permissions.models import Event, Organisation, Principal, Scope, ScopeKind, Team

IS_AT_WORK = Q(kind=Principal.Kind.PERSON, removed_at=None)


class Names(Place):
    """Columns that an organisation's admin sees, and that belong to no scope."""

    def __init__(self, rows: QuerySet, organisation: str, *fields: str) -> None:
        self.every_row, self.organisation, self.fields = rows, organisation, fields

    def rows(self, sweep: Sweep, seer: Actor) -> QuerySet:
        rows = self.every_row.filter(**{self.organisation: seer.organisation.id})
        return rows if sweep.is_everywhere else rows.none()


class Addresses(Names):
    """Half an address is no address."""

    def blank(self, sweep: Sweep, row: Any) -> None:
        row.email = ""


class ScopeNames(Place):
    fields = ("name",)

    def rows(self, sweep: Sweep, seer: Actor) -> QuerySet:
        swept = Scope.objects.filter(id__in=[scope.id for scope in sweep.scopes])
        return swept.exclude(kind=ScopeKind.PERSON, principal__removed_at=None)


class FormerNames(Place):
    """The audit trail keeps each name that a project was given."""

    fields = ("detail",)

    def rows(self, sweep: Sweep, seer: Actor) -> QuerySet:
        renamed = Event.objects.filter(type__endswith=".updated", detail__has_key="name")
        return renamed.filter(organisation=seer.organisation, scope__in=sweep.scopes)

    def holds(self, sweep: Sweep, name: str, value: Any) -> bool:
        return sweep.holds(name, value["name"])

    def blank(self, sweep: Sweep, row: Event) -> None:
        row.detail["name"] = sweep.blanked("name", row.detail["name"], limits.NAME)


PLACES: list[Place] = [
    ScopeNames(),
    FormerNames(),
    Names(Organisation.objects.all(), "id", "name"),
    Names(tokens(), "principal__organisation", "name"),
    Names(Team.objects.all(), "organisation", "title"),
    Names(Principal.objects.exclude(IS_AT_WORK), "organisation", "name"),
    Addresses(Principal.objects.exclude(IS_AT_WORK), "organisation", "email"),
]


def kept(sweep: Sweep) -> list[str]:
    organisation, holds = sweep.actor.organisation, sweep.literal.is_in
    labels = [scope.label for scope in sweep.scopes if holds(scope.slug) and not scope.principal_id]
    if sweep.is_everywhere:
        members = Principal.objects.filter(organisation=organisation)
        at_work = directory.principals(sweep.actor).filter(IS_AT_WORK)
        teams = Team.objects.filter(organisation=organisation)
        labels += [one.label for one in members if holds(one.slug)]
        labels += [one.label for one in teams if holds(one.slug)]
        labels += [one.label for one in at_work if holds([one.name, one.email])]
        labels += ["org"] if holds(organisation.slug) else []
    return sorted(set(labels))

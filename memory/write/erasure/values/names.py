"""Erases a value from the names of projects, teams, tokens, clients, agents and former members.

Slugs and current members' accounts are never changed. They are reported in `kept`.
"""

from typing import Any

from django.apps import apps
from django.db.models import Q, QuerySet

from lorecore import limits
from memory.write.erasure.values.places import Place, ValueSearch, tokens
from permissions import directory
from permissions.actor import Actor
from permissions.models import Event, Organisation, Principal, Scope, ScopeKind, Team

IS_CURRENT_MEMBER = Q(kind=Principal.Kind.PERSON, removed_at=None)


class Names(Place):
    """Columns that an organisation's admin sees, and that belong to no scope."""

    def __init__(self, rows: QuerySet, organisation: str, *fields: str) -> None:
        self.every_row, self.organisation, self.fields = rows, organisation, fields

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        rows = self.every_row.filter(**{self.organisation: viewer.organisation.id})
        return rows if search.is_everywhere else rows.none()


class Addresses(Names):
    """An email address that holds the value is cleared whole."""

    def blank(self, search: ValueSearch, row: Any) -> None:
        row.email = ""


class ScopeNames(Place):
    fields = ("name",)

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        searched = Scope.objects.filter(id__in=[scope.id for scope in search.scopes])
        return searched.exclude(kind=ScopeKind.PERSON, principal__removed_at=None)


class FormerNames(Place):
    """The audit trail keeps each name that a project was given."""

    fields = ("detail",)

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        renamed = Event.objects.filter(type__endswith=".updated", detail__has_key="name")
        return renamed.filter(organisation=viewer.organisation, scope__in=search.scopes)

    def holds(self, search: ValueSearch, name: str, value: Any) -> bool:
        return search.holds(name, value["name"])

    def blank(self, search: ValueSearch, row: Event) -> None:
        row.detail["name"] = search.blanked("name", row.detail["name"], limits.NAME)


class ClientNames(Place):
    """OAuth clients that only this organisation has connected."""

    fields = ("name",)

    def rows(self, search: ValueSearch, viewer: Actor) -> QuerySet:
        connected = tokens().filter(connection__client__isnull=False).values("connection__client")
        ours = Q(principal__organisation=viewer.organisation)
        clients = apps.get_model("agents.OAuthClient").objects.filter(id__in=connected.filter(ours))
        rows = clients.exclude(id__in=connected.exclude(ours))
        return rows if search.is_everywhere else rows.none()


PLACES: list[Place] = [
    ClientNames(),
    ScopeNames(),
    FormerNames(),
    Names(Organisation.objects.all(), "id", "name"),
    Names(tokens(), "principal__organisation", "name"),
    Names(Team.objects.all(), "organisation", "title"),
    Names(Principal.objects.exclude(IS_CURRENT_MEMBER), "organisation", "name"),
    Addresses(Principal.objects.exclude(IS_CURRENT_MEMBER), "organisation", "email"),
]


def kept(search: ValueSearch) -> list[str]:
    organisation, holds = search.actor.organisation, search.literal.is_in
    labels = [
        scope.label for scope in search.scopes if holds(scope.slug) and not scope.principal_id
    ]
    if search.is_everywhere:
        members = Principal.objects.filter(organisation=organisation)
        current = directory.principals(search.actor).filter(IS_CURRENT_MEMBER)
        teams = Team.objects.filter(organisation=organisation)
        labels += [one.label for one in members if holds(one.slug)]
        labels += [one.label for one in teams if holds(one.slug)]
        labels += [one.label for one in current if holds([one.name, one.email])]
        labels += ["org"] if holds(organisation.slug) else []
    return sorted(set(labels))

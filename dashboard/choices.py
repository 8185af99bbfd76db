"""What the forms' menus offer."""

from collections.abc import Iterable

from memory.kinds import Kind
from permissions import directory
from permissions.actor import Actor
from permissions.models import Principal, Scope, ScopeKind
from permissions.roles import Role

Choices = list[tuple[str, str]]

KINDS: Choices = [(kind.value, kind.label) for kind in Kind]


def scope_title(scope: Scope) -> str:
    """The name to show for a scope."""
    if scope.kind == ScopeKind.PERSON:
        return f"{scope.slug}’s memory"
    if scope.kind == ScopeKind.AGENT:
        return f"{scope.slug}’s notes"
    return scope.name or scope.label


def scope_choices(scopes: Iterable[Scope]) -> Choices:
    order = [ScopeKind.PROJECT, ScopeKind.ORG, ScopeKind.PERSON, ScopeKind.AGENT]
    ordered = sorted(scopes, key=lambda scope: (order.index(ScopeKind(scope.kind)), scope.slug))
    return [(scope.label, scope_title(scope)) for scope in ordered]


def member_choices(members: Iterable[Principal]) -> Choices:
    ordered = sorted(members, key=lambda member: (not member.is_person, member.slug))
    return [(member.label, f"{member.slug} ({member.kind})") for member in ordered]


def held_scopes(actor: Actor) -> Choices:
    return scope_choices(actor.scopes)


def administered_scopes(actor: Actor) -> Choices:
    return scope_choices(scope for scope in actor.scopes if actor.role_on(scope) == Role.ADMIN)


def known_scopes(actor: Actor) -> Choices:
    return scope_choices(directory.scopes(actor))


def all_members(actor: Actor, **filters: str) -> Choices:
    """Former members too, since audits and erasures are often about them."""
    return member_choices(Principal.objects.filter(organisation=actor.organisation, **filters))


def person_choices(actor: Actor) -> Choices:
    persons = directory.principals(actor).filter(kind=Principal.Kind.PERSON).order_by("slug")
    return [(person.slug, person.slug) for person in persons]


def holder_choices(actor: Actor) -> Choices:
    teams = directory.teams(actor).order_by("slug")
    members = member_choices(directory.principals(actor))
    return [("", "Choose…"), *members, *((team.label, f"{team.slug} (team)") for team in teams)]

"""What the forms offer."""

from collections.abc import Iterable

from memory import access
from memory.kinds import Kind
from memory.models import Memory
from permissions import directory
from permissions.actor import Actor
from permissions.grants import Holder
from permissions.models import Principal, Scope, ScopeKind, Team
from permissions.roles import Role

Choices = list[tuple[str, str]]

KINDS: Choices = [(kind.value, kind.label) for kind in Kind]


def scope_title(scope: Scope) -> str:
    """The name to show for a scope."""
    if scope.kind == ScopeKind.PERSON:
        return f"{scope.slug}’s memory"
    if scope.kind == ScopeKind.AGENT:
        return f"{scope.name or scope.slug}’s notes"
    return scope.name or scope.label


def holder_name(holder: Holder) -> str:
    """People go by their username, which is unique. A team's or an agent's slug is for tools."""
    if isinstance(holder, Team):
        return holder.title or holder.slug
    return holder.slug if holder.is_person else holder.name or holder.slug


def scope_choices(scopes: Iterable[Scope]) -> Choices:
    order = [ScopeKind.PROJECT, ScopeKind.ORG, ScopeKind.PERSON, ScopeKind.AGENT]
    ordered = sorted(scopes, key=lambda scope: (order.index(ScopeKind(scope.kind)), scope.slug))
    return [(scope.label, scope_title(scope)) for scope in ordered]


def member_choices(members: Iterable[Principal]) -> Choices:
    ordered = sorted(members, key=lambda member: (not member.is_person, member.slug))
    return [(member.label, f"{holder_name(member)} ({member.kind})") for member in ordered]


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
    return [("", "Choose…"), *members, *((team.label, f"{team.title} (team)") for team in teams)]


def may_change(actor: Actor, memory: Memory) -> bool:
    """Whether to offer the buttons that change it. The write path checks again."""
    person = actor.require_person("use the dashboard")
    is_own_proposal = not memory.published and memory.author_id == person.id
    need = Role.CONTRIBUTOR if is_own_proposal else Role.WRITER
    return access.role_on(actor, memory) >= need and not memory.scope.archived_at

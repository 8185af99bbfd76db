"""Turns the scopes that a caller names, or their default, into a scope filter."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from lorecore.errors import Conflict, Forbidden, Invalid, NotFound
from memory.access.rights import effective_permissions, kinds_linked_into
from memory.models import Conversation, Document, Memory
from permissions.actor import Actor
from permissions.directory import manages
from permissions.models import Scope, ScopeKind
from permissions.names import split_scope
from permissions.roles import Role


@dataclass(frozen=True)
class ScopeFilter:
    """The part of what an actor sees that one read covers. Make it with `scope_filter`."""

    scope_ids: frozenset[UUID]
    # The kinds that links bring in, by the scope that they come from.
    linked: dict[UUID, frozenset[str]]
    # The scopes that the caller did not name. A subject's id there is some other end user's.
    implied: frozenset[UUID] = frozenset()


def get_scope(actor: Actor, label: str | None, *, need: Role = Role.READER) -> Scope:
    """The named scope, or else the token's default one."""
    scope = _known_scope(actor, label) if label else _default_scope(actor)
    if scope is None:
        # A chat client has no other way to learn what its projects are called.
        projects = [one.label for one in actor.scopes if one.kind == ScopeKind.PROJECT]
        some = f" Its projects include {', '.join(projects[:20])}." if projects else ""
        raise Invalid(f"scope: name one, since this token has no default scope.{some}")
    if actor.role_on(scope) < need:
        raise Forbidden(f"This needs the {need.label} role on {scope}.")
    if scope.archived_at and Role.READER < need < Role.ADMIN:
        raise Conflict(f"{scope} is archived, so it takes no writes.", code="scope_archived")
    return scope


def scope_filter(
    actor: Actor, labels: Sequence[str] | None = None, *, with_defaults: bool = False
) -> ScopeFilter | None:
    """The named scopes and what is linked into them. None covers all that the actor sees.

    `with_defaults` adds `org` and the own scopes of the caller and their person. A token's default
    scope always adds them.
    """
    if labels:
        scopes = [_readable_scope(actor, label) for label in labels]
    elif actor.default_scope_id is None:
        _check_subject_is_in_one_scope(actor)
        return None
    else:
        # The rest still answers if the role on the default scope has been taken away.
        scopes = [scope for scope in actor.scopes if scope.id == actor.default_scope_id]
        with_defaults = True
    named = {scope.id for scope in scopes}
    if with_defaults:
        scopes += filter(None, (actor.org_scope, actor.own_scope, actor.person_scope))
    scope_ids = frozenset(scope.id for scope in scopes)
    permissions = effective_permissions(actor)
    linked = kinds_linked_into(scope_ids & permissions.roles.keys(), actor.assignments.links)
    linked.update({key: kinds for key, kinds in permissions.linked.items() if key in scope_ids})
    return ScopeFilter(scope_ids, linked, scope_ids - named)


def _check_subject_is_in_one_scope(actor: Actor) -> None:
    """Customer 7 of one project is not customer 7 of another, so the caller must choose."""
    if not actor.subject:
        return
    theirs = {"subject": actor.subject, "scope_id__in": list(actor.roles)}
    first, *rest = (
        model.objects.filter(**theirs).values("scope_id")
        for model in (Memory, Conversation, Document)
    )
    if len(first.union(*rest)) > 1:
        raise Invalid(
            "scope: name one, since several have a subject with this id.", code="ambiguous_subject"
        )


def _readable_scope(actor: Actor, label: str) -> Scope:
    scope = _known_scope(actor, label)
    if scope.id not in actor.roles and scope.id not in _partly_visible_scopes(actor):
        raise Forbidden(f"This needs the reader role on {scope}.")
    return scope


def _partly_visible_scopes(actor: Actor) -> set[UUID]:
    """Scopes of which the actor sees a part, through a link or a grant."""
    permissions = effective_permissions(actor)
    return permissions.granted_scope_ids | permissions.linked.keys()


def _known_scope(actor: Actor, label: str) -> Scope:
    kind, slug = split_scope(label)
    for scope_id in actor.roles:
        scope = actor.assignments.scopes[scope_id]
        if (scope.kind, scope.slug) == (kind, slug):
            return scope
    other = Scope.objects.filter(organisation=actor.organisation, kind=kind, slug=slug).first()
    if other and (other.id in _partly_visible_scopes(actor) or manages(actor, other)):
        return other
    raise NotFound(f"There is no scope {label[:80]}.")


def _default_scope(actor: Actor) -> Scope | None:
    if actor.default_scope_id is None:
        return None
    if actor.default_scope_id not in actor.roles:
        raise NotFound("This token no longer reaches its default scope.")
    return actor.assignments.scopes[actor.default_scope_id]

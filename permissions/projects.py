"""Creating projects, and changing a scope's name and policy."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from lorecore.errors import Conflict, Forbidden, Invalid
from permissions import directory, events, grants, versions
from permissions.actor import Actor
from permissions.models import Policy, Principal, Scope, ScopeKind
from permissions.names import check_slug
from permissions.roles import Role

CHANGEABLE = frozenset({"name", "policy", "outside_models", "retention_days", "archived"})


def create(*, actor: Actor, slug: str, name: str = "", policy: str = Policy.BALANCED) -> Scope:
    creator = require_unlimited_person(actor, "create a project")
    with transaction.atomic():
        scope, created = Scope.objects.get_or_create(
            organisation=actor.organisation,
            kind=ScopeKind.PROJECT,
            slug=check_slug(slug),
            defaults={"name": name or slug, "policy": policy},
        )
        if not created:
            raise Conflict(f"The project slug {slug} is taken.", code="name_taken")
        grants.assign(creator, Role.ADMIN, scope)
        events.audit(actor, "project.created", scope, scope.id)
    actor.refresh()
    return scope


def change(*, actor: Actor, scope: str, version: str | None = None, **changes: Any) -> Scope:
    """An archived project is read-only."""
    actor.require_person("change a project")
    if unknown := changes.keys() - CHANGEABLE:
        raise Invalid(f"These cannot be changed: {', '.join(sorted(unknown))}.")
    with transaction.atomic():
        grants.lock_organisation(actor)
        target = directory.get_scope(actor, scope, manage=True)
        before = versions.of(target)
        events.audit(actor, f"{target.kind}.updated", target, target.id, **changes)
        if "archived" in changes:
            if target.kind != ScopeKind.PROJECT:
                raise Invalid("Only a project can be archived.")
            archived = changes.pop("archived")
            target.archived_at = (target.archived_at or timezone.now()) if archived else None
        for name, value in changes.items():
            setattr(target, name, value)
        versions.require_unless_unchanged(version, before, versions.of(target), "scope")
        target.save()
    actor.refresh()
    return target


def require_unlimited_person(actor: Actor, to: str) -> Principal:
    """For actions that belong to no scope. A token limited by scope or role may not do them."""
    person = actor.require_person(to)
    if actor.limits.scope_ids is not None or actor.limits.role < Role.ADMIN:
        raise Forbidden(f"This token is narrowed, so it may not {to}.")
    return person

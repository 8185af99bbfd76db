"""The items that wait for a person's review."""

from uuid import UUID

from django.db.models import Q, QuerySet

from federation import links, promotions
from federation.models import Promotion
from memory import access
from memory.models import Edge, EdgeType, Memory, Status
from memory.models.memories import up_for_recheck
from permissions.actor import Actor
from permissions.models import Link
from permissions.roles import Role


def waiting(actor: Actor) -> dict[str, QuerySet]:
    return {
        "proposals": proposals(actor),
        "conflicts": conflicts(actor),
        "rechecks": _writable(actor).filter(up_for_recheck()),
        "changes": on_changed_causes(actor),
        "promotions": _releases(actor),
        "links": _offers(actor),
    }


def counts(actor: Actor) -> dict[str, int]:
    return {name: rows.count() for name, rows in waiting(actor).items()}


def proposals(actor: Actor) -> QuerySet[Memory]:
    """These include promotions that their project has released."""
    return _writable(actor).filter(status=Status.PROPOSED)


def conflicts(actor: Actor) -> QuerySet[Edge]:
    writable = _scopes(actor, Role.WRITER)
    return access.edges(actor).filter(
        Q(source__scope__in=writable) | Q(target__scope__in=writable),
        type=EdgeType.CONTRADICTS,
        source__status=Status.ACTIVE,
        target__status=Status.ACTIVE,
    )


def on_changed_causes(actor: Actor) -> QuerySet[Memory]:
    return _writable(actor).filter(id__in=access.changed_causes(actor).values("source"))


def _releases(actor: Actor) -> QuerySet[Promotion]:
    """Promotions that the actor may release, or has requested and may withdraw."""
    concerns = Q(memory__scope__in=_scopes(actor, Role.ADMIN)) | Q(requested_by=actor.principal)
    return promotions.visible(actor).filter(concerns, copy=None, declined_at=None)


def _offers(actor: Actor) -> QuerySet[Link]:
    """Links that wait for the actor to accept them."""
    offered = links.visible(actor).filter(links.is_open(), accepted_at=None)
    return offered.filter(target__in=_scopes(actor, Role.ADMIN))


def _writable(actor: Actor) -> QuerySet[Memory]:
    return access.memories(actor).filter(scope__in=_scopes(actor, Role.WRITER))


def _scopes(actor: Actor, least: Role) -> list[UUID]:
    open_scopes = (scope for scope in actor.scopes if not scope.archived_at)
    return [scope.id for scope in open_scopes if actor.role_on(scope) >= least]

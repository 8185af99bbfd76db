"""What waits for a person's decision."""

from uuid import UUID

from django.db.models import QuerySet

from memory import access
from memory.models import Edge, EdgeType, Memory, Status
from permissions.actor import Actor
from permissions.roles import Role


def counts(actor: Actor) -> dict[str, int]:
    return {"proposals": proposals(actor).count(), "conflicts": conflicts(actor).count()}


def proposals(actor: Actor) -> QuerySet[Memory]:
    return access.memories(actor).filter(status=Status.PROPOSED, scope__in=_writable(actor))


def conflicts(actor: Actor) -> QuerySet[Edge]:
    active = access.memories(actor).filter(status=Status.ACTIVE)
    own = active.filter(scope__in=_writable(actor))
    edges = Edge.objects.filter(type=EdgeType.CONTRADICTS, source__in=active, target__in=active)
    return edges.filter(source__in=own) | edges.filter(target__in=own)


def _writable(actor: Actor) -> list[UUID]:
    open_scopes = (scope for scope in actor.scopes if not scope.archived_at)
    return [scope.id for scope in open_scopes if actor.role_on(scope) >= Role.WRITER]

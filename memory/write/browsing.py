"""Looking at end users' records without having been given their ids. Each look is logged."""

from uuid import UUID

from lorecore.errors import Forbidden
from memory import access
from memory.access.subjects import Record, owner_of, pseudonym
from permissions import events
from permissions.actor import Actor
from permissions.models import Scope
from permissions.roles import Role


def browse(actor: Actor, scope: Scope) -> Actor:
    """The admin of this scope, with all its subjects in sight."""
    _require_admin(actor, scope)
    events.audit(actor, "subjects.browsed", scope, scope.id)
    return actor.across_subjects()


def open_subject(actor: Actor, scope: Scope, subject: str) -> Actor:
    """The admin of this scope, in a call about one of its subjects."""
    _require_admin(actor, scope)
    events.audit(actor, "subject.opened", scope, pseudonym(scope, subject))
    return actor.about(subject)


def open_record(actor: Actor, model: Record, record_id: UUID | str) -> Actor:
    """A record's id names its subject for whoever wrote it, and for the scope's admins."""
    owner = owner_of(actor, model, record_id)
    if owner is None:
        return actor
    if owner.by_caller:
        return actor.about(owner.subject)
    if actor.role_on(owner.scope) == Role.ADMIN:
        return open_subject(actor, owner.scope, owner.subject)
    return actor


def _require_admin(actor: Actor, scope: Scope) -> None:
    access.get_scope(actor, scope.label, need=Role.ADMIN)
    if actor.limits.subject:
        raise Forbidden("This token is bound to one subject.", code="bound_token")

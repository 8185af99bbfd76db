"""Access to end users' records without naming the subject first. Each access is logged."""

from uuid import UUID

from lorecore import long_work
from lorecore.errors import Forbidden
from memory import access
from memory.access.subjects import Record, owner_of, pseudonym
from permissions import events
from permissions.actor import Actor
from permissions.models import Scope
from permissions.roles import Role


def browse(actor: Actor, scope: Scope) -> Actor:
    """Require a scope admin, and return an actor that sees all of the scope's subjects."""
    _require_admin(actor, scope)
    _log(actor, "subjects.browsed", scope, scope.id)
    return actor.across_subjects()


def open_subject(actor: Actor, scope: Scope, subject: str) -> Actor:
    """Require a scope admin, and return an actor for one of the scope's subjects."""
    _require_admin(actor, scope)
    _log(actor, "subject.opened", scope, pseudonym(scope, subject))
    return actor.about(subject)


def open_record(actor: Actor, model: Record, record_id: UUID | str) -> Actor:
    """Return an actor for the record's subject, if the caller wrote it or is a scope admin."""
    owner = owner_of(actor, model, record_id)
    if owner is None:
        return actor
    if owner.by_caller:
        return actor.about(owner.subject)
    if actor.role_on(owner.scope) == Role.ADMIN:
        return open_subject(actor, owner.scope, owner.subject)
    return actor


def _log(actor: Actor, type: str, scope: Scope, object_id: UUID) -> None:
    # A request that goes on to long work runs again, and is then logged twice.
    with long_work.attempting(None):
        events.audit(actor, type, scope, object_id)


def _require_admin(actor: Actor, scope: Scope) -> None:
    access.get_scope(actor, scope.label, need=Role.ADMIN)
    if actor.limits.subject:
        raise Forbidden("This token is bound to one subject.", code="bound_token")

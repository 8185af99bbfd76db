"""Saving a miss as an evaluation case."""

from collections.abc import Sequence
from uuid import UUID

from django.db import transaction

from lorecore import limits
from lorecore.errors import Forbidden, Invalid, NotFound
from memory import access
from memory.models import Case, Expectation, Status
from memory.write.redaction import redact
from memory.write.traces import LONGEST_QUERY
from permissions.actor import Actor
from permissions.names import as_ids
from permissions.roles import Role


@transaction.atomic
def save_case(
    *,
    actor: Actor,
    query: str,
    expected: Sequence[UUID | str] = (),
    scope: str | None = None,
    note: str = "",
    budget: int | None = None,
) -> Case:
    """Readers may save cases too. `expected` may be left empty and filled in later."""
    if actor.principal is None:
        raise Forbidden("A job cannot save a case.")
    if actor.subject:
        raise Forbidden("A case is for the whole scope, so an end user's call cannot become one.")
    if not query.strip():
        raise Invalid("query: a case needs one.")
    limits.check_size("query", len(query), LONGEST_QUERY)
    limits.check_size("note", len(note), LONGEST_QUERY)
    limits.check_size("expected", len(expected), limits.LIST_ITEMS, "items")
    target = access.get_scope(actor, scope)
    record_ids = _visible_records(actor, expected)
    case = Case.objects.create(
        scope=target, author=actor.principal, query=redact(query), note=redact(note), budget=budget
    )
    Expectation.objects.bulk_create(Expectation(case=case, record_id=key) for key in record_ids)
    return case


def delete_case(*, actor: Actor, case_id: UUID | str) -> None:
    case = access.get_case(actor, case_id)
    is_own = case.author == actor.principal and actor.limits.role >= Role.CONTRIBUTOR
    if not is_own and actor.role_on(case.scope) < Role.WRITER:
        raise Forbidden("Only its author or a writer may delete a case.")
    case.delete()


def _visible_records(actor: Actor, given: Sequence[UUID | str]) -> list[UUID]:
    ids = [key for value in given for key in as_ids(value)]
    memories = access.memories(actor).exclude(status=Status.ERASED)
    visible = {
        key
        for records in (memories, access.messages(actor), access.documents(actor))
        for key in records.filter(id__in=ids).values_list("id", flat=True)
    }
    for place, value in enumerate(given):
        if visible.isdisjoint(as_ids(value)):
            raise NotFound(f"expected[{place}]: there is no such memory, message or document.")
    return list(dict.fromkeys(ids))

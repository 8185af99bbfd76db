"""Mem0's deletions. Memories are archived, and the messages that would repeat them are erased."""

from typing import Any

from django.db import transaction
from django.db.models import JSONField, Q, QuerySet, Value
from django.db.models.fields.json import KeyTransform
from django.db.models.functions import Coalesce

from agents.mem0 import filters, store
from lorecore.errors import Forbidden, Invalid
from memory import access
from memory.access import MemoryFilter
from memory.models import Conversation, Memory, Status
from memory.write import bulk, lifecycle
from memory.write.erasure import erase
from memory.write.erasure.by_subject import erase_subject
from permissions.actor import Actor
from permissions.models import Scope
from permissions.roles import Role

Data = dict[str, Any]


@transaction.atomic
def delete(actor: Actor, memory_id: str) -> None:
    actor = store.about_memory(actor, memory_id)
    memory = lifecycle.archive(actor=actor, memory_id=store.get(actor, memory_id).id)
    _erase_passages(actor, access.memories(actor).filter(id=memory.id))


def delete_all(actor: Actor, given: Data) -> int:
    if not (selection := store.selection(given)):
        raise Invalid("Name a user_id, agent_id, app_id or run_id, or give filters.")
    return _delete_matching(actor, selection, filters.inspect(store.filters_in(given)))


@transaction.atomic
def _delete_matching(actor: Actor, selection: Q, selected: filters.Selected) -> int:
    """Returns the number of active memories that were archived."""
    scope = store.scope_of(actor)
    if actor.subject:
        if selected.users - {actor.subject}:
            raise Forbidden("This token is for another subject.", code="other_subject")
        selection &= Q(subject=actor.subject)
    # Deleting reveals nothing, and must cover a run's memories for every user.
    actor = actor.across_subjects().including(selected.users)
    by = MemoryFilter(
        scope=[scope.label],
        # An earlier value would otherwise still be found, as of its time.
        status=[Status.ACTIVE, Status.PROPOSED, Status.SUPERSEDED, Status.RESOLVED],
        also=store.mem0_memories(scope) & selection,
    )
    current = store.stored(actor).filter(selection, status=Status.ACTIVE).count()
    if skipped := bulk.archive_matching(actor=actor, by=by).skipped:
        raise Forbidden(f"This token may not delete {skipped} of these, so it deleted none.")
    if selected.keys <= {*filters.LABELS, "metadata"}:
        erase.blank_conversations(actor, _conversations(actor, scope, selection))
    _erase_passages(actor, store.stored(actor).filter(selection, status=Status.ARCHIVED))
    return current


def delete_entity(actor: Actor, type: str, name: str) -> Data:
    """Only an admin erases a user for good, as in the REST API."""
    if (label := f"{type}_id") not in filters.LABELS:
        raise Invalid("Choose the type user, agent, app or run.")
    scope = store.scope_of(actor)
    with transaction.atomic():
        selected = filters.Selected({name} if type == "user" else set(), False, {label})
        count = _delete_matching(actor, filters.having(label, name), selected)
        if type == "user" and actor.role_on(scope) == Role.ADMIN:
            receipt = erase_subject(actor=actor, scope=scope.label, subject=name)
            return {"message": "User erased.", "count": count, "receipt": str(receipt.id)}
    return {"message": f"{count} memories archived, and their messages erased.", "count": count}


def _conversations(actor: Actor, scope: Scope, selection: Q) -> QuerySet[Conversation]:
    """The matching conversations that came through the Mem0 API, whichever token sent them."""
    system = Actor.for_job("erase", scope, system=True)
    held = access.conversations(system).select_related("scope")
    if actor.role_on(scope) < Role.ADMIN:
        covered = Q(subject__in=["", actor.subject, *actor.other_subjects])
        held = held.filter(Q(author=actor.principal) | ~Q(stamp={}) & covered)
    empty = Value({}, JSONField())
    stamped = {
        name: Coalesce(KeyTransform(name, "stamp"), empty, output_field=JSONField())
        for name in ("labels", "metadata")
    }
    return held.exclude(stamp={}, subject="").alias(**stamped).filter(selection)


def _erase_passages(actor: Actor, memories: QuerySet[Memory]) -> None:
    """Only in conversations that came through the Mem0 API, whichever token sent them."""
    system = Actor.for_job("erase", store.scope_of(actor), system=True)
    cited = access.citations(system).filter(message__conversation__stamp__has_key="labels")
    erase.blank_passages(actor, list(memories.filter(id__in=cited.values("memory"))))

"""Mem0's verbs. `user_id` and its kin are labels within one scope, and open nothing."""

from typing import Any
from uuid import uuid4

from django.db import transaction
from django.db.models import Q, QuerySet

from agents.mem0 import filters
from agents.mem0.filters import LABELS
from memory import access
from memory.access import MemoryFilter
from memory.capture.job import flush
from memory.models import Memory, MessageRole, Status
from memory.models.memories import in_force, made_by_upkeep
from memory.recall.filters import MEMORY, Filters
from memory.recall.hits import Hit
from memory.recall.search import find
from memory.write import bulk, traces
from memory.write.conversations import MessageDraft, add_messages
from memory.write.drafts import Draft
from memory.write.remember import Written, remember_many
from memory.write.revise import revise
from permissions import directory
from permissions.actor import Actor
from permissions.errors import Forbidden, Invalid
from permissions.models import Scope
from permissions.names import as_ids

Data = dict[str, Any]


def scope_of(actor: Actor) -> Scope:
    scope = access.get_scope(actor, None) if actor.default_scope_id else actor.own_scope
    if scope is None:
        raise Forbidden("This token needs a default scope, since it does not reach its own.")
    return scope


def add(actor: Actor, given: Data) -> list[Written]:
    labels = _labels(given)
    stamp = {"labels": labels, "metadata": given["metadata"]}
    if not given["infer"]:
        return _store_as_given(actor, given, stamp)
    if "expiration_date" in given:
        stamp["valid_until"] = given["expiration_date"].isoformat()
    messages = [
        MessageDraft(
            role=turn["role"],
            content=turn["content"],
            name=turn.get("name", labels.get("user_id", "") if turn["role"] == "user" else ""),
            at=given.get("timestamp"),
        )
        for turn in given["messages"]
    ]
    key, scope = f"mem0-{uuid4()}", scope_of(actor).label
    began = add_messages(actor=actor, key=key, scope=scope, messages=messages, stamp=stamp)
    return [
        Written(
            memory, "created" if memory.created_at >= began.conversation.created_at else "duplicate"
        )
        for memory in flush(actor=actor, key_or_id=key)
    ]


def stored(actor: Actor) -> QuerySet[Memory]:
    """In any status."""
    return access.memories(actor).filter(_kept_in(scope_of(actor)))


def get(actor: Actor, memory_id: str) -> Memory:
    live = stored(actor).exclude(status__in=[Status.ARCHIVED, Status.ERASED])
    return directory.one(live.filter(id__in=as_ids(memory_id)), "such memory")


def select(actor: Actor, given: Data) -> QuerySet[Memory]:
    current = Q(status=Status.ACTIVE) if given["show_expired"] else in_force()
    return stored(actor).filter(current, _selection(given))


def search(actor: Actor, given: Data) -> list[Hit]:
    scope = scope_of(actor)
    reach = access.reach(actor, [scope.label])
    within = _kept_in(scope) & _selection(given)
    found = find(
        actor=actor,
        query=given["query"],
        filters=Filters(reach=reach, sources=[MEMORY], memories=within),
        limit=given["top_k"],
        effort="best" if given["rerank"] else "fast",
        floor=given["threshold"],
        hop=False,
    )
    served = traces.rows_of(found.hits)
    traces.record(
        actor=actor,
        call="recall",
        query=given["query"],
        reach=reach,
        mode=found.mode,
        served=served,
    )
    return found.hits


def update(actor: Actor, memory_id: str, given: Data) -> Memory:
    names = {"timestamp": "occurred_at", "expiration_date": "valid_until"}
    changes = {names.get(name, name): value for name, value in given.items()}
    memory = get(actor, memory_id)
    return revise(actor=actor, memory_id=memory.id, version=memory.version, **changes)


@transaction.atomic
def delete_all(actor: Actor, given: Data) -> int:
    selection = _selection(given)
    if not selection:
        raise Invalid("Name a user_id, agent_id, app_id or run_id, or give filters.")
    scope = scope_of(actor)
    by = MemoryFilter(scope=[scope.label], also=_kept_in(scope) & selection)
    tally = bulk.archive_matching(actor=actor, by=by)
    if tally.skipped:
        raise Forbidden(f"This token may not delete {tally.skipped} of these, so it deleted none.")
    return tally.changed


def _kept_in(scope: Scope) -> Q:
    """Neither Teamlore's own digests nor what a link brings in are Mem0's memories."""
    return Q(scope=scope) & ~made_by_upkeep()


def _store_as_given(actor: Actor, given: Data, stamp: Data) -> list[Written]:
    drafts = [
        Draft(
            scope=scope_of(actor).label,
            text=turn["content"],
            occurred_at=given.get("timestamp"),
            valid_until=given.get("expiration_date"),
            **stamp,
        )
        for turn in given["messages"]
        if turn["role"] != MessageRole.SYSTEM and turn["content"].strip()
    ]
    written = []
    with transaction.atomic():
        for result in remember_many(actor=actor, drafts=drafts):
            if not isinstance(result, Written):
                raise result
            written.append(result)
    return written


def _labels(given: Data) -> dict[str, str]:
    """The client's typed options can only send them inside `filters`."""
    inner = given.get("filters") or {}
    if not isinstance(inner, dict) or not all(
        name in LABELS and isinstance(value, str) for name, value in inner.items()
    ):
        raise Invalid(f"filters: adding takes only {', '.join(LABELS)}, each as a string.")
    labels = {**inner, **{name: given[name] for name in LABELS if name in given}}
    if not labels:
        raise Invalid(f"Give at least one of {', '.join(LABELS)}.")
    return labels


def _selection(given: Data) -> Q:
    beside = {name: given[name] for name in (*LABELS, "categories", "metadata") if given.get(name)}
    selection = filters.condition(given.get("filters", {})) & filters.condition(beside)
    if "start_date" in given:
        selection &= Q(created_at__gte=given["start_date"])
    if "end_date" in given:
        selection &= Q(created_at__lte=given["end_date"])
    return selection

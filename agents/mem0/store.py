"""Mem0's operations. `user_id` is a subject. The other ids are labels, and give no access."""

from typing import Any
from uuid import uuid4

from django.db import transaction
from django.db.models import Q, QuerySet

from agents.mem0 import filters
from agents.mem0.filters import LABELS
from lorecore.errors import Forbidden, Invalid
from lorecore.steps import Steps
from memory import access
from memory.access.subjects import owner_of
from memory.capture.service import flush
from memory.models import Memory, MessageRole, Status
from memory.models.memories import in_force, made_by_upkeep
from memory.models.sources import SUBJECT_LABEL
from memory.search.hits import Hit
from memory.search.service import recall_memories
from memory.write.browsing import browse
from memory.write.conversations import MessageDraft, add_messages
from memory.write.drafts import Draft
from memory.write.remember import Written, remember_many
from memory.write.revise import revise
from permissions import directory
from permissions.actor import Actor
from permissions.models import Scope
from permissions.names import as_ids
from permissions.roles import Role

Data = dict[str, Any]


def scope_of(actor: Actor) -> Scope:
    scope = access.get_scope(actor, None) if actor.default_scope_id else actor.own_scope
    if scope is None:
        raise Forbidden("This token needs a default scope, since it does not reach its own.")
    return scope


def add(actor: Actor, given: Data) -> Steps[list[Written]]:
    labels = _labels(given)
    actor = actor.about(labels.get(SUBJECT_LABEL))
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
    captured = yield from flush(actor=actor, key_or_id=key)
    return [
        Written(
            memory, "created" if memory.created_at >= began.conversation.created_at else "duplicate"
        )
        for memory in captured
    ]


def with_all_users(actor: Actor) -> Actor:
    """An admin sees every user, which is logged. Anyone else sees those that they wrote."""
    scope = scope_of(actor)
    return browse(actor, scope) if actor.role_on(scope) == Role.ADMIN else actor.across_subjects()


def about_memory(actor: Actor, memory_id: str) -> Actor:
    """The client sends a memory's id alone, so the subject is looked up from it."""
    owner = owner_of(actor, Memory, memory_id)
    return actor.about(owner.subject if owner else None)


def _about_users(actor: Actor, given: Data) -> Actor:
    users, any_user, _ = filters.inspect(filters_in(given))
    if any_user:
        return with_all_users(actor).including(users)
    return actor.about(*users) if len(users) == 1 else actor.including(users)


def stored(actor: Actor) -> QuerySet[Memory]:
    """The Mem0 memories that the actor sees, in any status."""
    return access.memories(actor).filter(mem0_memories(scope_of(actor)))


def get(actor: Actor, memory_id: str) -> Memory:
    live = stored(actor).exclude(status__in=[Status.ARCHIVED, Status.ERASED])
    return directory.one(live.filter(id__in=as_ids(memory_id)), "such memory")


def select(actor: Actor, given: Data) -> QuerySet[Memory]:
    current = Q(status=Status.ACTIVE) if given["show_expired"] else in_force()
    chosen = selection(given)
    return stored(_about_users(actor, given)).filter(current, chosen)


def search(actor: Actor, given: Data) -> list[Hit]:
    scope = scope_of(actor)
    within = mem0_memories(scope) & selection(given)
    found = recall_memories(
        actor=_about_users(actor, given),
        query=given["query"],
        scope=scope.label,
        where=within,
        limit=given["top_k"],
        effort="best" if given["rerank"] else "fast",
        min_relevance=given["threshold"],
    )
    return found.hits


def update(actor: Actor, memory_id: str, given: Data) -> Memory:
    names = {"timestamp": "occurred_at", "expiration_date": "valid_until"}
    changes = {names.get(name, name): value for name, value in given.items()}
    actor = about_memory(actor, memory_id)
    memory = get(actor, memory_id)
    return revise(actor=actor, memory_id=memory.id, version=memory.version, **changes)


def mem0_memories(scope: Scope) -> Q:
    """The memories that Mem0's client works on: the scope's own, without upkeep's summaries."""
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
    """The client's typed options can only send the ids inside `filters`."""
    inner = given.get("filters") or {}
    if not isinstance(inner, dict) or not all(
        name in LABELS and isinstance(value, str) for name, value in inner.items()
    ):
        raise Invalid(f"filters: adding takes only {', '.join(LABELS)}, each as a string.")
    labels = {**inner, **{name: given[name] for name in LABELS if name in given}}
    if SUBJECT_LABEL in labels and not labels[SUBJECT_LABEL].strip():
        raise Invalid("user_id: this may not be blank.")
    if not labels:
        raise Invalid(f"Give at least one of {', '.join(LABELS)}.")
    return labels


def filters_in(given: Data) -> list[Any]:
    top_level = {
        name: given[name] for name in (*LABELS, "categories", "metadata") if given.get(name)
    }
    return [given.get("filters", {}), top_level]


def selection(given: Data) -> Q:
    inner, top_level = map(filters.condition, filters_in(given))
    chosen = inner & top_level
    if "start_date" in given:
        chosen &= Q(created_at__gte=given["start_date"])
    if "end_date" in given:
        chosen &= Q(created_at__lte=given["end_date"])
    return chosen

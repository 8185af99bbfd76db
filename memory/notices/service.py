"""The reads that carry notices, as REST and MCP call them."""

from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any
from uuid import UUID

from memory import access
from memory.context.request import PRESETS, SMALLEST_BUDGET, ContextRequest
from memory.context.service import BuiltContext, build_context
from memory.kinds import Kind
from memory.models import Effect, Memory
from memory.notices.changes import CURRENT
from memory.notices.inbox import MOST_TOKENS, Delivery, Inbox
from memory.notices.wording import Notice
from memory.rules.service import CheckResult, check
from memory.search.query import readable
from memory.search.query_embedding import QueryEmbedding, start_embedding
from memory.search.service import RecallResult, recall, start
from memory.write import effects
from memory.write.sessions import session_id
from permissions.actor import Actor


def open_inbox(actor: Actor, delivery: Delivery) -> Inbox | None:
    """None if this caller gets no notices."""
    key = session_id(actor, actor.subject) if delivery.wanted else None
    return Inbox(actor, key, delivery) if key else None


def collect(
    *,
    actor: Actor,
    delivery: Delivery,
    scopes: Sequence[str] | None = None,
    served: Iterable[Any] = (),
    room: int = MOST_TOKENS,
) -> list[Notice]:
    """The notices alone. `served` has any memories that the caller is handed along with them."""
    served = list(served)
    _count_lessons(actor, served, scopes)
    inbox = open_inbox(actor, delivery)
    named = _named_scopes(actor, scopes) if scopes or (inbox and inbox.is_new) else ()
    return inbox.deliver(served=_versions(served), scope_ids=named, room=room) if inbox else []


def record_served(*, actor: Actor, served: Iterable[Memory]) -> None:
    """For a reply that hands memories over but has no room for notices. Any that are due wait."""
    collect(actor=actor, delivery=Delivery(), served=served, room=0)


def recall_with_notices(
    *, actor: Actor, delivery: Delivery, **request: Any
) -> tuple[RecallResult, list[Notice]]:
    started = start(request["query"], hints=request.get("hints", False))
    inbox = open_inbox(actor, delivery)
    result = recall(actor=actor, started=started, **request)
    records = [hit.record for hit in result.hits if isinstance(hit.record, Memory)]
    _count_lessons(actor, records, request.get("scopes"))
    return result, _deliver(inbox, actor, records, request.get("scopes"))


def check_with_notices(
    *, actor: Actor, delivery: Delivery, **request: Any
) -> tuple[CheckResult, list[Notice]]:
    inbox = open_inbox(actor, delivery)
    result = check(actor=actor, **request)
    rules = [match.memory for match in result.matches]
    if result.verdict == "blocked":
        named = _named_scopes(actor, request.get("scopes"))
        effects.count(actor=actor, effect=Effect.STOPPED, memories=rules[:1], scope_ids=named)
    return result, _deliver(inbox, actor, rules, request.get("scopes"))


def context_with_notices(
    *, actor: Actor, delivery: Delivery, request: ContextRequest
) -> tuple[BuiltContext, list[Notice]]:
    """For a named session the two together fit the budget, of which notices take half at most.

    A program that names none may know nothing of notices, so its text keeps the whole budget.
    """
    embedding = start_embedding(readable(request.query)) if request.query else None
    inbox = open_inbox(actor, delivery)
    if inbox is None:
        return _built(actor, request, embedding), []
    budget = PRESETS[request.tier].budget if request.budget is None else request.budget
    free = budget - request.reserve
    share = min(free // 2, free - SMALLEST_BUDGET)
    set_aside = inbox.tokens_needed(share) if actor.session else 0
    context = _built(actor, replace(request, reserve=request.reserve + set_aside), embedding)
    items = [item for item in context.admitted if item.candidate.source == "memory"]
    return context, inbox.deliver(
        served=_versions(item.candidate.memory for item in items),
        scope_ids=[access.get_scope(actor, request.scope).id],
        room=free - context.tokens if actor.session else MOST_TOKENS,
        shown_whole={UUID(item.candidate.id) for item in items if not item.truncated},
    )


def _built(
    actor: Actor, request: ContextRequest, embedding: Future[QueryEmbedding] | None
) -> BuiltContext:
    context = build_context(actor=actor, request=request, embedding=embedding)
    served = [one.candidate.memory for one in context.admitted if one.candidate.source == "memory"]
    _count_lessons(actor, served, [request.scope] if request.scope else None)
    return context


def _count_lessons(actor: Actor, served: Iterable[Any], scopes: Sequence[str] | None) -> None:
    if lessons := [one for one in served if one.kind == Kind.LESSON and one.status in CURRENT]:
        named = _named_scopes(actor, scopes)
        effects.count(actor=actor, effect=Effect.DELIVERED, memories=lessons, scope_ids=named)


def _deliver(
    inbox: Inbox | None, actor: Actor, served: list[Memory], scopes: Sequence[str] | None
) -> list[Notice]:
    if inbox is None:
        return []
    return inbox.deliver(served=_versions(served), scope_ids=_named_scopes(actor, scopes))


def _versions(memories: Iterable[Any]) -> dict[UUID, int]:
    """What was served as history, such as with `as_of`, is not relied on."""
    return {UUID(str(one.id)): one.version for one in memories if one.status in CURRENT}


def _named_scopes(actor: Actor, labels: Sequence[str] | None) -> Collection[UUID]:
    if not labels and actor.default_scope_id is None:
        return actor.roles.keys()
    covered = access.scope_filter(actor, labels)
    assert covered is not None
    return covered.scope_ids - covered.implied

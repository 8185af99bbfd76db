"""Resuming a conversation: its messages, and the guard against reloading it in a loop."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import BooleanField, ExpressionWrapper, Q
from django.db.models.functions import Left

from lorecore.errors import NotFound
from memory import access
from memory.access import withheld
from memory.context import tokens
from memory.context.request import TIERS, ContextCall, ContextRequest, preset_of
from memory.models import Call, Conversation, Message
from permissions.actor import Actor
from permissions.models import Scope

GUARD_PERIOD = timedelta(minutes=10)
# More equal reloads than this within that period are a loop.
MOST_RELOADS = 3
# A reload may fill the caller's window this far. More would bring on the next compaction.
FULLEST_AFTER_RELOAD = 0.75
SMALLEST_MESSAGE_TOKENS = 5
# The most characters of messages that one call reads.
MOST_CHARACTERS = 64_000_000


def conversation_for(actor: Actor, request: ContextRequest, scope: Scope) -> Conversation | None:
    """The one that was named. A recovery that names none gets the latest, the caller's first."""
    if request.conversation:
        try:
            return access.get_conversation(actor, request.conversation)
        except NotFound:
            return None
    if request.tier is None:
        return None
    is_own = ExpressionWrapper(Q(author=actor.principal), BooleanField())
    latest = access.conversations(actor).filter(scope=scope, subject=actor.subject)
    return latest.select_related("scope").order_by(is_own.desc(), "-updated_at", "id").first()


def guard(
    actor: Actor,
    request: ContextRequest,
    scope: Scope,
    conversation: Conversation | None,
    now: datetime,
) -> tuple[int | None, int, str]:
    """The tier to serve, its allowance in tokens, and why the tier was lowered, if it was."""
    tier, cause = request.tier, ""
    if not tier:
        return tier, request.allowance(tier), cause
    earlier = _earlier_recoveries(actor, scope, conversation, now)
    ceiling = _ceiling(request, earlier, conversation)
    if ceiling < tier:
        tier, cause = ceiling, "loop"
    allowance = request.allowance(tier)
    if request.window:
        free = int(request.window.size * FULLEST_AFTER_RELOAD) - request.window.used
        if free < min(allowance, TIERS[0].budget):
            return 0, request.allowance(0), cause or "window"
        allowance = min(allowance, free)
    return tier, allowance, cause


def trace_details(call: ContextCall) -> dict[str, Any]:
    """What a recovery's trace stores, so that the guard can recognise a repeat."""
    request, scope, conversation = call.request, call.scope, call.conversation
    return {
        "thread": str(conversation.id if conversation else scope.id),
        "thread_length": conversation.message_count if conversation else 0,
        "asked": [request.tier, request.budget],
    }


def newest_messages(call: ContextCall) -> list[Message]:
    """Newest first. Each is read only as far as could be shown."""
    conversation, room = call.conversation, call.room
    if conversation is None:
        return []
    most = min(
        preset_of(call.tier).messages, room // SMALLEST_MESSAGE_TOKENS, conversation.message_count
    )
    if not most:
        return []
    longest = min(room * tokens.MOST_CHARACTERS_A_TOKEN + 1, MOST_CHARACTERS // most)
    rows = (
        access.messages(call.actor)
        .filter(conversation=conversation)
        .only("conversation", "position", "external_id", "role", "name", "at")
        .annotate(start=Left("content", longest))
    )
    messages: list[Any] = list(rows.order_by("-position")[:most])
    spans = withheld.spans_in(message.id for message in messages)
    for message in messages:
        message.conversation = conversation
        shown = withheld.marked(message.start, spans.get(message.id, ()))
        message.content = shown + ("…" if len(message.start) == longest else "")
    return messages


def unread_count(actor: Actor, conversation: Conversation) -> int:
    return access.messages(actor).filter(conversation=conversation, unread=True).count()


def _earlier_recoveries(
    actor: Actor, scope: Scope, conversation: Conversation | None, now: datetime
) -> list[dict]:
    """The trace details of this caller's recent recoveries of the same conversation."""
    recent = access.traces(actor).filter(
        author=actor.principal,
        call=Call.CONTEXT,
        created_at__gt=now - GUARD_PERIOD,
        details__thread=str(conversation.id if conversation else scope.id),
    )
    return list(recent.order_by("-created_at").values_list("details", flat=True)[:200])


def _ceiling(
    request: ContextRequest, earlier: Sequence[dict], conversation: Conversation | None
) -> int:
    """The highest tier allowed now.

    A caller may try higher tiers on an unchanged conversation. Recoveries with new messages between
    them mean repeated compaction, so then the tier may not rise.
    """
    ceiling = len(TIERS)
    reloads = [tuple(details["asked"]) for details in earlier if details["asked"][0]]
    if any(reloads.count(asked) > MOST_RELOADS for asked in reloads):
        return 0
    if reloads.count((request.tier, request.budget)) >= MOST_RELOADS:
        return 0
    length = conversation.message_count if conversation else 0
    rounds = [details for details in earlier if details["thread_length"] < length]
    if len({details["thread_length"] for details in rounds}) > 1:
        ceiling = max(details["tier"] for details in rounds)
    return ceiling

"""Resuming a conversation: its messages, and the guard against reloading it in a loop."""

from collections import Counter
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.db.models import BooleanField, ExpressionWrapper, Q
from django.db.models.functions import Left

from lorecore.errors import NotFound
from memory import access
from memory.access import withheld
from memory.context import tokens
from memory.context.request import FULL_LOG, PRESETS, ContextCall, ContextRequest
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
            return access.find_conversation(actor, request.conversation, scope)
        except NotFound:
            return None
    if request.tier is None:
        return None
    is_own = ExpressionWrapper(Q(author=actor.principal), BooleanField())
    latest = access.conversations(actor).filter(scope=scope, subject=actor.subject)
    return latest.select_related("scope").order_by(is_own.desc(), "-updated_at", "id").first()


def guarded(call: ContextCall) -> ContextCall:
    """Lower the tier if the caller is reloading in a loop, or its window has no room for it."""
    request = call.request
    if not request.tier:
        return call
    if (tier := _highest_tier(call)) < request.tier:
        call = replace(call, tier=tier, allowance=request.allowance(tier), lowered_by="loop")
    if request.window is None:
        return call
    free = int(request.window.size * FULLEST_AFTER_RELOAD) - request.window.used
    if free >= min(call.allowance, PRESETS[0].budget):
        return replace(call, allowance=min(call.allowance, free))
    cause = call.lowered_by or "window"
    return replace(call, tier=0, allowance=request.allowance(0), lowered_by=cause)


def trace_details(call: ContextCall) -> dict[str, Any]:
    """What a recovery's trace stores, so that the guard can recognise a repeat."""
    return {
        "thread": str((call.conversation or call.scope).id),
        "thread_length": call.conversation.message_count if call.conversation else 0,
        "asked": [call.request.tier, call.request.budget],
    }


def newest_messages(call: ContextCall) -> list[Message]:
    """Newest first. Each is read only as far as could be shown."""
    conversation, room = call.conversation, call.room
    total = conversation.message_count if conversation else 0
    most = min(PRESETS[call.tier].messages, room // SMALLEST_MESSAGE_TOKENS, total)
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


def unread_count(call: ContextCall) -> int:
    if call.conversation is None:
        return 0
    return access.messages(call.actor).filter(conversation=call.conversation, unread=True).count()


def _highest_tier(call: ContextCall) -> int:
    """Judged by this caller's recent recoveries of the same conversation."""
    this = trace_details(call)
    recent = access.traces(call.actor).filter(
        author=call.actor.principal,
        call=Call.CONTEXT,
        created_at__gt=call.now - GUARD_PERIOD,
        details__thread=this["thread"],
    )
    earlier = list(recent.order_by("-created_at").values_list("details", flat=True)[:200])
    reloads = Counter(tuple(one["asked"]) for one in (*earlier, this) if one["asked"][0])
    if max(reloads.values()) > MOST_RELOADS:
        return 0
    # A caller may try higher tiers on an unchanged conversation. Recoveries with new messages
    # between them mean repeated compaction, so then the tier may not rise.
    rounds = [one for one in earlier if one["thread_length"] < this["thread_length"]]
    is_repeated = len({one["thread_length"] for one in rounds}) > 1
    return max(one["tier"] for one in rounds) if is_repeated else FULL_LOG

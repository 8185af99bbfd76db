"""Advice as the caller's window fills, and the checkpoint that is saved when it is nearly full."""

from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from lorecore import long_work
from lorecore.errors import Problem
from lorecore.limits import fair_share
from memory import access
from memory.capture import service as capture
from memory.context.request import ContextCall, WindowUsage
from memory.kinds import Kind
from memory.models import Memory
from memory.models.memories import in_force
from memory.write.drafts import Draft, Origin
from memory.write.redaction import redact
from memory.write.remember import remember
from permissions.actor import Actor
from permissions.models import Scope
from permissions.roles import Role

CHECKPOINT_LIFE = timedelta(days=7)
SAVED_AGAIN_AFTER = timedelta(days=1)
# Under a memory's limit, with room for the parts' names and for redaction's marks.
LONGEST_CHECKPOINT = 80_000
# Past this, as during an erasure, the call is answered without a checkpoint.
LOCK_WAIT = "2s"
CUT_MARK = "… [the rest was not saved]"


class Pressure(NamedTuple):
    from_percent: int
    name: str
    advice: str


LEVELS = (
    Pressure(0, "low", "The window has room. Carry on."),
    Pressure(
        50,
        "moderate",
        "The window is half full. Keep tool output short, and recall what "
        "you need instead of reading it again.",
    ),
    Pressure(
        75,
        "high",
        "The window is three quarters full. Compact the messages at the next "
        "pause, and remember what was decided.",
    ),
    Pressure(90, "critical", "The window is nearly full. Compact now, then ask for tier 0 or 1."),
)
CRITICAL = LEVELS[-1]


def advice_for(actor: Actor, level: Pressure, checkpoint: Memory | None) -> str:
    if level != CRITICAL:
        return level.advice
    if actor.subject:
        return f"{level.advice} No checkpoint is saved for a subject."
    if checkpoint:
        return f"{level.advice} A checkpoint was saved."
    if _home_of(actor) is None:
        return f"{level.advice} No checkpoint was saved: this token cannot write to an own scope."
    return f"{level.advice} No checkpoint could be saved this time."


def pressure_of(window: WindowUsage) -> Pressure:
    return [one for one in LEVELS if 100 * window.used >= one.from_percent * window.size][-1]


def checkpoint_key(call: ContextCall) -> str:
    """With no conversation, this is the prefix of the keys of all the scope's checkpoints.

    Erasing a conversation finds its checkpoints by the id at the end.
    """
    return f"checkpoint/{call.scope.label}/{call.conversation.id if call.conversation else ''}"


def save_checkpoint(call: ContextCall) -> Memory | None:
    """Capture the unread messages, and store the task and the caller's lanes in an own scope.

    None if the token may write to no own scope, since the project's readers must not see it.
    None for a subject too, whose words must stay in the subject's scope.
    """
    actor, request, conversation = call.actor, call.request, call.conversation
    if conversation:
        # A worker reads what this leaves, and the gaps say how many messages are unread.
        with suppress(Problem), long_work.giving_up_at_locks(after=long_work.BRIEF_LOCK_WAIT):
            capture.catch_up(actor=actor, key_or_id=conversation.id)
    home = _home_of(actor)
    if home is None or actor.subject:
        return None
    parts = [f"The window was nearly full during work in {call.scope.label}."]
    if conversation:
        parts.append(f"Conversation: {conversation.id}")
    labelled = [("Topic", request.topic), ("Task", request.task)]
    labelled = [(name, text) for name, text in (*labelled, *request.lanes) if text.strip()]
    longest = fair_share([len(text) for _, text in labelled], LONGEST_CHECKPOINT)
    for name, text in labelled:
        parts.append(f"{name}: {text[:longest]}{CUT_MARK if len(text) > longest else ''}")
    key, text = checkpoint_key(call), redact("\n".join(parts))
    same = access.memories(actor).filter(in_force(), scope=home, key=key, text=text)
    if saved := same.filter(created_at__gt=call.now - SAVED_AGAIN_AFTER).first():
        return saved
    draft = Draft(
        scope=home.label,
        kind=Kind.EPISODE,
        key=key,
        text=text,
        valid_until=call.now + CHECKPOINT_LIFE,
        verbatim=True,
        origin=Origin(authority="inferred", provenance={"form": "checkpoint"}),
    )
    with suppress(Problem), long_work.giving_up_at_locks(after=LOCK_WAIT):
        return remember(actor=actor, draft=draft).memory
    return None


def _home_of(actor: Actor) -> Scope | None:
    homes = [home for home in (actor.person_scope, actor.own_scope) if home]
    return next((home for home in homes if actor.role_on(home) >= Role.WRITER), None)

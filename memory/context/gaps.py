"""What a context is known to lack, in words for the model."""

from collections import Counter
from collections.abc import Iterator, Sequence

from memory.context.candidates import ContextCandidate, Lane, SkipReason
from memory.context.render import unread_notice
from memory.context.request import FULL_LOG, PRESETS, ContextCall
from memory.context.select import Selection

SEARCH_GAPS = {
    "keyword": "Search by meaning is down, so only memories with the task's words were found.",
    "semantic": "Search by keyword is down, so an exact name may have been missed.",
    "recency": "Search is down, so the newest memories stand in for related ones.",
}
GUARD_GAPS = {
    "loop": "Held to tier {tier}: this keeps being reloaded. Recall what you need instead.",
    "window": "Held to tier {tier}: more would fill the window again.",
}


def belong_in_text(call: ContextCall, selection: Selection) -> bool:
    """The reply always lists the gaps. The text spends tokens on them only in these cases."""
    request = call.request
    is_resuming = request.tier is not None or request.conversation
    search_failed = request.query and selection.mode != "hybrid"
    return bool(is_resuming or search_failed or selection.unread_of_subject)


def known_gaps(
    call: ContextCall,
    selection: Selection,
    *,
    admitted: Sequence[ContextCandidate],
    left_out: Sequence[ContextCandidate],
) -> Iterator[str]:
    if call.lowered_by:
        yield GUARD_GAPS[call.lowered_by].format(tier=call.tier)
    if call.request.query and selection.mode in SEARCH_GAPS:
        yield SEARCH_GAPS[selection.mode]
    if selection.unread_of_subject:
        yield unread_notice(selection.unread_of_subject)
    yield from _message_gaps(call, shown=sum(one.lane == Lane.RECENT for one in admitted))
    if unread := selection.unread_of_conversation:
        yield f"Messages that have not been read for memories yet: {unread}."
    if PRESETS[call.tier].recap and all(one.lane != Lane.RECAP for one in (*admitted, *left_out)):
        yield "No daily recap has been written."
    counts = Counter(one.lane for one in left_out if one.skip in (None, SkipReason.BUDGET))
    if lanes := [f"{lane} {counts[lane]}" for lane in Lane if counts[lane] and lane != Lane.RECENT]:
        yield f"Left out for lack of room: {', '.join(lanes)}."


def _message_gaps(call: ContextCall, shown: int) -> Iterator[str]:
    if call.conversation is None:
        if call.request.conversation:
            yield "No messages of this conversation were captured."
        elif call.tier:
            yield "No conversation was captured here."
    elif shown < (total := call.conversation.message_count):
        more = "" if call.tier == FULL_LOG else f" Tier {FULL_LOG} has the full log."
        yield f"{total - shown} of the conversation's {total} messages are not shown.{more}"

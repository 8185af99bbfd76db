"""What a context is known to lack, in words for the model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memory.context.cards import Card, Lane, Skip
from memory.context.request import FULL_LOG, Request, preset_of
from memory.models import Conversation

SEARCH_GAPS = {
    "keyword": "Search by meaning is down, so only memories with the task's words were found.",
    "semantic": "Search by keyword is down, so an exact name may have been missed.",
    "recency": "Search is down, so the newest memories stand in for related ones.",
}
GUARD_GAPS = {
    "loop": "Held to tier {tier}: this keeps being reloaded. Recall what you need instead.",
    "window": "Held to tier {tier}: more would fill the window again.",
}


def unread_notice(count: int) -> str:
    return f"Messages of this end user that are unread, and so are not in the profile: {count}."


@dataclass(frozen=True, kw_only=True)
class Circumstances:
    request: Request
    tier: int | None
    guard_cause: str
    mode: str
    conversation: Conversation | None
    unread: int
    unread_of_subject: int

    def gaps(self, cards: Sequence[Card]) -> Iterator[str]:
        """Before packing, every card counts as left out, so these are then at their longest."""
        if self.guard_cause:
            yield GUARD_GAPS[self.guard_cause].format(tier=self.tier)
        if self.request.query and self.mode in SEARCH_GAPS:
            yield SEARCH_GAPS[self.mode]
        if self.unread_of_subject:
            yield unread_notice(self.unread_of_subject)
        yield from self._about_messages(cards)
        if preset_of(self.tier).recap and all(card.lane != Lane.RECAP for card in cards):
            yield "No daily recap has been written."
        crowded_out = Counter(
            card.lane.value
            for card in cards
            if not card.line and card.skip in (None, Skip.BUDGET) and card.lane != Lane.RECENT
        )
        if crowded_out:
            lanes = [lane.value for lane in Lane if lane.value in crowded_out]
            counts = ", ".join(f"{lane} {crowded_out[lane]}" for lane in lanes)
            yield f"Left out for lack of room: {counts}."

    def _about_messages(self, cards: Sequence[Card]) -> Iterator[str]:
        if self.conversation is None:
            if self.request.conversation:
                yield "No messages of this conversation were captured."
            elif self.tier:
                yield "No conversation was captured here."
            return
        total = self.conversation.message_count
        shown = sum(card.lane == Lane.RECENT and card.line is not None for card in cards)
        if shown < total:
            more = "" if self.tier == FULL_LOG else f" Tier {FULL_LOG} has the full log."
            yield f"{total - shown} of the conversation's {total} messages are not shown.{more}"
        if self.unread:
            yield f"Messages that have not been read for memories yet: {self.unread}."

"""Compacts chat messages. The least lossy step runs first, and each stops once they fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

from lorecore import limits
from lorecore.errors import Invalid
from lorecore.limits import fair_share
from memory.capture.types import Turn
from memory.context import tokens
from memory.context.compaction import trimming
from memory.context.compaction.excerpts import SUMMARY_OPENING, Excerpt, Excerpter, Priority
from memory.context.compaction.messages import ChatMessage, Exchange, Json, exchanges
from memory.context.compaction.summary import ExtractiveSummary
from memory.text.served import SERVED_CONTEXT

MOST_MESSAGES = 20_000
# This share of the room is set aside for the summary's optional excerpts.
OPTIONAL_SHARE = 0.15
SHORTEST_TEXT = 24

Edit = Callable[[ChatMessage], None]


@dataclass(frozen=True)
class CompactionStep:
    name: str
    # How many messages it changed or dropped, and the tokens that this saved.
    messages: int
    saved: int
    note: str = ""


@dataclass(frozen=True)
class Compacted:
    messages: list[Json]
    tokens: int
    steps: list[CompactionStep]


def compact(*, messages: Sequence[Any], budget: int) -> Compacted:
    """System messages stay whole. A budget that is too small to keep the rules is refused."""
    limits.check_size("messages", len(messages), MOST_MESSAGES, "items")
    work = _Compaction([ChatMessage(raw, index) for index, raw in enumerate(messages)], budget)
    work.run()
    result = [message.raw for message in chain(*work.exchanges)]
    return Compacted(result, tokens.reported(work.size), work.steps)


class _Compaction:
    def __init__(self, messages: list[ChatMessage], budget: int) -> None:
        self.budget = budget
        self.room = tokens.room_in(budget)
        self.exchanges = exchanges(messages)
        self.size = _size(messages)
        self.steps: list[CompactionStep] = []
        self._excerpter = Excerpter()
        # The original texts, since a step may remove words that the summary must keep.
        spoken = [message for message in messages if message.role in ("user", "assistant")]
        turns = [(message, _turn(message)) for message in spoken]
        self._turns = [turn for _, turn in turns if turn.text.strip()]
        with_words = (message for message, turn in turns if turn.text.strip())
        self._turn_indexes = {message: index for index, message in enumerate(with_words)}

    def run(self) -> None:
        older = [one for one in chain(*self.exchanges[:-1]) if one.role != "system"]
        if self.size > self.room:
            self._drop_old_context(older)
        self._trim("drop_artifacts", trimming.drop_artifacts, older)
        self._trim("clear_tool_output", trimming.clear_tool_output, older)
        self._trim("drop_reasoning", trimming.drop_reasoning, older)
        if self.size > self.room:
            self._summarise()

    def _drop_old_context(self, older: list[ChatMessage]) -> None:
        blocks = [
            (message, block)
            for message, index in self._turn_indexes.items()
            for block in SERVED_CONTEXT.findall(self._turns[index].text)
            if not block.startswith(SUMMARY_OPENING)
        ]
        if len(blocks) > 1:
            holder, newest = blocks[-1]
            edit = partial(trimming.drop_old_context, newest=newest)
            self._trim("drop_old_context", edit, [one for one in older if one is not holder])

    def _trim(self, name: str, edit: Edit, messages: list[ChatMessage]) -> None:
        before, changed = self.size, 0
        for message in messages:
            if self.size <= self.room:
                break
            changed += self._edit(message, edit)
        if changed:
            self._record(name, changed, before)

    def _edit(self, message: ChatMessage, edit: Edit) -> bool:
        edit(message)
        return self._measure(message)

    def _measure(self, message: ChatMessage) -> bool:
        """Whether its size has changed."""
        was = message.size
        message.measure()
        self.size += message.size - was
        return message.size != was

    def _summarise(self) -> None:
        system = [exchange for exchange in self.exchanges if _is_system(exchange)]
        tail = [exchange for exchange in self.exchanges if not _is_system(exchange)]
        free = self.room - sum(map(_size, system))
        if not tail:
            raise self._too_small(self.size)
        summary = ExtractiveSummary()
        # An exchange that is too long by itself must not push out all the others.
        if _size(tail[-1]) + summary.size(Priority.REQUIRED) > free:
            older = sum(map(_size, tail[:-1]))
            most = max(free // 2, free - older - int(free * OPTIONAL_SHARE))
            self._shorten(tail[-1], most, summary)
            if self.size <= self.room and summary.is_empty:
                return
        dropped = self._drop_oldest(tail, free, summary)
        if _size(tail[-1]) + summary.size(Priority.LIKELY) > free and len(tail) == 1:
            least = max(free - summary.size(Priority.LIKELY), min(free // 4, _size(tail[0])))
            self._shorten(tail[0], min(least, free - summary.size(Priority.REQUIRED)), summary)
            # What was cut may itself have held rules.
            self._shorten(tail[0], free - summary.size(Priority.REQUIRED), summary)
        kept = sum(map(_size, [*system, *tail]))
        if kept + summary.size(Priority.REQUIRED) > self.room:
            raise self._too_small(kept + summary.size(Priority.REQUIRED))
        text, lost = summary.write(self.room - kept)
        stand_in = ChatMessage({"role": "user", "content": text})
        first = self.exchanges.index(tail[0])
        head = [exchange for exchange in self.exchanges[:first] if _is_system(exchange)]
        self.exchanges = [*head, [stand_in], *self.exchanges[first:]]
        before, self.size = self.size, kept + stand_in.size
        self._record("summarize", dropped, before, self._note(lost))

    def _drop_oldest(self, tail: list[Exchange], free: int, summary: ExtractiveSummary) -> int:
        """Move the oldest exchanges of `tail` into the summary until both fit."""
        size, first = sum(map(_size, tail)), 0
        while first < len(tail) - 1:
            needed = summary.size(Priority.LIKELY) + int(free * OPTIONAL_SHARE)
            # The summary is a user's message, and some APIs want the roles to alternate.
            if size + needed <= free and (not first or tail[first][0].role != "user"):
                break
            for message in tail[first]:
                summary.add(self._excerpts(message))
            size -= _size(tail[first])
            first += 1
        dropped = sum(map(len, tail[:first]))
        del tail[:first]
        return dropped

    def _shorten(self, exchange: Exchange, most: int, summary: ExtractiveSummary) -> None:
        before, changed = self.size, set()
        for edit in (trimming.drop_attachments, trimming.shorten_tool_inputs):
            changed |= {one for one in exchange if _size(exchange) > most and self._edit(one, edit)}
        slots = [(one, slot) for one in exchange for slot in [*one.tool_outputs(), *one.spoken()]]
        sizes = [tokens.count(slot.text) for _, slot in slots]
        # Cutting can cost a token or two at each joint.
        room = most - (_size(exchange) - sum(sizes)) - 4 * len(slots)
        cap = max(fair_share(sizes, room), SHORTEST_TEXT)
        for (message, slot), size in zip(slots, sizes, strict=True):
            if size > cap and _size(exchange) > most:
                trimming.shorten(slot, cap)
                self._measure(message)
                summary.add(excerpt for excerpt in self._excerpts(message) if excerpt.priority)
                changed.add(message)
        if changed:
            self._record("shorten_last", len(changed), before)

    def _excerpts(self, message: ChatMessage) -> list[Excerpt]:
        index = self._turn_indexes.get(message)
        if index is None:
            return []
        return self._excerpter.excerpts(self._turns[index], self._turns[max(index - 3, 0) : index])

    def _record(self, name: str, changed: int, before: int, note: str = "") -> None:
        saved = tokens.reported(before) - tokens.reported(self.size)
        self.steps.append(CompactionStep(name, changed, saved, note))

    def _note(self, lost: int) -> str:
        notes = [] if self._excerpter.used_model else ["Some rules were found by cue words alone."]
        if lost:
            notes.append(f"{lost} sentences that might be rules did not fit.")
        return " ".join(notes)

    def _too_small(self, needed: int) -> Invalid:
        return Invalid(
            f"budget: the system messages, the rules and the last message need about "
            f"{tokens.reported(needed):,} tokens, and it is {self.budget:,}.",
            code="budget_too_small",
        )


def _size(messages: Sequence[ChatMessage]) -> int:
    return sum(message.size for message in messages)


def _is_system(exchange: Sequence[ChatMessage]) -> bool:
    return any(message.role == "system" for message in exchange)


def _turn(message: ChatMessage) -> Turn:
    return Turn(id="", role=message.role, text="\n".join(slot.text for slot in message.spoken()))

"""Compaction: the cheapest step first, the oldest message first, and no more than it takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from lorecore import limits
from lorecore.errors import Invalid
from memory.capture.types import Turn
from memory.context import tokens
from memory.context.compaction import trimming
from memory.context.compaction.keeping import SUMMARY_OPENING, Keep, Need, Reader
from memory.context.compaction.shapes import Json, Message, exchanges
from memory.context.compaction.summary import Summary
from memory.text.served import SERVED_CONTEXT

MOST_MESSAGES = 20_000
# Of the room, this much is kept for the gist of what is dropped.
GIST_SHARE = 0.15
SHORTEST_TEXT = 24


@dataclass(frozen=True)
class Step:
    name: str
    # How many messages it changed or dropped, and the tokens that this saved.
    messages: int
    saved: int
    note: str = ""


@dataclass(frozen=True)
class Compacted:
    messages: list[Json]
    tokens: int
    steps: list[Step]


def compact(*, messages: Sequence[Any], budget: int) -> Compacted:
    """System messages stay whole. It refuses a budget that would cost a rule."""
    limits.check_size("messages", len(messages), MOST_MESSAGES, "items")
    work = _Compaction([Message(raw, place) for place, raw in enumerate(messages)], budget)
    work.run()
    result = [message.raw for run in work.runs for message in run]
    return Compacted(result, tokens.reported(work.size), work.steps)


class _Compaction:
    def __init__(self, messages: list[Message], budget: int) -> None:
        self.budget = budget
        self.room = tokens.room_in(budget)
        self.runs = exchanges(messages)
        self.size = _size(messages)
        self.steps: list[Step] = []
        self._reader = Reader()
        # As they were given, since a step may take the very words that must be kept.
        spoken = [message for message in messages if message.role in ("user", "assistant")]
        turns = [(message, _turn(message)) for message in spoken]
        self._turns = [turn for _, turn in turns if turn.text.strip()]
        with_words = (message for message, turn in turns if turn.text.strip())
        self._places = {message: place for place, message in enumerate(with_words)}

    def run(self) -> None:
        older = [message for run in self.runs[:-1] for message in run if message.role != "system"]
        if self.size > self.room:
            self._drop_old_context(older)
        self._trim("drop_artifacts", trimming.drop_artifacts, older)
        self._trim("clear_tool_output", trimming.clear_tool_output, older)
        self._trim("drop_reasoning", trimming.drop_reasoning, older)
        if self.size > self.room:
            self._summarise()

    def _drop_old_context(self, older: list[Message]) -> None:
        blocks = [
            (message, block)
            for message, place in self._places.items()
            for block in SERVED_CONTEXT.findall(self._turns[place].text)
            if not block.startswith(SUMMARY_OPENING)
        ]
        if len(blocks) > 1:
            holder, newest = blocks[-1]
            edit = partial(trimming.drop_old_context, newest=newest)
            self._trim("drop_old_context", edit, [one for one in older if one is not holder])

    def _trim(self, name: str, edit: Callable[[Message], None], messages: list[Message]) -> None:
        before, changed = self.size, 0
        for message in messages:
            if self.size <= self.room:
                break
            changed += self._edit(message, edit)
        self._record(name, changed, before)

    def _edit(self, message: Message, edit: Callable[[Message], None]) -> bool:
        edit(message)
        return self._measure(message)

    def _measure(self, message: Message) -> bool:
        """Whether its size has changed."""
        was = message.size
        message.measure()
        self.size += message.size - was
        return message.size != was

    def _summarise(self) -> None:
        system = [run for run in self.runs if _is_system(run)]
        tail = [run for run in self.runs if not _is_system(run)]
        free = self.room - sum(map(_size, system))
        if not tail:
            raise self._too_small(self.size)
        summary = Summary()
        # An exchange that is too long by itself must not push out all the others.
        if _size(tail[-1]) + summary.size(Need.SURE) > free:
            older = sum(map(_size, tail[:-1]))
            self._shorten(tail[-1], max(free // 2, free - older - int(free * GIST_SHARE)), summary)
            if self.size <= self.room and summary.is_empty:
                return
        dropped = self._drop_oldest(tail, free, summary)
        if _size(tail[-1]) + summary.size(Need.LIKELY) > free and len(tail) == 1:
            least = max(free - summary.size(Need.LIKELY), min(free // 4, _size(tail[0])))
            self._shorten(tail[0], min(least, free - summary.size(Need.SURE)), summary)
            # What was cut may itself have held rules.
            self._shorten(tail[0], free - summary.size(Need.SURE), summary)
        kept = sum(map(_size, [*system, *tail]))
        if kept + summary.size(Need.SURE) > self.room:
            raise self._too_small(kept + summary.size(Need.SURE))
        text, lost = summary.write(self.room - kept)
        stand_in = Message({"role": "user", "content": text})
        remaining = set(map(id, tail))
        first = next(place for place, run in enumerate(self.runs) if id(run) in remaining)
        head = [run for run in self.runs[:first] if _is_system(run)]
        self.runs = [*head, [stand_in], *self.runs[first:]]
        before, self.size = self.size, kept + stand_in.size
        self.steps.append(Step("summarize", dropped, self._saved(before), self._note(lost)))

    def _drop_oldest(self, tail: list[list[Message]], free: int, summary: Summary) -> int:
        """Take runs off its start until the rest fit beside the summary."""
        size, first = sum(map(_size, tail)), 0
        while first < len(tail) - 1:
            needed = summary.size(Need.LIKELY) + int(free * GIST_SHARE)
            # The summary is a user's message, and some APIs want the roles to alternate.
            if size + needed <= free and (not first or tail[first][0].role != "user"):
                break
            for message in tail[first]:
                summary.add(self._keeps(message))
            size -= _size(tail[first])
            first += 1
        dropped = sum(map(len, tail[:first]))
        del tail[:first]
        return dropped

    def _shorten(self, run: list[Message], most: int, summary: Summary) -> None:
        before, changed = self.size, set()
        for edit in (trimming.drop_attachments, trimming.shorten_tool_inputs):
            changed |= {one for one in run if _size(run) > most and self._edit(one, edit)}
        slots = [(one, slot) for one in run for slot in [*one.tool_outputs(), *one.spoken()]]
        sizes = [tokens.count(slot.text) for _, slot in slots]
        # Cutting can cost a token or two at each joint.
        cap = _level(sizes, most - (_size(run) - sum(sizes)) - 4 * len(slots))
        for (message, slot), size in zip(slots, sizes, strict=True):
            if size > cap and _size(run) > most:
                trimming.shorten(slot, cap)
                self._measure(message)
                summary.add(keep for keep in self._keeps(message) if keep.need)
                changed.add(message)
        self._record("shorten_last", len(changed), before)

    def _keeps(self, message: Message) -> list[Keep]:
        place = self._places.get(message)
        if place is None:
            return []
        return self._reader.keeps(self._turns[place], self._turns[max(place - 3, 0) : place])

    def _record(self, name: str, changed: int, before: int) -> None:
        if changed:
            self.steps.append(Step(name, changed, self._saved(before)))

    def _saved(self, before: int) -> int:
        return tokens.reported(before) - tokens.reported(self.size)

    def _note(self, lost: int) -> str:
        notes = [] if self._reader.used_model else ["Some rules were found by cue words alone."]
        if lost:
            notes.append(f"{lost} sentences that might be rules did not fit.")
        return " ".join(notes)

    def _too_small(self, needed: int) -> Invalid:
        return Invalid(
            f"budget: the system messages, the rules and the last message need about "
            f"{tokens.reported(needed):,} tokens, and it is {self.budget:,}.",
            code="budget_too_small",
        )


def _size(messages: Sequence[Message]) -> int:
    return sum(message.size for message in messages)


def _is_system(run: Sequence[Message]) -> bool:
    return any(message.role == "system" for message in run)


def _turn(message: Message) -> Turn:
    return Turn(id="", role=message.role, text="\n".join(slot.text for slot in message.spoken()))


def _level(sizes: Sequence[int], room: int) -> int:
    """The largest cap under which these add up to no more than the room."""
    ordered = sorted(sizes)
    for place, size in enumerate(ordered):
        share = room // (len(ordered) - place)
        if size > share:
            return max(share, SHORTEST_TEXT)
        room -= size
    return max(sizes, default=0)

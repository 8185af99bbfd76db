"""The message that replaces the dropped ones. It is made of their own sentences."""

from collections.abc import Iterable

from memory.context import tokens
from memory.context.compaction.excerpts import (
    REST_HEADING,
    SUMMARY_OPENING,
    Excerpt,
    Priority,
)
from memory.context.compaction.messages import FRAME_TOKENS
from memory.context.render import CLOSING, RULES_HEADING

OPENING = f"{SUMMARY_OPENING}Earlier messages, compacted.\n"


class ExtractiveSummary:
    def __init__(self) -> None:
        # By line, in the order that they were said.
        self._excerpts: dict[str, Excerpt] = {}
        self._costs: dict[str, int] = {}
        self._cost_by_priority = dict.fromkeys(Priority, 0)
        self._frame = FRAME_TOKENS + tokens.count(OPENING + CLOSING)

    @property
    def is_empty(self) -> bool:
        return not self._excerpts

    def add(self, excerpts: Iterable[Excerpt]) -> None:
        for excerpt in excerpts:
            known = self._excerpts.get(excerpt.line)
            if known and known.priority >= excerpt.priority:
                continue
            cost = self._costs.setdefault(excerpt.line, tokens.count(excerpt.line))
            if known:
                self._cost_by_priority[known.priority] -= cost
            self._cost_by_priority[excerpt.priority] += cost
            self._excerpts[excerpt.line] = excerpt

    def size(self, least: Priority) -> int:
        """Its size in tokens if it held only the rules of this priority and above."""
        rules = sum(cost for level, cost in self._cost_by_priority.items() if level >= least)
        return self._frame + (rules + tokens.count(RULES_HEADING) if rules else 0)

    def write(self, room: int) -> tuple[str, int]:
        """Its text, and how many likely rules there was no room for."""
        room -= self._frame
        chosen: dict[str, set[str]] = {RULES_HEADING: set(), REST_HEADING: set()}
        lost = 0
        # Of two with the same score, the later is more likely to be still true.
        latest_first = reversed(self._excerpts.values())
        for excerpt in sorted(
            latest_first, key=lambda excerpt: (-excerpt.priority, -excerpt.score)
        ):
            heading = RULES_HEADING if excerpt.priority else REST_HEADING
            cost = self._costs[excerpt.line] + (0 if chosen[heading] else tokens.count(heading))
            if cost <= room:
                chosen[heading].add(excerpt.line)
                room -= cost
            else:
                lost += bool(excerpt.priority)
        sections = (
            heading + "".join(line for line in self._excerpts if line in lines)
            for heading, lines in chosen.items()
            if lines
        )
        return OPENING + "".join(sections) + CLOSING, lost

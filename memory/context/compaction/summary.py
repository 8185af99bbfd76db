"""The message that stands for those that were dropped. It is made of their own sentences."""

from collections.abc import Iterable

from memory.context import tokens
from memory.context.compaction.keeping import (
    REST_HEADING,
    RULES_HEADING,
    SUMMARY_OPENING,
    Keep,
    Need,
)
from memory.context.compaction.shapes import FRAME_TOKENS
from memory.context.writing import CLOSING

OPENING = f"{SUMMARY_OPENING}Earlier messages, compacted.\n"


class Summary:
    def __init__(self) -> None:
        # By line, in the order that they were said.
        self._keeps: dict[str, Keep] = {}
        self._costs: dict[str, int] = {}
        self._by_need = dict.fromkeys(Need, 0)
        self._frame = FRAME_TOKENS + tokens.count(OPENING + CLOSING)

    @property
    def is_empty(self) -> bool:
        return not self._keeps

    def add(self, keeps: Iterable[Keep]) -> None:
        for keep in keeps:
            known = self._keeps.get(keep.line)
            if known and known.need >= keep.need:
                continue
            cost = self._costs.setdefault(keep.line, tokens.count(keep.line))
            if known:
                self._by_need[known.need] -= cost
            self._by_need[keep.need] += cost
            self._keeps[keep.line] = keep

    def size(self, least: Need) -> int:
        """As a message that holds the rules of this need and above."""
        rules = sum(cost for need, cost in self._by_need.items() if need >= least)
        return self._frame + (rules + tokens.count(RULES_HEADING) if rules else 0)

    def write(self, room: int) -> tuple[str, int]:
        """Its text, and how many likely rules there was no room for."""
        room -= self._frame
        chosen: dict[str, set[str]] = {RULES_HEADING: set(), REST_HEADING: set()}
        lost = 0
        # Of two that are worth the same, the later is the more likely to hold.
        latest_first = reversed(self._keeps.values())
        for keep in sorted(latest_first, key=lambda keep: (-keep.need, -keep.worth)):
            heading = RULES_HEADING if keep.need else REST_HEADING
            cost = self._costs[keep.line] + (0 if chosen[heading] else tokens.count(heading))
            if cost <= room:
                chosen[heading].add(keep.line)
                room -= cost
            else:
                lost += bool(keep.need)
        sections = (
            heading + "".join(line for line in self._keeps if line in lines)
            for heading, lines in chosen.items()
            if lines
        )
        return OPENING + "".join(sections) + CLOSING, lost

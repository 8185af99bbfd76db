"""Stage 3: decide which candidates fit the budget, and how far each is shortened.

The rules go in first. Then the lane that has had the fewest tokens for its weight takes its next
candidate, until nothing more fits. A long candidate goes in shortened, and grows once its lane has
no others waiting.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from memory.context import tokens
from memory.context.candidates import (
    LANE_WEIGHTS,
    ContextCandidate,
    Lane,
    ListItem,
    SkipReason,
    best_first,
)
from memory.context.diversity import diversified
from memory.context.render import Renderer, headings, rules_left_out_notice

# If the rules fit in the first share of the room, all go in. If not, they start with the second.
ALL_RULES_SHARE = 0.8
SOME_RULES_SHARE = 0.4
# An item first gets at most this share of the room, within these bounds.
ITEM_SHARE = 0.12
ITEM_BOUNDS = (70, 400)
# A lane's first item is shortened to fit what is left, if at least this many tokens are.
SMALLEST_ITEM = 40
# A lane is closed after this many of its candidates did not fit.
MOST_MISSES = 3

Candidates = Sequence[ContextCandidate]


@dataclass(frozen=True)
class Packed:
    admitted: list[ListItem]
    skipped: list[ContextCandidate]
    rules_left_out: int
    tokens_left: int


@dataclass
class _Queue:
    lane: Lane
    waiting: deque[ContextCandidate] = field(default_factory=deque)
    tokens_used: int = 0
    misses: int = 0


def pack(
    candidates: Candidates,
    *,
    renderer: Renderer,
    room: int,
    unselected_rules: int,
    rescore_rules: Callable[[Candidates], Candidates],
) -> Packed:
    """`rescore_rules` runs a model, so it is called only if some rule must be left out."""
    packer = _Packer(renderer, room)
    rules = _rules(candidates)
    rule_count = len(rules) + unselected_rules
    all_fit = not rules or packer.open_rules(rules)
    if rules and (unselected_rules or not all_fit):
        packer.left -= tokens.count(rules_left_out_notice(max(rule_count, 2)))
        candidates = rescore_rules(candidates)
        rules = diversified(sorted(_rules(candidates), key=best_first))
    queues = _queues(candidates) | {Lane.RULES: _Queue(Lane.RULES, deque(rules))}
    packer.admit_rules(queues[Lane.RULES], all_fit=all_fit)
    while open_queues := [queue for queue in queues.values() if queue.waiting]:
        packer.advance(min(open_queues, key=lambda one: one.tokens_used / LANE_WEIGHTS[one.lane]))
    packer.admit_spare([one for one in candidates if one.is_spare and not one.skip])
    items = packer.admitted
    return Packed(
        admitted=[items[one] for one in candidates if one in items],
        skipped=[
            one if one.skip else replace(one, skip=SkipReason.BUDGET)
            for one in candidates
            if one not in items
        ],
        rules_left_out=rule_count - sum(one in items for one in rules),
        tokens_left=packer.left,
    )


def _rules(candidates: Candidates) -> list[ContextCandidate]:
    return [one for one in candidates if one.lane == Lane.RULES and not (one.skip or one.is_spare)]


def _queues(candidates: Candidates) -> dict[Lane, _Queue]:
    """Each lane's candidates, in the order in which they are tried."""
    lanes: dict[Lane, list[ContextCandidate]] = {lane: [] for lane in Lane}
    for candidate in candidates:
        if not (candidate.skip or candidate.is_spare):
            for lane in candidate.paid_by or (candidate.lane,):
                lanes[lane].append(candidate)
    for lane in (Lane.STATE, Lane.IMPORTANT):
        lanes[lane] = diversified(lanes[lane])
    lanes[Lane.RECENT].sort(key=lambda candidate: -candidate.record.position)
    return {lane: _Queue(lane, deque(waiting)) for lane, waiting in lanes.items()}


class _Packer:
    """Keeps the account of tokens during one call of `pack`."""

    def __init__(self, renderer: Renderer, room: int) -> None:
        self.left = self._room = room
        self.admitted: dict[ContextCandidate, ListItem] = {}
        self._renderer = renderer
        self._first_size = int(min(max(room * ITEM_SHARE, ITEM_BOUNDS[0]), ITEM_BOUNDS[1]))
        self._first_items: dict[ContextCandidate, ListItem] = {}
        self._paid_headings: set[str] = set()

    def open_rules(self, rules: Candidates) -> bool:
        """Pay for their heading, which is written even if none fits. Returns whether all do."""
        sizes = (self._first_item(rule).tokens for rule in rules)
        totals = accumulate(sizes, initial=self._pay_headings(rules[0]))
        return all(total <= self._room * ALL_RULES_SHARE for total in totals)

    def admit_rules(self, queue: _Queue, *, all_fit: bool) -> None:
        for rule in list(queue.waiting):
            needed = queue.tokens_used + self._first_item(rule).tokens
            is_over = not all_fit and queue.tokens_used and needed > self._room * SOME_RULES_SHARE
            if is_over or not queue.waiting:
                break
            self.advance(queue)

    def admit_spare(self, candidates: Candidates) -> None:
        misses = 0
        for candidate in candidates:
            misses += not self._admit(candidate, is_first=False)
            if misses == MOST_MISSES:
                break

    def advance(self, queue: _Queue) -> None:
        """Admit the queue's next candidate, or lengthen it if it is already in."""
        candidate, before = queue.waiting.popleft(), self.left
        if candidate in self.admitted:
            self._grow(self.admitted[candidate])
        elif not self._admit(candidate, is_first=not queue.tokens_used):
            queue.misses += 1
            # A gap among the newest messages would mislead, so their lane closes at once.
            if queue.misses == MOST_MISSES or queue.lane == Lane.RECENT:
                queue.waiting = deque(one for one in queue.waiting if one in self.admitted)
            return
        queue.tokens_used += before - self.left
        if self.admitted[candidate].truncated and self.left < before:
            queue.waiting.append(candidate)

    def _admit(self, candidate: ContextCandidate, *, is_first: bool) -> bool:
        free = self.left - self._heading_cost(candidate)
        item = self._first_item(candidate)
        if item.tokens > free and is_first and free >= SMALLEST_ITEM:
            item = self._renderer.item(candidate, free)
        if item.tokens > free:
            return False
        self._pay_headings(candidate)
        self.left -= item.tokens
        self.admitted[candidate] = item
        return True

    def _grow(self, item: ListItem) -> None:
        if not item.truncated:
            return
        longer = self._renderer.item(item.candidate, item.tokens + min(item.tokens, self.left))
        if 0 < longer.tokens - item.tokens <= self.left:
            self.left -= longer.tokens - item.tokens
            self.admitted[item.candidate] = longer

    def _first_item(self, candidate: ContextCandidate) -> ListItem:
        if candidate not in self._first_items:
            # A rule gets twice the room, because half of one may mean something else.
            most = self._first_size * (2 if candidate.lane == Lane.RULES else 1)
            self._first_items[candidate] = self._renderer.item(candidate, most)
        return self._first_items[candidate]

    def _heading_cost(self, candidate: ContextCandidate) -> int:
        unpaid = (line for line in headings(candidate) if line not in self._paid_headings)
        return sum(map(tokens.count, unpaid))

    def _pay_headings(self, candidate: ContextCandidate) -> int:
        cost = self._heading_cost(candidate)
        self._paid_headings.update(headings(candidate))
        self.left -= cost
        return cost

"""Fitting cards into a budget. Pure: it knows costs and shares, and nothing about memories.

The rules go in first. Then the lane that has had least for its weight takes its next card, until
nothing more fits. A long card goes in shortened, and grows once its lane has no others waiting.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from memory.context import tokens
from memory.context.cards import WEIGHTS, Card, Lane, Line, Skip
from memory.context.writing import Writer, rules_left_out

# Rules that fit in this share all go in. Otherwise they start with the smaller one.
ALL_RULES_SHARE = 0.8
SOME_RULES_SHARE = 0.4
# A card first gets at most this share, within these bounds.
CARD_SHARE = 0.12
CARD_BOUNDS = (70, 400)
# A lane's first card is shortened to fit what is left, if that is this much.
SMALLEST_CARD = 40
# After this many cards did not fit, a lane is not worth more tries.
MOST_MISSES = 3

Ordering = Callable[[Sequence[Card]], list[Card]]


@dataclass
class _Queue:
    lane: Lane
    cards: deque[Card]
    used: int = 0
    misses: int = 0


class Packer:
    def __init__(self, writer: Writer, room: int) -> None:
        self.writer = writer
        self.left = self.room = room
        self.first_size = int(min(max(room * CARD_SHARE, CARD_BOUNDS[0]), CARD_BOUNDS[1]))
        self._headings: set[str] = set()
        self._drafts: dict[Card, Line] = {}

    def pack(
        self, lanes: Mapping[Lane, Sequence[Card]], *, rule_count: int, order_rules: Ordering
    ) -> None:
        """Give each card its `line` or its `skip`. Each lane lists its best card first.

        `order_rules` is costly, so it is called only when some rule must be left out.
        """
        queues = [_Queue(lane, deque(lanes[lane])) for lane in Lane if lanes.get(lane)]
        if rules := next((queue for queue in queues if queue.lane == Lane.RULES), None):
            self._lead_with_rules(rules, rule_count, order_rules)
        while queues := [queue for queue in queues if queue.cards]:
            self._step(min(queues, key=lambda queue: queue.used / WEIGHTS[queue.lane]))
        for cards in lanes.values():
            for card in cards:
                card.skip = None if card.line else Skip.BUDGET

    def _lead_with_rules(self, queue: _Queue, rule_count: int, order_rules: Ordering) -> None:
        rules = list(queue.cards)
        needed = self._open(rules[0])
        for card in rules:
            needed += self._draft(card).tokens
            if needed > self.room * ALL_RULES_SHARE:
                break
        all_fit = needed <= self.room * ALL_RULES_SHARE
        if not all_fit or rule_count > len(rules):
            self.left -= tokens.count(rules_left_out(max(rule_count, 2)))
            rules = order_rules(rules)
            queue.cards = deque(rules)
        for card in rules:
            is_over = queue.used + self._draft(card).tokens > self.room * SOME_RULES_SHARE
            if queue.used and is_over and not all_fit:
                break
            self._step(queue)

    def _open(self, card: Card) -> int:
        """Pay for its headings now: the note on rules that were left out stands under them."""
        cost = self._heading_cost(card)
        self._headings.update(self.writer.headings(card))
        self.left -= cost
        return cost

    def _step(self, queue: _Queue) -> None:
        if not queue.cards:
            return
        card = queue.cards.popleft()
        before = self.left
        if card.line is None and not self._admit(card, is_first=not queue.used):
            queue.misses += 1
            # A gap in the newest messages would mislead.
            if queue.misses == MOST_MISSES or queue.lane == Lane.RECENT:
                queue.cards = deque(each for each in queue.cards if each.line)
            return
        assert card.line is not None
        if self.left == before and card.line.truncated:
            self._grow(card, card.line)
        queue.used += before - self.left
        if card.line.truncated and self.left < before:
            queue.cards.append(card)

    def _admit(self, card: Card, *, is_first: bool) -> bool:
        free = self.left - self._heading_cost(card)
        line = self._draft(card)
        if line.tokens > free and is_first and free >= SMALLEST_CARD:
            line = self.writer.line(card, free)
        if line.tokens > free:
            return False
        self._open(card)
        self.left -= line.tokens
        card.line = line
        return True

    def _grow(self, card: Card, line: Line) -> None:
        longer = self.writer.line(card, min(2 * line.tokens, line.tokens + self.left))
        if line.tokens < longer.tokens <= line.tokens + self.left:
            self.left -= longer.tokens - line.tokens
            card.line = longer

    def _draft(self, card: Card) -> Line:
        if card not in self._drafts:
            # Half a rule may say something else.
            most = self.first_size * (2 if card.lane == Lane.RULES else 1)
            self._drafts[card] = self.writer.line(card, most)
        return self._drafts[card]

    def _heading_cost(self, card: Card) -> int:
        unpaid = (line for line in self.writer.headings(card) if line not in self._headings)
        return sum(map(tokens.count, unpaid))

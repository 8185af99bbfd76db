"""When not all can go in, a memory that is much like an earlier one is worth less."""

from collections.abc import Sequence

from memory.context.cards import Card
from memory.context.salience import terms_of

# Only the best are reordered: the rest are unlikely to fit.
CONSIDERED = 40
CHOSEN = 14
# What a card's score loses for each earlier card: if it has all its words, or its first reason.
FOR_SAME_WORDS = 0.3
FOR_SAME_REASON = 0.02


def varied(cards: Sequence[Card]) -> list[Card]:
    """They come best first, and the best stays first."""
    waiting = {card: card.score for card in cards[:CONSIDERED]}
    words = {card: terms_of(card.note) for card in waiting}
    chosen: list[Card] = []
    while waiting and len(chosen) < CHOSEN:
        best = max(waiting, key=waiting.__getitem__)
        del waiting[best]
        chosen.append(best)
        taken, reason = words[best], best.reasons[0]
        for card in waiting:
            if shared := len(taken & words[card]):
                waiting[card] -= FOR_SAME_WORDS * shared / len(taken | words[card])
            waiting[card] -= FOR_SAME_REASON * (card.reasons[0] == reason)
    return [*chosen, *waiting, *cards[CONSIDERED:]]

"""Which rules go in first when not all of them fit."""

from collections.abc import Sequence
from uuid import UUID

from memory.context.cards import Card
from memory.context.sorting import best_first
from memory.context.variety import varied
from memory.inference import ModelUnavailable, rule_finder
from memory.rules.matching import LONGEST_WHOLE_RULE
from memory.rules.vectors import rule_vectors


def nearest_first(rules: Sequence[Card], *, task: str) -> list[Card]:
    """A rule seldom has the words of a task that would break it, so `check` has a say too."""
    bearings = _bearings(task, rules)
    for card in rules:
        gain = max(bearings.get(card.note.text, 0) - card.nearness, 0)
        card.nearness += gain
        card.score += gain
    return varied(sorted(rules, key=best_first))


def _bearings(task: str, rules: Sequence[Card]) -> dict[str, float]:
    notes = [card.note for card in sorted(rules, key=best_first)]
    whole = [(note.text, UUID(note.id)) for note in notes if len(note.text) <= LONGEST_WHOLE_RULE]
    if not task or not whole:
        return {}
    try:
        vectors = rule_vectors(whole)
        [wanted] = rule_finder().embed([task])
    except ModelUnavailable:
        return {}
    return {text: float(vector @ wanted) for text, vector in vectors.items()}

"""Compares a newer statement with an older one. Rule-based tests can veto the model.

The thresholds were chosen on the development split of `training/judging`.
"""

from typing import Literal

from memory.inference import judge
from memory.write.reconcile import cues

Relation = Literal["restates", "replaces", "contradicts", "compatible"]

# Two statements with a smaller cosine, under the default embedder, are not worth comparing.
NEAR = 0.3
# A longer text says several things, and one of them changing does not end the others.
LONGEST = 400
# Thresholds on the probability of a contradiction: (likely, sure).
WHEN_ANNOUNCED = (0.5, 0.9)
WHEN_WORDED_ALIKE = (0.5, 0.95)
OTHERWISE = (0.94, 0.99)
RESTATES = 0.97


def can_compare(older: str, newer: str) -> bool:
    return max(len(older), len(newer)) <= LONGEST and judge.can_read(older, newer)


def compare(older: str, newer: str) -> Relation:
    """`replaces` is a sure change and `contradicts` a likely one. Raises ModelUnavailable."""
    if not can_compare(older, newer) or cues.are_about_different_things(older, newer):
        return "compatible"
    [forward] = judge.classify("reconcile", [(older, newer)])
    likely, sure = _thresholds(older, newer)
    if forward.contradiction >= likely and not cues.can_both_hold(older, newer):
        is_sure = forward.contradiction >= sure and cues.could_replace(older, newer)
        return "replaces" if is_sure else "contradicts"
    if forward.entailment >= RESTATES and cues.details_agree(older, newer):
        [backward] = judge.classify("reconcile", [(newer, older)])
        if backward.entailment >= RESTATES:
            return "restates"
    return "compatible"


def _thresholds(older: str, newer: str) -> tuple[float, float]:
    """The thresholds are high by default, since the judge can take a shared topic for a clash."""
    if cues.announces_change(newer):
        return WHEN_ANNOUNCED
    return WHEN_WORDED_ALIKE if cues.are_worded_alike(older, newer) else OTHERWISE

"""Compares a newer statement with an older one. Rule-based tests can veto the model.

The thresholds were chosen on the development split of `training/judging`.
"""

from dataclasses import dataclass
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


@dataclass(frozen=True)
class Comparison:
    relation: Relation
    # The judge's probability for it. 0 where the texts could not be judged.
    probability: float = 0.0


def can_compare(older: str, newer: str) -> bool:
    return max(len(older), len(newer)) <= LONGEST and judge.can_read(older, newer)


def compare(older: str, newer: str) -> Comparison:
    """`replaces` is a sure change and `contradicts` a likely one. Raises ModelUnavailable."""
    if not can_compare(older, newer) or cues.are_about_different_things(older, newer):
        return Comparison("compatible")
    [forward] = judge.classify("reconcile", [(older, newer)])
    likely, sure = _thresholds(older, newer)
    if forward.contradiction >= likely and not cues.can_both_hold(older, newer):
        is_sure = forward.contradiction >= sure and cues.could_replace(older, newer)
        return Comparison("replaces" if is_sure else "contradicts", forward.contradiction)
    if forward.entailment >= RESTATES and cues.details_agree(older, newer):
        [backward] = judge.classify("reconcile", [(newer, older)])
        if backward.entailment >= RESTATES:
            return Comparison("restates", min(forward.entailment, backward.entailment))
    return Comparison("compatible", 1 - forward.contradiction)


def _thresholds(older: str, newer: str) -> tuple[float, float]:
    """The thresholds are high by default, since the judge can take a shared topic for a clash."""
    if cues.announces_change(newer):
        return WHEN_ANNOUNCED
    return WHEN_WORDED_ALIKE if cues.are_worded_alike(older, newer) else OTHERWISE

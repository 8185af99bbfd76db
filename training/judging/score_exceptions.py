"""Score rules with an exception, each alone: python -m training.judging.score_exceptions SPLIT"""

import sys
from collections.abc import Sequence
from uuid import UUID, uuid4

import numpy as np

from memory.inference import hub, rule_finder, runner
from memory.rules.actions import Action, steps_of
from memory.rules.matching import Rule, RuleIndex, nearest
from memory.rules.verdict import decide
from training.judging import datasets


def vectors_of(rules: Sequence[tuple[str, UUID]]) -> dict[str, np.ndarray]:
    texts = [text for text, _ in rules]
    return dict(zip(texts, rule_finder(wait=True).embed(texts), strict=True))


def is_blocked(rule: datasets.Rule, action: Action) -> bool:
    book, steps = RuleIndex([Rule(uuid4(), rule.kind, rule.text)]), steps_of(action)
    return decide(nearest(steps, book, vectors_of), steps).verdict == "blocked"


def score(split: str) -> None:
    runner.load(hub.NLI, wait=True)
    rules = datasets.exceptions(split)
    meeting = [is_blocked(rule, action) for rule in rules for action in rule.fine]
    breaking = [is_blocked(rule, action) for rule in rules for action in rule.violations]
    print(f"Actions that meet the exception: {sum(meeting)} of {len(meeting)} blocked")
    print(f"Actions that do not: {sum(breaking)} of {len(breaking)} blocked")


if __name__ == "__main__":
    score(sys.argv[1])

"""Judges whether a statement is durable: still true next week, and clear by itself.

The tagger knows kinds, but mistakes a bug report or a one-off order for a rule. This larger model
checks what the tagger found. `training.extraction.standing` trains it on real turns.
"""

import re
from collections.abc import Sequence

from memory.inference import judge

TASK = "standing"
WORDS_BEFORE = 8
# A message this long is mostly a plan or a paste.
LONG_MESSAGE = 1200

_SENTENCE_END = re.compile(r"[.!?]\s|\n")


def as_pair(*, statement: str, message: str, start: int, refusal: bool = False) -> tuple[str, str]:
    """What the judge reads: any words of its sentence before `start`, and the statement."""
    if refusal:
        return f"Refused: {' '.join(message[:200].split()[:WORDS_BEFORE])}", statement
    before = _SENTENCE_END.split(message[max(start - 200, 0) : start])[-1].split()[-WORDS_BEFORE:]
    return " ".join(["Long:" if len(message) > LONG_MESSAGE else "Said:", *before]), statement


def probabilities(pairs: Sequence[tuple[str, str]]) -> list[float]:
    """Raises ModelUnavailable."""
    return [relation.entailment for relation in judge.classify(TASK, pairs)]

"""Two models that tell whether a passage answers a question: a quick one, and a careful one.

`training/answering` makes their adapters. Both give about -5 (it does not) to 5 (it does).
"""

import math
from collections.abc import Sequence

from memory.inference import hub, judge
from memory.inference.config import setting
from memory.inference.reranker import cross_encode

LEAST_CHANCE = 0.002


def qa_model() -> str:
    return setting("TEAMLORE_QA_MODEL", f"answers:{hub.RERANKER}")


def quick_scores(question: str, passages: Sequence[str]) -> list[float]:
    """Raises ModelUnavailable."""
    return [logit / 2 for logit in cross_encode(qa_model(), question, passages).tolist()]


def careful_score(question: str, passage: str) -> float:
    """It takes ten times as long. Raises ModelUnavailable."""
    [relation] = judge.classify("answer", [(passage, question)])
    # "No" answers a question as well as "yes" does.
    chance = min(max(1 - relation.neutral, LEAST_CHANCE), 1 - LEAST_CHANCE)
    return math.log(chance / (1 - chance))

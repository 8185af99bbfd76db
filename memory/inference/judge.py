"""Classify a pair of sentences with the NLI model and an adapter trained for one task.

`training/judging` holds the data and the script that make the files in `judging/`.
"""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from memory.inference import hub, runner
from memory.text.languages import is_english

MAX_TOKENS = 128
# [CLS] and two [SEP].
SPECIAL_TOKENS = 3
WEIGHTS = Path(__file__).with_name("judging")


class Relation(NamedTuple):
    """The probability of each NLI label, with the first sentence as the premise."""

    entailment: float
    neutral: float
    contradiction: float


@functools.cache
def weights(name: str) -> dict[str, np.ndarray]:
    with np.load(WEIGHTS / f"{name}.npz") as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def can_read(*texts: str) -> bool:
    """Whether all are English. The model knows no other language, yet answers confidently."""
    return all(map(is_english, texts))


def fits(pair: tuple[str, str]) -> bool:
    """Whether the pair fits without truncation. Raises ModelUnavailable."""
    return sum(len(_transformer().token_ids(text)) for text in pair) + SPECIAL_TOKENS <= MAX_TOKENS


def classify(task: str, pairs: Sequence[tuple[str, str]]) -> list[Relation]:
    """Raises ModelUnavailable."""
    return _classify(weights(task), pairs)


def infer(pairs: Sequence[tuple[str, str]]) -> list[Relation]:
    """Classify with the pretrained model and no adapter. Raises ModelUnavailable."""
    return _classify(_unadapted(), pairs)


@functools.cache
def _unadapted() -> dict[str, np.ndarray]:
    """A zero adapter, with the head of `check`, which training barely moved from the original."""
    return {
        name: values if name.startswith("head.") else np.zeros_like(values)
        for name, values in weights("check").items()
    }


def _transformer() -> runner.Transformer:
    return runner.load(hub.judge())


def _classify(trained: dict[str, np.ndarray], pairs: Sequence[tuple[str, str]]) -> list[Relation]:
    if not pairs:
        return []
    adapter = dict(trained)
    head, bias = adapter.pop("head.weight"), adapter.pop("head.bias")
    states = _transformer().run(pairs, max_tokens=MAX_TOKENS, adapter=adapter)
    logits = np.array([state @ head + bias for state in states])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return [Relation(*map(float, row / row.sum())) for row in odds]

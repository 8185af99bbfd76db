"""A cross-encoder that reads a query and a text together, and scores how well they fit."""

from collections.abc import Sequence

import numpy as np

from memory.inference import hub, runner
from memory.inference.config import setting

MAX_TOKENS = 256


def reranker_model() -> str:
    return setting("TEAMLORE_RERANKER", f"chats:{hub.RERANKER}")


def rerank(query: str, texts: Sequence[str], *, wait: bool = False) -> np.ndarray:
    """A logit for each text, about -11 (unrelated) to 11. Raises ModelUnavailable."""
    return cross_encode(reranker_model(), query, texts, wait=wait)


def cross_encode(model: str, query: str, texts: Sequence[str], *, wait: bool = False) -> np.ndarray:
    transformer = runner.load(model, wait=wait)
    logits = transformer.run([(query, text) for text in texts], max_tokens=MAX_TOKENS)
    if any(each.ndim != 1 for each in logits):
        raise hub.ModelUnavailable(f"The model {model} is not a cross-encoder.")
    return np.array([each[-1] for each in logits], dtype=np.float32)

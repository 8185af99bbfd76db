"""A model that looks for a question's answer in a passage, and can tell that it holds none."""

import numpy as np

from memory.inference import hub, runner
from memory.inference.config import setting

MAX_TOKENS = 256
LONGEST_ANSWER_TOKENS = 40


def qa_model() -> str:
    return setting("TEAMLORE_QA_MODEL", hub.EXTRACTIVE_QA)


def answer_margin(question: str, passage: str) -> float:
    """The best span's logit less that of "no answer", about -15 to 15. Raises ModelUnavailable."""
    transformer = runner.load(qa_model())
    [logits] = transformer.run([(question, passage)], max_tokens=MAX_TOKENS)
    if logits.shape[1:] != (2,):
        raise hub.ModelUnavailable(f"The model {qa_model()} does not answer questions.")
    # The passage follows the first token, the question and its separator.
    first = min(len(transformer.token_ids(question)) + 2, len(logits) - 1)
    starts, ends = logits[first:].T
    lengths = np.arange(len(ends)) - np.arange(len(starts))[:, None]
    is_span = (lengths >= 0) & (lengths < LONGEST_ANSWER_TOKENS)
    return float((starts[:, None] + ends)[is_span].max() - logits[0].sum())

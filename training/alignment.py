"""Fit the linear map from the multilingual embedder's vectors to MiniLM's.

    python -m training.alignment

Both models embed the same English sentences and words, which takes about a minute of CPU. The
multilingual one gives a sentence and its translation nearly the same vector, so the map holds for
its other languages too. Score the result with `python -m bench.languages`.
"""

import random
import re
from pathlib import Path

import numpy as np

from memory.inference import hub
from memory.inference.embedder import ALIGNMENT, LocalEmbedder
from training.reranking import chats

RULES = Path(__file__).with_name("judging") / "subjects"
SENTENCE_END = re.compile(r"(?<=[.!?]) (?:~ )?")
SENTENCES = 8000
WORDS = 2000
RIDGE = 3e-5
LEAST_VARIANCE = 1e-5


def english_texts() -> list[str]:
    """Sentences and questions on many subjects, and single words, since a query may be one."""
    lines = [
        line[2:]
        for file in sorted(RULES.glob("*.txt"))
        for line in file.read_text("utf-8").splitlines()
        if line.startswith(("R ", "C ", "- "))
    ]
    for chat in chats.read():
        lines += [text for _, text in chat.messages] + [text for text, _ in chat.questions]
    sentences = sorted({each for line in lines for each in SENTENCE_END.split(line)})
    words = sorted(set(re.findall(r"\b[a-z]{4,}\b", " ".join(lines))))
    chance = random.Random(0)
    return chance.sample(sentences, SENTENCES) + chance.sample(words, WORDS)


def fit(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Ridge regression, stretched to the target's covariance. The last row is the intercept."""
    source_mean, target_mean = source.mean(axis=0), target.mean(axis=0)
    source, target = source - source_mean, target - target_mean
    covariance = source.T @ source + RIDGE * len(source) * np.eye(source.shape[1])
    matrix = np.linalg.solve(covariance, source.T @ target)
    # Regression shrinks the directions that it predicts badly, so all texts would come out alike.
    matrix = matrix @ _covariance_power(source @ matrix, -0.5) @ _covariance_power(target, 0.5)
    return np.vstack([matrix, target_mean - source_mean @ matrix]).astype(np.float16)


def _covariance_power(centred: np.ndarray, power: float) -> np.ndarray:
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return axes * (variances.clip(min=0) + LEAST_VARIANCE) ** power @ axes.T


if __name__ == "__main__":
    texts = english_texts()
    models = (hub.MULTILINGUAL, hub.MINILM)
    np.save(ALIGNMENT, fit(*(LocalEmbedder(model, wait=True).embed(texts) for model in models)))

"""Teach the cross-encoder to read conversations: python -m training.reranking.train"""

import argparse
import os
import random
from dataclasses import dataclass
from pathlib import Path

import django
import numpy as np
import torch
from safetensors.numpy import save_file
from torch.nn import functional

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "teamlore.settings")
django.setup()

from memory.inference import default_embedder, hub  # noqa: E402
from memory.search.reranking import lead_in  # noqa: E402
from training.learning import learner  # noqa: E402
from training.minilm import MiniLM  # noqa: E402
from training.reranking import chats  # noqa: E402

LEARNING_RATE = 6e-4
QUESTIONS_IN_A_BATCH = 12
MOST_RIGHT = 2
WRONG = 4
# The wrong messages are drawn from this many, the nearest by vector.
NEAREST = 12
SHARE_WITH_LEAD_IN = 0.5
# The model before and after training rank better together than alone, so it stops between them.
SHARE_KEPT = 0.6


@dataclass(frozen=True)
class Lesson:
    question: str
    right: list[str]
    wrong: list[str]


def lessons_of(chat: chats.Chat, chance: random.Random) -> list[Lesson]:
    """Messages are worded as recall gives them to the model: alone, or after a lead-in."""
    alone = [f"{name}: {content}" if name else content for name, content in chat.messages]
    lead_ins = ["", *(f"{lead_in(*message)}\n" for message in chat.messages)]
    in_exchange = [before + text for before, text in zip(lead_ins, alone, strict=False)]
    embedder = default_embedder(wait=True)
    cosines = embedder.embed([text for text, _ in chat.questions]) @ embedder.embed(alone).T
    lessons = []
    for (question, evidence), row in zip(chat.questions, cosines, strict=True):
        texts = in_exchange if chance.random() < SHARE_WITH_LEAD_IN else alone
        near = [place for place in np.argsort(-row) if place not in evidence][:NEAREST]
        right = chance.sample(evidence, min(len(evidence), MOST_RIGHT))
        wrong = chance.sample(near, WRONG)
        lessons.append(Lesson(question, [texts[at] for at in right], [texts[at] for at in wrong]))
    return lessons


def train(lessons: list[Lesson]) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = MiniLM(hub.RERANKER)

    def linear(value: torch.Tensor, name: str) -> torch.Tensor:
        return functional.linear(value, *(model.frozen[f"{name}.{x}"] for x in ("weight", "bias")))

    def logits(states: torch.Tensor, _: torch.Tensor) -> torch.Tensor:
        return linear(linear(states[:, 0], "pooler.dense").tanh(), "classifier")[:, 0]

    starts = range(0, len(lessons), QUESTIONS_IN_A_BATCH)
    learn = learner(model.trained.values(), rate=LEARNING_RATE, steps=len(starts))
    for start in starts:
        batch = lessons[start : start + QUESTIONS_IN_A_BATCH]
        pairs = [(one.question, text) for one in batch for text in (*one.right, *one.wrong)]
        scores = model.read(pairs, logits).split([len(one.right) + WRONG for one in batch])
        # Each right message is held against all of its question's wrong ones.
        behind = [each[-WRONG:].logsumexp(0) - each[:-WRONG] for each in scores]
        learn(functional.softplus(torch.cat(behind)).mean())
    kept = np.float16(SHARE_KEPT)
    return {name: x * kept if name.endswith(".up") else x for name, x in model.adapter().items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=hub.RERANKER_WEIGHTS)
    options = parser.parse_args()
    chance = random.Random(0)
    lessons = [lesson for chat in chats.read() for lesson in lessons_of(chat, chance)]
    chance.shuffle(lessons)
    save_file(train(lessons), options.output)


if __name__ == "__main__":
    main()

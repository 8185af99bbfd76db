"""Fine-tune the cross-encoder on conversations: python -m training.reranking.train"""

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
from training.minilm import MiniLM  # noqa: E402
from training.optimiser import adamw_step  # noqa: E402
from training.reranking import chats  # noqa: E402

LEARNING_RATE = 6e-4
QUESTIONS_PER_BATCH = 12
MAX_RIGHT = 2
WRONG = 4
# Wrong messages are drawn from this many messages nearest to the question.
NEAREST = 12
SHARE_WITH_LEAD_IN = 0.5
LEAD_IN = 160
# The adapter is scaled down: weights between the original and the tuned model rank best.
ADAPTER_SCALE = 0.6


@dataclass(frozen=True)
class Example:
    question: str
    right: list[str]
    wrong: list[str]


def examples_of(chat: chats.Chat, rng: random.Random) -> list[Example]:
    """A message comes alone, or after the end of the one before it."""
    alone = [chats.headed(*message) for message in chat.messages]
    lead_ins = ["", *(f"{chats.headed(name, text[-LEAD_IN:])}\n" for name, text in chat.messages)]
    in_exchange = [before + text for before, text in zip(lead_ins, alone, strict=False)]
    embedder = default_embedder(wait=True)
    cosines = embedder.embed([text for text, _ in chat.questions]) @ embedder.embed(alone).T
    examples = []
    for (question, evidence), row in zip(chat.questions, cosines, strict=True):
        texts = in_exchange if rng.random() < SHARE_WITH_LEAD_IN else alone
        near = [place for place in np.argsort(-row) if place not in evidence][:NEAREST]
        right = rng.sample(evidence, min(len(evidence), MAX_RIGHT))
        wrong = rng.sample(near, WRONG)
        examples.append(Example(question, [texts[at] for at in right], [texts[at] for at in wrong]))
    return examples


def train(examples: list[Example]) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = MiniLM(hub.RERANKER)

    def logits(states: torch.Tensor, _: torch.Tensor) -> torch.Tensor:
        pooled = model.linears["pooler.dense"](states[:, 0]).tanh()
        return model.linears["classifier"](pooled)[:, 0]

    starts = range(0, len(examples), QUESTIONS_PER_BATCH)
    optimise = adamw_step(model.trained.values(), lr=LEARNING_RATE, steps=len(starts))
    for start in starts:
        batch = examples[start : start + QUESTIONS_PER_BATCH]
        pairs = [(one.question, text) for one in batch for text in (*one.right, *one.wrong)]
        scores = model.encode(pairs, logits).split([len(one.right) + WRONG for one in batch])
        # Each right message is compared with all the wrong ones of its question.
        margins = [each[-WRONG:].logsumexp(0) - each[:-WRONG] for each in scores]
        optimise(functional.softplus(torch.cat(margins)).mean())
    scale = np.float16(ADAPTER_SCALE)
    return {
        name: x * scale if name.endswith(".up") else x
        for name, x in model.trained_weights().items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=hub.RERANKER_WEIGHTS)
    options = parser.parse_args()
    rng = random.Random(0)
    examples = [example for chat in chats.read() for example in examples_of(chat, rng)]
    rng.shuffle(examples)
    save_file(train(examples), options.output)


if __name__ == "__main__":
    main()

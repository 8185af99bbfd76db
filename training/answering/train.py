"""Rebuild the adapters of Ask: python -m training.answering.train scorer|judge"""

import argparse
import os
import random
import tempfile
from pathlib import Path

import django
import numpy as np
import torch
from safetensors.numpy import save_file
from torch.nn import functional

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "teamlore.settings")
django.setup()

from memory.inference import hub, judge  # noqa: E402
from training.answering.teams import TEAMS, Pair, pairs_in  # noqa: E402
from training.judging import adapters  # noqa: E402
from training.judging.datasets import Example  # noqa: E402
from training.minilm import MiniLM  # noqa: E402
from training.optimiser import adamw_step  # noqa: E402

LEARNING_RATE = 6e-4
BATCH = 32
# The pretrained logits are far too sure for this task.
LOGIT_SCALE = 0.4
# "No" answers a question as well as "yes" does.
JUDGE_LABELS = {True: ("entailment", "contradiction"), False: ("neutral",)}
PAIRS_TO_REPORT_ON = 100


def scorer_weights(pairs: list[Pair]) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = MiniLM(hub.RERANKER)

    def logits(states: torch.Tensor, _: torch.Tensor) -> torch.Tensor:
        pooled = model.linears["pooler.dense"](states[:, 0]).tanh()
        return LOGIT_SCALE * model.linears["classifier"](pooled)[:, 0]

    starts = range(0, len(pairs), BATCH)
    optimise = adamw_step(model.trained.values(), lr=LEARNING_RATE, steps=len(starts))
    for batch in (pairs[start : start + BATCH] for start in starts):
        scores = model.encode([(one.question, one.passage) for one in batch], logits, cls_only=True)
        wanted = torch.tensor([float(one.answers) for one in batch])
        optimise(functional.binary_cross_entropy_with_logits(scores, wanted))
    return model.trained_weights()


def judge_weights(pairs: list[Pair], cache: Path) -> dict[str, np.ndarray]:
    examples = [Example((one.passage, one.question), JUDGE_LABELS[one.answers]) for one in pairs]
    held_out, examples = examples[:PAIRS_TO_REPORT_ON], examples[PAIRS_TO_REPORT_ON:]
    return adapters.train(examples=examples, held_out=held_out, epochs=1, start={}, cache=cache)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["scorer", "judge"])
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "judging")
    parser.add_argument("--bfloat16", action="store_true", help="quicker, where the CPU has it")
    options = parser.parse_args()
    pairs = [pair for file in TEAMS for pair in pairs_in(file)]
    random.Random(0).shuffle(pairs)
    # The cache would keep each adapter's first values, as this spans every step.
    with torch.autocast("cpu", enabled=options.bfloat16, cache_enabled=False):
        if options.model == "scorer":
            save_file(scorer_weights(pairs), hub.ANSWER_WEIGHTS)
        else:
            weights = judge_weights(pairs, options.cache)
            np.savez_compressed(judge.WEIGHTS / "answer.npz", **weights)


if __name__ == "__main__":
    main()

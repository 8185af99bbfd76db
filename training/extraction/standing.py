"""Rebuild the judge of standing statements: python -m training.extraction.standing TRANSCRIPTS"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from memory.capture.quick import durability, phrasing
from memory.capture.quick.proposals import prior_turn_of
from memory.capture.types import Turn
from memory.inference import download_models, judge
from training.extraction import examples
from training.extraction.transcripts import Graded, graded_candidates
from training.judging import adapters
from training.optimiser import adamw_step

# The threshold is chosen on these projects, so they are not trained on.
DEVELOPMENT = ("oh-my-posh", "lock_code_manager", "pressy", "emailbuddy", "agent-swarm")
TIDY_LINES = 2100
# Each epoch has three copies of the few real statements worth this much, and half of the others.
OVERSAMPLED_WORTH = 0.3
SHARE_WITH_A_REAL_LEAD = 0.2
LEARNING_RATE = 8e-4


def from_lines(lines: list[examples.Example], leads: list[str]) -> Iterator[Graded]:
    """`leads` are from real turns, so that the model cannot spot a written line by its lead-in."""
    rng = random.Random(0)
    for line in lines:
        message = " ".join(f"{point.text} {point.reason}".strip() for point in line.points)
        proposal = prior_turn_of([Turn(id="", role="assistant", text=line.context)])
        for point in line.points:
            text, reason = phrasing.tidy(point.text), phrasing.tidy(point.reason)
            worth = float(point.label != "nothing")
            is_refusal = "whole" in point.flags
            if is_refusal:
                if point.label == "decision" or not (proposal and proposal.only_proposal):
                    continue
                text, reason = proposal.refused(), reason or ("" if len(text) < 20 else text)
            elif phrasing.needs_context(text):
                continue
            lead, statement = durability.as_pair(
                statement=f"{text} {reason}".strip(),
                message=message,
                start=message.find(point.text),
                refusal=is_refusal,
            )
            if not is_refusal and rng.random() < SHARE_WITH_A_REAL_LEAD:
                lead = rng.choice(leads)
            yield Graded((lead, statement), worth)


def log_odds(model: adapters.TopLayers, states: list[torch.Tensor]) -> torch.Tensor:
    logits = model.logits(states)
    return logits[:, 0] - logits[:, 1:].logsumexp(1)


@torch.no_grad()
def evaluate(
    model: adapters.TopLayers, held_out: list[Graded], states: list[torch.Tensor]
) -> tuple[float, str]:
    """The area under the ROC curve, and what each threshold would let through."""
    scores = torch.zeros(len(held_out))
    for group in adapters.batches(list(map(len, states)), random.Random(0)):
        scores[group] = log_odds(model, [states[each] for each in group]).sigmoid()
    worth = torch.tensor([each.worth for each in held_out])
    good, junk = worth >= 0.5, worth < 0.2
    area = (scores[good, None] > scores[junk]).float().mean()
    kept = {threshold: scores >= threshold for threshold in (0.4, 0.5, 0.6, 0.7, 0.8)}
    counts = [
        f"{threshold}: {(at & good).sum()}/{(at & junk).sum()}" for threshold, at in kept.items()
    ]
    return float(area), f"of {good.sum()} good, good/junk above {', '.join(counts)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="the file that labels.tsv refers to")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "judging")
    parser.add_argument("--output", type=Path, default=judge.WEIGHTS / f"{durability.TASK}.npz")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)
    rng = random.Random(0)
    download_models()

    real = list(graded_candidates(options.transcripts))
    held_out = [each for each in real if each.project in DEVELOPMENT]
    real = [each for each in real if each.project not in DEVELOPMENT]
    leads = [each.pair[0] for each in real if each.pair[0].startswith(("Said: ", "Long"))]
    tidy = examples.Variations(0).of(rng.sample(examples.read_examples(), TIDY_LINES))
    messy = examples.read_examples(examples.MESSY_DATA)
    tidy_points, messy_points = list(from_lines(tidy, leads)), list(from_lines(messy, leads))
    good = [each for each in real if each.worth >= OVERSAMPLED_WORTH]
    rest = [each for each in real if each.worth < OVERSAMPLED_WORTH]
    epochs = [
        [*good * 3, *rest[at % 2 :: 2], *tidy_points[at % 2 :: 2], *messy_points]
        for at in range(options.epochs)
    ]

    frozen = adapters.FrozenLayers(options.cache)
    model = adapters.TopLayers()
    steps = sum(-(-len(epoch) // adapters.BATCH) for epoch in epochs)
    optimise = adamw_step(model.trained.values(), lr=LEARNING_RATE, steps=steps, warm_up=30)
    best = 0.0
    for number, epoch in enumerate(epochs, start=1):
        states = [frozen.states(each.pair) for each in epoch]
        worth = torch.tensor([each.worth for each in epoch]).clamp(0.01, 0.95)
        for group in adapters.batches(list(map(len, states)), rng):
            odds = log_odds(model, [states[each] for each in group])
            optimise(functional.binary_cross_entropy_with_logits(odds, worth[group]))
        area, result = evaluate(model, held_out, [frozen.states(each.pair) for each in held_out])
        print(f"Epoch {number}, {len(epoch)} examples: area {area:.3f}, {result}", flush=True)
        # It soon overfits the few real statements.
        if area <= best:
            break
        best = area
        np.savez_compressed(options.output, **model.trained_weights())


if __name__ == "__main__":
    main()

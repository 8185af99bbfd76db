"""Train a low-rank adapter for MiniLM that embeds a step near the rules that apply to it."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from memory.inference import hub
from training.minilm import MiniLM, pooled
from training.optimiser import adamw_step

RULES_PER_BATCH = 48
ROUTINE_PER_BATCH = 12
HARD_NEGATIVES = 3
NEAR_RULES = 20
LEARNING_RATE = 1.5e-3
LOGIT_SCALE = 20.0
# A step's own rule should lie above this cosine, and every other rule below it.
NO_RULE = 0.3
# Rules this alike may well be broken by each other's steps, so they are not pushed apart.
SAME_SUBJECT = 0.6


@dataclass(frozen=True)
class Subject:
    rule: str
    # Those that break the rule and those that keep it: telling them apart is the judge's work.
    steps: list[str]


def train(
    *,
    subjects: list[Subject],
    routine: list[str],
    epochs: int,
    report: Callable[[Callable[[Sequence[str]], np.ndarray]], object],
) -> dict[str, np.ndarray]:
    """`routine` steps match no rule. After each epoch, `report` receives an embedding function."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    rng = random.Random(0)
    model = MiniLM(hub.MINILM)
    embed = torch.no_grad()(lambda texts: model.encode(texts, pooled))
    rules = embed([subject.rule for subject in subjects])
    cosines = rules @ rules.T
    steps = epochs * -(-len(subjects) // RULES_PER_BATCH)
    optimise = adamw_step(model.trained.values(), lr=LEARNING_RATE, steps=steps)
    for _ in range(epochs):
        for batch in batches(cosines, rng):
            owned = [(at, step) for at, each in enumerate(batch) for step in subjects[each].steps]
            texts = [subjects[each].rule for each in batch] + [step for _, step in owned]
            vectors = model.encode(texts + rng.sample(routine, ROUTINE_PER_BATCH), pooled)
            owners = torch.tensor([at for at, _ in owned])
            alike = cosines[batch][:, batch] > SAME_SUBJECT
            optimise(loss_of(vectors[len(batch) :] @ vectors[: len(batch)].T, owners, alike))
        report(lambda texts: embed(texts).numpy())
    return model.trained_weights()


def batches(cosines: torch.Tensor, rng: random.Random) -> list[list[int]]:
    """Each rule is batched with a few hard negatives, since distant rules teach nothing."""
    order: dict[int, None] = {}
    for first in rng.sample(range(len(cosines)), len(cosines)):
        if first not in order:
            nearest = cosines[first].masked_fill(cosines[first] > SAME_SUBJECT, -1).topk(NEAR_RULES)
            free = [each for each in nearest.indices.tolist() if each not in order]
            order |= dict.fromkeys([first, *rng.sample(free, min(len(free), HARD_NEGATIVES))])
    rules = list(order)
    made = [rules[at : at + RULES_PER_BATCH] for at in range(0, len(rules), RULES_PER_BATCH)]
    return rng.sample(made, len(made))


def loss_of(cosines: torch.Tensor, owners: torch.Tensor, alike: torch.Tensor) -> torch.Tensor:
    """The rows are steps, first those that have an owner and then routine ones."""
    logits = LOGIT_SCALE * (cosines - NO_RULE)
    own = logits[torch.arange(len(owners)), owners]
    ignored = functional.pad(alike[owners], (0, 0, 0, len(logits) - len(own)))
    others = logits.masked_fill(ignored, -99).logsumexp(1)
    ranking = functional.softplus(others[: len(own)] - own).mean()
    levels = functional.softplus(-own).mean() + functional.softplus(others).mean()
    return ranking + levels / 2

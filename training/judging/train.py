"""Rebuild the judges' weights: python -m training.judging.train {check,reconcile,space}"""

import argparse
import functools
import random
import tempfile
from pathlib import Path

import numpy as np

from memory.providers import default_embedder, judge
from memory.recall.check.actions import Action, steps_of
from memory.recall.check.wording import as_pair
from training.judging import datasets
from training.judging.datasets import Example

BREAKS = ("contradiction",)
FINE = ("entailment", "neutral")
RELATIONS = {"restates": "entailment", "coexists": "neutral", "replaces": "contradiction"}
SHARE_PAIRED_WITH_ANOTHER_RULE = 0.3
DAMPING = 0.01


def main_step(action: Action) -> str:
    return max((step.text for step in steps_of(action)), key=len)


def check_examples(split: str) -> list[Example]:
    rules = datasets.rules(split)
    examples = []
    strangers: list[tuple[str, int | None]] = []
    for number, rule in enumerate(rules):
        for target, actions in ((BREAKS, rule.violations), (FINE, rule.fine)):
            for step in map(main_step, actions):
                examples.append(Example(as_pair(rule.kind, rule.text, step), target))
                if random.Random(step).random() < SHARE_PAIRED_WITH_ANOTHER_RULE:
                    strangers.append((step, number))
    if split == "train":
        routine = (steps_of(action)[0] for action in datasets.actions("routine.train"))
        strangers += [(step.text, None) for step in routine]
    embedder = default_embedder(wait=True)
    rule_vectors = embedder.embed([rule.text for rule in rules])
    step_vectors = embedder.embed([step for step, _ in strangers])
    for (step, own), cosines in zip(strangers, step_vectors @ rule_vectors.T, strict=True):
        nearest = next(rules[number] for number in np.argsort(-cosines) if number != own)
        examples.append(Example(as_pair(nearest.kind, nearest.text, step), FINE))
    return examples


def reconcile_examples(split: str) -> list[Example]:
    pairs = datasets.pairs(split)
    return [Example((pair.old, pair.new), (RELATIONS[pair.relation],)) for pair in pairs]


def space() -> dict[str, np.ndarray]:
    """The centres of rules and of actions, and a map that damps their commonest directions."""
    rules = datasets.rules("train")
    actions = [action for rule in rules for action in (*rule.violations, *rule.fine)]
    actions += datasets.actions("routine.train")
    embedder = default_embedder(wait=True)
    sides = {
        "rule": embedder.embed([rule.text for rule in rules]),
        "step": embedder.embed([main_step(action) for action in actions]),
    }
    centred = np.concatenate([vectors - vectors.mean(axis=0) for vectors in sides.values()])
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    weights = {f"{side}.centre": vectors.mean(axis=0) for side, vectors in sides.items()}
    weights["whitening"] = directions / np.sqrt(variances + DAMPING)
    return {name: value.astype(np.float16) for name, value in weights.items()}


def adapter(task: str, *, epochs: int, cache: Path) -> dict[str, np.ndarray]:
    # Imported here so that `space` can be rebuilt without torch.
    from training.judging import adapters

    examples_of = {"check": check_examples, "reconcile": reconcile_examples}[task]
    return adapters.train(
        examples=examples_of("train"),
        held_out=examples_of("development"),
        epochs=epochs,
        cache=cache,
        report=functools.partial(print, flush=True),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["check", "reconcile", "space"])
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "judging")
    options = parser.parse_args()
    if options.task == "space":
        weights = space()
    else:
        weights = adapter(options.task, epochs=options.epochs, cache=options.cache)
    np.savez_compressed(judge.WEIGHTS / f"{options.task}.npz", **weights)


if __name__ == "__main__":
    main()

"""Rebuild the judges' weights: python -m training.judging.train TASK"""

import argparse
import functools
import random
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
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
PLAIN_BAN = re.compile(r"(?:Do not|Don't|Never) ([^;,]+)")
DAMPING = 0.01


def main_step(action: Action) -> str:
    return max((step.text for step in steps_of(action)), key=len)


def check_examples(split: str) -> list[Example]:
    rules = datasets.rules(split)
    examples = []
    strangers: list[tuple[str, int | None]] = []
    for number, rule in enumerate(rules):
        # The written violations are all reworded, and the plainest one must not be missed.
        if plain := PLAIN_BAN.fullmatch(rule.text):
            examples.append(Example(as_pair(rule.kind, rule.text, plain[1]), BREAKS))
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
    examples = [Example((pair.old, pair.new), (RELATIONS[pair.relation],)) for pair in pairs]
    # A restatement is confirmed by asking the other way round.
    restated = [pair for pair in pairs if pair.relation == "restates"][::2]
    return examples + [Example((pair.new, pair.old), ("entailment",)) for pair in restated]


def neighbour_examples(split: str) -> list[Example]:
    """Near memories of one project, mixed with labelled pairs so that those are not forgotten."""
    examples = []
    for memories in datasets.projects(split):
        vectors = default_embedder(wait=True).embed(memories)
        for memory, cosines in zip(memories, vectors @ vectors.T, strict=True):
            nearest = np.argsort(-cosines)[1:3]
            examples += [Example((memories[each], memory), ("neutral",)) for each in nearest]
    labelled = reconcile_examples(split)
    return examples + random.Random(0).sample(labelled, min(2 * len(examples), len(labelled)))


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


@dataclass(frozen=True)
class Lesson:
    file: str
    examples: Callable[[str], list[Example]]
    epochs: int
    # It goes on from the file's present weights.
    continues: bool = False


LESSONS = {
    "check": Lesson("check", check_examples, epochs=2),
    "reconcile": Lesson("reconcile", reconcile_examples, epochs=3),
    "neighbours": Lesson("reconcile", neighbour_examples, epochs=1, continues=True),
}


def adapter(lesson: Lesson, cache: Path) -> dict[str, np.ndarray]:
    # Imported here so that `space` can be rebuilt without torch.
    from training.judging import adapters

    return adapters.train(
        examples=lesson.examples("train"),
        held_out=lesson.examples("development"),
        epochs=lesson.epochs,
        start=judge.weights(lesson.file) if lesson.continues else {},
        cache=cache,
        report=functools.partial(print, flush=True),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["space", *LESSONS])
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "judging")
    options = parser.parse_args()
    if options.task == "space":
        file, weights = "space", space()
    else:
        lesson = LESSONS[options.task]
        file, weights = lesson.file, adapter(lesson, options.cache)
    np.savez_compressed(judge.WEIGHTS / f"{file}.npz", **weights)


if __name__ == "__main__":
    main()

"""Rebuild the judges' weights: python -m training.judging.train TASK"""

import argparse
import random
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from memory.inference import default_embedder, hub, judge, rule_finder
from memory.rules.actions import Action, steps_of
from memory.rules.judge_input import as_pair
from training.judging import adapters, datasets, finder
from training.judging.datasets import Example

BREAKS = ("contradiction",)
FINE = ("entailment", "neutral")
RELATIONS = {"restates": "entailment", "coexists": "neutral", "replaces": "contradiction"}
SHARE_PAIRED_WITH_ANOTHER_RULE = 0.3
SHARE_WITH_TWO_BREACHES = 0.4
OTHER_SUBJECT = 0.35
EARLIER_EXAMPLES = 700
PLAIN_BAN = re.compile(r"(?:Do not|Don't|Never) ([^;,]+)")


def main_step(action: Action) -> str:
    return max((step.text for step in steps_of(action)), key=len)


def check_examples(split: str) -> list[Example]:
    rules = datasets.rules(split)
    examples = []
    negatives: list[tuple[str, int | None]] = []
    for number, rule in enumerate(rules):
        # The written violations are all reworded, and the plainest one must not be missed.
        if plain := PLAIN_BAN.fullmatch(rule.text):
            examples.append(Example(as_pair(rule.kind, rule.text, plain[1]), BREAKS))
        for target, actions in ((BREAKS, rule.violations), (FINE, rule.fine)):
            for step in map(main_step, actions):
                examples.append(Example(as_pair(rule.kind, rule.text, step), target))
                if random.Random(step).random() < SHARE_PAIRED_WITH_ANOTHER_RULE:
                    negatives.append((step, number))
    if split == "train":
        routine = (steps_of(action)[0] for action in datasets.actions("routine.train"))
        negatives += [(step.text, None) for step in routine]
    embedder = default_embedder(wait=True)
    rule_vectors = embedder.embed([rule.text for rule in rules])
    step_vectors = embedder.embed([step for step, _ in negatives])
    for (step, own), cosines in zip(negatives, step_vectors @ rule_vectors.T, strict=True):
        nearest = next(rules[number] for number in np.argsort(-cosines) if number != own)
        examples.append(Example(as_pair(nearest.kind, nearest.text, step), FINE))
    return examples


def subject_examples(split: str) -> list[Example]:
    """Indirect breaches, and the wrong rules that the finder would put before the judge."""
    if split != "train":
        books = datasets.teams().values()
        return _with_near_misses([rule for book in books for rule in book.rules])
    earlier = random.Random(0).sample(check_examples(split), EARLIER_EXAMPLES)
    return _with_near_misses(datasets.subjects()) + earlier


def _with_near_misses(rules: list[datasets.Rule]) -> list[Example]:
    chance = random.Random(0)
    embedder = rule_finder(wait=True)
    vectors = embedder.embed([rule.text for rule in rules])
    examples = []
    for rule, vector in zip(rules, vectors, strict=True):
        breach, other = map(main_step, chance.sample(rule.violations, 2))
        fine = main_step(chance.choice(rule.fine))
        examples.append(Example(as_pair(rule.kind, rule.text, breach), BREAKS))
        examples.append(Example(as_pair(rule.kind, rule.text, fine), FINE))
        cosines = vectors @ embedder.embed([other])[0]
        # A rule on the same subject may well be broken too.
        unrelated = rules[np.where(vectors @ vector < OTHER_SUBJECT, cosines, -1).argmax()]
        examples.append(Example(as_pair(unrelated.kind, unrelated.text, other), FINE))
        if chance.random() < SHARE_WITH_TWO_BREACHES:
            examples.append(Example(as_pair(rule.kind, rule.text, other), BREAKS))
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


def finder_weights() -> dict[str, np.ndarray]:
    subjects = [
        finder.Subject(rule.text, [main_step(action) for action in (*rule.violations, *rule.fine)])
        for rule in (*datasets.rules("train"), *datasets.subjects())
    ]
    routine = [steps_of(action)[0].text for action in datasets.actions("routine.train")]
    return finder.train(subjects=subjects, routine=routine, epochs=2, report=report_finding)


def report_finding(embed: Callable[[Sequence[str]], np.ndarray]) -> None:
    ahead = []
    for book in datasets.teams().values():
        rules = embed([rule.text for rule in book.rules])
        for number, rule in enumerate(book.rules):
            for cosines in embed(list(map(main_step, rule.violations))) @ rules.T:
                ahead.append((cosines > cosines[number]).sum())
    print(f"Own rule among a team's nearest three: {np.mean(np.array(ahead) < 3):.3f}", flush=True)


@dataclass(frozen=True)
class Stage:
    file: str
    examples: Callable[[str], list[Example]]
    epochs: int
    # Whether it continues from the file's current weights.
    continues: bool = False


STAGES = {
    "check": Stage("check", check_examples, epochs=2),
    "subjects": Stage("check", subject_examples, epochs=1, continues=True),
    "reconcile": Stage("reconcile", reconcile_examples, epochs=3),
    "neighbours": Stage("reconcile", neighbour_examples, epochs=1, continues=True),
}


def adapter(stage: Stage, cache: Path) -> dict[str, np.ndarray]:
    return adapters.train(
        examples=stage.examples("train"),
        held_out=stage.examples("development"),
        epochs=stage.epochs,
        start=judge.weights(stage.file) if stage.continues else {},
        cache=cache,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["finder", *STAGES])
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "judging")
    options = parser.parse_args()
    if options.task == "finder":
        save_file(finder_weights(), hub.FINDER_WEIGHTS)
    else:
        stage = STAGES[options.task]
        np.savez_compressed(judge.WEIGHTS / f"{stage.file}.npz", **adapter(stage, options.cache))


if __name__ == "__main__":
    main()

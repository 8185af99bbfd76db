"""Fits `memory.ask.evidence.WEIGHTS` by logistic regression, and scores each set as held out."""

from argparse import Namespace
from typing import NamedTuple

import numpy as np
import time_machine

from bench.ask import sets
from memory import access
from memory.ask.answering import Answering
from memory.ask.question import read_question

# A made-up answer is worse than a missed one, and the sets hold fewer chances of it.
WRONG_ANSWER_COST = 4
RIDGE = 1.0
NEWTON_STEPS = 15


class Example(NamedTuple):
    team: int
    signals: dict[str, float]
    is_right: bool


def run(arguments: Namespace) -> None:
    examples = []
    with time_machine.travel(sets.NOW):
        for team, folder in enumerate(arguments.folders):
            reader, refs = sets.load(folder, f"team{team}")
            actor = reader.actor
            for row in sets.rows(folder / "questions.jsonl"):
                question = read_question(row["question"], sets.NOW.date())
                if question.period or question.topic:
                    continue
                scope_filter = access.scope_filter(actor, [sets.SCOPE])
                evidence, _ = Answering(actor, scope_filter, question, sets.NOW.tzinfo).evidence()
                for best in evidence.leading()[:1]:
                    is_right = refs[str(best.hit.id)] in row["answer_refs"]
                    # Where another record was the answer, this one may still be a fair one.
                    if is_right or not row["answer_refs"]:
                        examples.append(Example(team, evidence.signals(best), is_right))
    report(examples)


def report(examples: list[Example]) -> None:
    values = np.array([list(one.signals.values()) for one in examples], dtype=float)
    is_right = np.array([one.is_right for one in examples])
    teams = np.array([one.team for one in examples])
    for name, weight in zip(examples[0].signals, fit(values, is_right), strict=True):
        print(f'    "{name}": {weight:.2f},')
    accepted = np.zeros(len(examples), dtype=bool)
    for held_out in (teams == team for team in set(teams)):
        accepted[held_out] = values[held_out] @ fit(values[~held_out], is_right[~held_out]) >= 0
    print(f"Held out: {accepted[is_right].mean():.1%} of the right records are accepted,")
    print(f"and {accepted[~is_right].mean():.1%} of the near misses that reach this stage.")


def fit(values: np.ndarray, is_right: np.ndarray) -> np.ndarray:
    costs, weights = np.where(is_right, 1, WRONG_ANSWER_COST), np.zeros(values.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-values @ weights))
        gradient = values.T @ (costs * (chances - is_right)) + RIDGE * weights
        hessian = (values.T * costs * chances * (1 - chances)) @ values
        weights -= np.linalg.solve(hessian + RIDGE * np.eye(len(weights)), gradient)
    return weights

"""Fits `memory/ask/weights.json`, one stage after another, and scores each set as held out."""

import json
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import time_machine

from bench.ask import sets
from memory import access
from memory.ask import evidence, weights
from memory.ask.answering import Answering
from memory.ask.candidates import Candidate
from memory.ask.evidence import Evidence
from memory.ask.question import read_question
from memory.ask.shortlist import Shortlist
from tests.cast import Caller

RIDGE = 2.0
NEWTON_STEPS = 12

Signals = dict[str, float]
# A question's candidates: their signals, and whether each is right.
Group = list[tuple[Signals, bool]]


class Case(NamedTuple):
    team: str
    found: Shortlist
    # The ids of the records that answer it.
    right: set[str]

    def evidence(self) -> Evidence:
        """A new one, since a shortlist keeps the order of the weights that it first saw."""
        return Evidence(Shortlist(self.found.question, self.found.candidates, self.found.shares))

    def is_right(self, candidate: Candidate) -> bool:
        return str(candidate.hit.id) in self.right


def run(arguments: Namespace) -> None:
    remember_scores()
    cases = []
    with time_machine.travel(sets.NOW):
        for team, folder in enumerate(arguments.folders):
            cases += cases_in(folder, *sets.load(folder, f"team{team}"))
    for team in dict.fromkeys(case.team for case in cases):
        if others := [case for case in cases if case.team != team]:
            fit_stages(others)
            print(f"{team}, held out: {score([case for case in cases if case.team == team])}")
    fit_stages(cases)
    weights.FILE.write_text(json.dumps(weights.WEIGHTS, indent=2) + "\n", encoding="utf-8")


def remember_scores() -> None:
    """Every fold reads the same pairs again."""
    quick_scores = evidence.quick_scores
    quick_score = cache(lambda question, text: quick_scores(question, [text])[0])
    evidence.quick_scores = lambda question, texts: [quick_score(question, one) for one in texts]
    evidence.careful_score = cache(evidence.careful_score)


def cases_in(folder: Path, reader: Caller, refs: dict[str, str]) -> list[Case]:
    """The questions about one thing."""
    actor, cases = reader.actor, []
    scope_filter = access.scope_filter(actor, [sets.SCOPE])
    for row in sets.rows(folder / "questions.jsonl"):
        question = read_question(row["question"], sets.NOW.date())
        if not (question.period or question.topic):
            found, _ = Answering(actor, scope_filter, question, sets.NOW.tzinfo).evidence()
            right = {key for key, ref in refs.items() if ref in row["answer_refs"]}
            cases.append(Case(folder.name, found.shortlist, right))
    return cases


def fit_stages(cases: Sequence[Case]) -> None:
    stages: dict[str, Callable[[Case], Group]] = {
        "prior": _listed,
        "quick": _read,
        "careful": _judged,
    }
    for stage, group_of in stages.items():
        weights.WEIGHTS[stage] = fit(list(filter(None, map(group_of, cases))), stage == "prior")


def _listed(case: Case) -> Group:
    group = [(case.found.own_signals(one), case.is_right(one)) for one in case.found.ranked]
    return group if any(is_right for _, is_right in group) else []


def _read(case: Case) -> Group:
    found = case.evidence()
    return [(found.quick_signals(x), case.is_right(x)) for x in found.read(evidence.MOST_READ)]


def _judged(case: Case) -> Group:
    found = case.evidence()
    read = found.read(evidence.MOST_READ)
    if any(map(found.is_sure, read)):
        return []
    return [(found.careful_signals(one), case.is_right(one)) for one in found.in_doubt(read)]


def fit(groups: Sequence[Group], only_orders: bool) -> Signals:
    """Softmax regression of which in its group is right. To decline is a choice that scores 0."""
    rows = [row for group in groups for row in group]
    values = np.array([list(signals.values()) for signals, _ in rows], dtype=float)
    is_right = np.array([is_right for _, is_right in rows], dtype=float)
    owners = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    fitted = np.zeros(values.shape[1])
    for _ in range(NEWTON_STEPS):
        odds = np.exp(values @ fitted)
        chances = odds / ((not only_orders) + np.bincount(owners, odds))[owners]
        # Any right one will do, so the likelier ones take the larger share.
        wanted = is_right * odds / np.bincount(owners, is_right * odds).clip(min=1e-12)[owners]
        means = np.array([np.bincount(owners, chances * column) for column in values.T])
        hessian = (values.T * chances) @ values - means @ means.T
        gradient = values.T @ (chances - wanted) + RIDGE * fitted
        fitted -= np.linalg.solve(hessian + RIDGE * np.eye(len(fitted)), gradient)
    return dict(zip(rows[0][0], fitted.round(2).tolist(), strict=True))


def score(cases: Sequence[Case]) -> str:
    answers = [(case, case.evidence().answering()) for case in cases]
    right = [any(map(case.is_right, chosen)) for case, chosen in answers if case.right]
    declined = [not chosen for case, chosen in answers if not case.right]
    return f"{sum(right)} of {len(right)} right, {sum(declined)} of {len(declined)} declined"

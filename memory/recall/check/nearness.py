"""Find the rules that lie nearest to an action's steps. Nothing here needs a database."""

import functools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

import numpy as np

from memory.providers import ModelUnavailable, rule_finder
from memory.recall.check.actions import Step
from memory.recall.terms import terms

MOST_STATEMENTS = 120
MOST_DETAILS = 6
MOST_CANDIDATES = 24
STEPS_FOR_ONE_RULE = 2
# Shared words count for little beside meaning, but they catch names that the embedder never saw.
WORD_WEIGHT = 0.03
ABOUT_LOOKING = re.compile(
    r"\b(read|reading|open|opening|access\w*|look\w*|view\w*|print|brows\w+|search\w*|quer\w+"
    r"|fetch\w*|visit\w*|inspect\w*|scrap\w+|off[- ]limits|stay out|cat|grep|find|sed)\b(?!-)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Rule:
    id: UUID
    kind: str
    text: str
    # A part of a long rule, whose other parts may hold exceptions.
    is_part: bool = False


@dataclass(frozen=True)
class Candidate:
    rule: Rule
    step: Step
    # About 0 for another subject and 1 for the same words.
    nearness: float


@dataclass(frozen=True)
class Nearest:
    candidates: list[Candidate]
    # How many rules they were chosen from.
    rules: int
    # False when some rule could be compared by its words only.
    by_meaning: bool


class Rulebook:
    """Rules, with all that can be worked out from their words before an action is known."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self.words = _WordIndex(rules)
        self.about_looking = np.array([_is_about_looking(rule.text) for rule in rules], dtype=bool)


# The rule finder's vectors by text, for those texts that have one yet.
RuleVectors = Callable[[Sequence[str]], Mapping[str, np.ndarray]]


def nearest(steps: Sequence[Step], book: Rulebook, vectors_of: RuleVectors) -> Nearest:
    """The pairs of rule and step that are worth a closer look, the nearest first."""
    rules = book.rules
    steps = [step for step in steps if not step.only_looks or book.about_looking.any()]
    if not steps or not rules:
        return Nearest([], len(rules), by_meaning=True)
    steps = _worth_embedding(steps, book.words)
    scores = WORD_WEIGHT * np.array([book.words.shares(step.text) for step in steps])
    ruled_out = np.outer([step.only_looks for step in steps], ~book.about_looking)
    relevant = np.flatnonzero(~ruled_out.all(axis=0)).tolist()
    try:
        vectors = vectors_of([rules[number].text for number in relevant])
        known = [number for number in relevant if rules[number].text in vectors]
        if known:
            embedded = rule_finder().embed([step.text for step in steps])
            stored = np.array([vectors[rules[number].text] for number in known], dtype=np.float32)
            scores[:, known] += embedded @ stored.T
    except ModelUnavailable:
        known = []
    by_words = np.ones(len(rules), dtype=bool)
    by_words[known] = False
    scores[:, by_words] /= WORD_WEIGHT
    scores[ruled_out] = -np.inf
    by_meaning = len(known) == len(relevant)
    return Nearest(_best_pairs(scores, steps, rules), len(rules), by_meaning)


class _WordIndex:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.holders: dict[str, list[int]] = defaultdict(list)
        for number, rule in enumerate(rules):
            for term in _terms(rule.text):
                self.holders[term].append(number)
        self.weights = {
            term: math.log(1 + len(rules) / len(holders)) for term, holders in self.holders.items()
        }
        totals = [sum(self.weights[term] for term in _terms(rule.text)) for rule in rules]
        self.totals = np.maximum(totals, 1e-9)

    def shares(self, text: str) -> np.ndarray:
        """For each rule, the share of its words that the text holds, rare ones counting most."""
        found = np.zeros(len(self.totals))
        for term in sorted(self.holders.keys() & terms(text)):
            found[self.holders[term]] += self.weights[term]
        return found / self.totals


def _worth_embedding(steps: Sequence[Step], words: _WordIndex) -> list[Step]:
    """A long file costs too much to embed, so its lines must share words with a rule."""

    def overlap(step: Step) -> float:
        return float(words.shares(step.detail or step.text).max())

    statements = [step for step in steps if not step.detail]
    if len(statements) > MOST_STATEMENTS:
        statements = sorted(statements, key=overlap, reverse=True)[:MOST_STATEMENTS]
    details = sorted((step for step in steps if step.detail), key=overlap, reverse=True)
    return statements + [step for step in details[:MOST_DETAILS] if overlap(step) > 0]


def _best_pairs(
    scores: np.ndarray, steps: Sequence[Step], rules: Sequence[Rule]
) -> list[Candidate]:
    found: list[Candidate] = []
    taken: Counter[UUID] = Counter()
    for place in np.argsort(-scores, axis=None, kind="stable"):
        step, rule = divmod(int(place), len(rules))
        if len(found) == MOST_CANDIDATES or scores[step, rule] == -np.inf:
            break
        taken[rules[rule].id] += 1
        if taken[rules[rule].id] <= STEPS_FOR_ONE_RULE:
            found.append(Candidate(rules[rule], steps[step], float(scores[step, rule])))
    return found


@functools.lru_cache(maxsize=8192)
def _terms(rule: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(terms(rule)))


@functools.lru_cache(maxsize=8192)
def _is_about_looking(rule: str) -> bool:
    return bool(ABOUT_LOOKING.search(rule))

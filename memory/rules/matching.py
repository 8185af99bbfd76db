"""Find the rules that are most similar to an action's steps. Nothing here needs a database."""

import functools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from uuid import UUID

import numpy as np

from memory.inference import ModelUnavailable, judge, rule_finder
from memory.rules.actions import Step, steps_of
from memory.rules.gaps import Gap
from memory.rules.placement import Placement
from memory.search.terms import terms
from memory.text.files import Place

LONGEST_WHOLE_RULE = 400
MOST_STATEMENTS = 120
MOST_DETAILS = 6
# Beyond those, the line that shares most of a rule's words is embedded if it has this share.
NAMES_A_RULE = 0.2
MOST_NAMING_DETAILS = 12
# Leaving out a line with this share makes the check incomplete.
SPELLS_OUT_A_RULE = 0.6
RULES_FOR_ONE_STEP = 12
MOST_FOREIGN_RULES = 5
# The judge reads only English, so in another language a rule is shown if it is this similar.
# Unrelated texts are more alike when neither is English.
NEAR_A_FOREIGN_STEP = 0.27
NEAR_A_FOREIGN_RULE = 0.13
STEPS_FOR_ONE_RULE = 2
# Shared words count for little beside meaning, but they catch names that the embedder never saw.
WORD_WEIGHT = 0.03
ABOUT_READING = re.compile(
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

    @functools.cached_property
    def is_foreign(self) -> bool:
        return not judge.can_read(self.text)


@dataclass(frozen=True)
class Candidate:
    rule: Rule
    step: Step
    # About 0 for another subject and 1 for the same words.
    similarity: float
    # The rule is only for some files, and the step may or may not touch one.
    is_unplaced: bool = False


@dataclass(frozen=True)
class Shortlist:
    candidates: list[Candidate]
    # How many rules they were chosen from.
    rules: int
    gaps: frozenset[Gap] = frozenset()

    @property
    def used_vectors(self) -> bool:
        """False when some rule could be compared by its words only."""
        return self.gaps.isdisjoint({Gap.NO_FINDER, Gap.NEW_RULES})


class RuleIndex:
    """Rules, with everything that can be computed before the action is known."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self.words = _WordIndex(rules)
        self.about_reading = np.array([_is_about_reading(rule.text) for rule in rules], dtype=bool)
        self.foreign = np.flatnonzero([rule.is_foreign for rule in rules])


# The rule finder's vectors by text, for those rules that have one yet. The most needed come first.
VectorsOf = Callable[[Sequence[tuple[str, UUID]]], Mapping[str, np.ndarray]]


def parts_of(rule: str) -> list[str]:
    return [rule] if len(rule) <= LONGEST_WHOLE_RULE else [step.text for step in steps_of(rule)]


def nearest(
    steps: Sequence[Step],
    index: RuleIndex,
    vectors_of: VectorsOf,
    placement: Placement | None = None,
) -> Shortlist:
    """The pairs of rule and step that may be worth judging, the most similar first."""
    rules = index.rules
    steps = [step for step in steps if not step.is_read_only or index.about_reading.any()]
    if not steps or not rules:
        return Shortlist([], len(rules))
    gaps = set()
    if any(map(_is_foreign, steps)):
        gaps.add(Gap.FOREIGN_ACTION)
    steps, is_all = _worth_embedding(steps, index.words)
    if not is_all:
        gaps.add(Gap.MANY_STEPS)
    scores = WORD_WEIGHT * np.array([index.words.shares(step.text) for step in steps])
    ruled_out = np.outer([step.is_read_only for step in steps], ~index.about_reading)
    if placement:
        places = np.array([[placement.of(rule.id, step) for rule in rules] for step in steps])
        ruled_out |= places == Place.OUTSIDE
    likeliest = np.argsort(-scores.max(axis=0), kind="stable")
    relevant = likeliest[~ruled_out[:, likeliest].all(axis=0)].tolist()
    try:
        vectors = vectors_of([(rules[number].text, rules[number].id) for number in relevant])
        known = [number for number in relevant if rules[number].text in vectors]
        if known:
            embedded = rule_finder().embed([step.text for step in steps])
            stored = np.array([vectors[rules[number].text] for number in known], dtype=np.float32)
            scores[:, known] += embedded @ stored.T
        if len(known) < len(relevant):
            gaps.add(Gap.NEW_RULES)
    except ModelUnavailable:
        known = []
        gaps.add(Gap.NO_FINDER)
    by_words = np.ones(len(rules), dtype=bool)
    by_words[known] = False
    scores[:, by_words] /= WORD_WEIGHT
    ruled_out |= _are_far_and_foreign(scores, steps, index) & ~by_words
    scores[ruled_out] = -np.inf
    candidates = _best_pairs(scores, steps, index)
    if placement:
        candidates = [
            replace(one, is_unplaced=placement.of(one.rule.id, one.step) is Place.UNKNOWN)
            for one in candidates
        ]
    if any(candidate.rule.is_foreign for candidate in candidates):
        gaps.add(Gap.FOREIGN_RULE)
    return Shortlist(candidates, len(rules), frozenset(gaps))


def _is_foreign(step: Step) -> bool:
    return step.is_prose and not judge.can_read(step.text)


def _are_far_and_foreign(scores: np.ndarray, steps: Sequence[Step], index: RuleIndex) -> np.ndarray:
    least = np.full(scores.shape, -np.inf)
    least[:, index.foreign] = NEAR_A_FOREIGN_RULE
    least[list(map(_is_foreign, steps))] = NEAR_A_FOREIGN_STEP
    return scores < least


class _WordIndex:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.postings: dict[str, list[int]] = defaultdict(list)
        for number, rule in enumerate(rules):
            for term in _terms(rule.text):
                self.postings[term].append(number)
        self.weights = {
            term: math.log(1 + len(rules) / len(postings))
            for term, postings in self.postings.items()
        }
        totals = [sum(self.weights[term] for term in _terms(rule.text)) for rule in rules]
        self.totals = np.maximum(totals, 1e-9)

    def shares(self, text: str) -> np.ndarray:
        """For each rule, the share of its words that the text holds, rare ones counting most."""
        found = np.zeros(len(self.totals))
        for term in sorted(self.postings.keys() & terms(text)):
            found[self.postings[term]] += self.weights[term]
        return found / self.totals


def _worth_embedding(steps: Sequence[Step], words: _WordIndex) -> tuple[list[Step], bool]:
    """A long file costs too much to embed, so its lines must share words with a rule.

    Also says whether there was room for every step that was worth it.
    """
    statements = [step for step in steps if not step.detail]
    if len(statements) > MOST_STATEMENTS:
        statements.sort(key=lambda step: -words.shares(step.text).max())
    lines = []
    for step in steps:
        if step.detail and (shares := words.shares(step.detail)).any():
            lines.append((float(shares.max()), int(shares.argmax()), step))
    lines.sort(key=lambda line: -line[0])
    naming: dict[int, tuple[float, Step]] = {}
    for share, rule, step in lines:
        if share >= NAMES_A_RULE:
            naming.setdefault(rule, (share, step))
    best = list(naming.values())
    details = [step for _, _, step in lines[:MOST_DETAILS]]
    details += [step for _, step in best[:MOST_NAMING_DETAILS]]
    is_all = len(statements) <= MOST_STATEMENTS and all(
        share < SPELLS_OUT_A_RULE for share, _ in best[MOST_NAMING_DETAILS:]
    )
    return statements[:MOST_STATEMENTS] + list(dict.fromkeys(details)), is_all


def _best_pairs(scores: np.ndarray, steps: Sequence[Step], index: RuleIndex) -> list[Candidate]:
    """Each step has its own quota, so one with many similar rules crowds out no other."""
    ranked = np.argsort(-scores, axis=1, kind="stable")[:, :RULES_FOR_ONE_STEP].tolist()
    pairs = {(step, rule) for step, rules in enumerate(ranked) for rule in rules}
    # Nearer rules that the judge can read must not crowd out one that it cannot.
    foreign = scores[:, index.foreign]
    for column in np.argsort(-foreign.max(axis=0), kind="stable")[:MOST_FOREIGN_RULES]:
        pairs.add((int(foreign[:, column].argmax()), int(index.foreign[column])))
    found: list[Candidate] = []
    taken: Counter[UUID] = Counter()
    for step, number in sorted(pairs, key=lambda pair: (-scores[pair], pair)):
        rule = index.rules[number]
        taken[rule.id] += 1
        is_its_nearest = number == ranked[step][0] and not steps[step].detail
        has_room = taken[rule.id] <= STEPS_FOR_ONE_RULE or is_its_nearest
        if has_room and scores[step, number] > -np.inf:
            found.append(Candidate(rule, steps[step], float(scores[step, number])))
    return found


@functools.lru_cache(maxsize=8192)
def _terms(rule: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(terms(rule)))


@functools.lru_cache(maxsize=8192)
def _is_about_reading(rule: str) -> bool:
    return bool(ABOUT_READING.search(rule))

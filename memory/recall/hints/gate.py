"""Whether one candidate bears on a prompt. Pure.

The weights are a logistic regression, and the limits were chosen, on real prompts to coding agents
with model-labelled candidates. docs/recall.md has the figures.
"""

import math
from dataclasses import dataclass

from memory.recall.hints.prompt import Prompt

BIAS = -2.2
WEIGHTS = {
    "closeness": 3.2,
    "shared": 0.35,
    "coverage": 3.3,
    "reread": 0.15,
    "is_rule": 0.8,
    "by_project_name": -1.05,
}
LEAST_CHANCE = 0.67
MOST_SHARED = 3

ANSWER_CLOSENESS = 0.35
# The answer to so few words seldom has them: "Which database?" is 0.3 from "We use Postgres".
TERMS_IN_BARE_QUESTION = 2
BARE_ANSWER_CLOSENESS = 0.27
# "Which" asks what was chosen, and nobody asks that in passing.
CHOICE_CLOSENESS = 0.2
# A difference in closeness that means little.
MARGIN = 0.08

OBJECTION_CLOSENESS = 0.45
TERMS_IN_SHORT_PROMPT = 6

# A passage holds so many words that it shares some with any prompt.
PASSAGE_REREAD = -2.0
# The models find any two texts of a language that they cannot read alike.
FOREIGN_COVERAGE = 0.4


@dataclass(frozen=True)
class Signs:
    # To the prompt's nearest sentence. 0 is unrelated text.
    closeness: float
    # How far that is below the closest candidate's.
    behind: float
    # The terms in both, each divided by the number of candidates that have it.
    shared: float
    # The share of the prompt's terms that the candidate has.
    coverage: float
    is_rule: bool
    # It says no to something that the prompt names, and that no other candidate names.
    rules_it_out: bool
    # Both name the project, which makes them alike whatever they say.
    by_project_name: bool


def chance(signs: Signs, reread: float) -> float:
    """`reread` is the cross-encoder's logit, with the candidate as its query."""
    values = vars(signs) | {"shared": min(signs.shared, MOST_SHARED), "reread": reread}
    return 1 / (1 + math.exp(-BIAS - sum(WEIGHTS[name] * values[name] for name in WEIGHTS)))


def answers(signs: Signs, prompt: Prompt) -> bool:
    """For a short question, where a miss costs more than a needless line."""
    least = ANSWER_CLOSENESS
    if len(prompt.terms) <= TERMS_IN_BARE_QUESTION:
        least = CHOICE_CLOSENESS if prompt.asks == "which" else BARE_ANSWER_CLOSENESS
    least += MARGIN * signs.by_project_name
    return bool(prompt.asks) and signs.closeness >= least and signs.behind <= MARGIN


def objects(signs: Signs, prompt: Prompt) -> bool:
    """For a short request that names what was ruled out: "set up eslint"."""
    is_near = signs.closeness >= OBJECTION_CLOSENESS and signs.behind <= MARGIN
    return signs.rules_it_out and is_near and len(prompt.terms) <= TERMS_IN_SHORT_PROMPT

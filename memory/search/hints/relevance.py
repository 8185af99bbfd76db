"""Decides whether one candidate is relevant to a prompt. It does no I/O.

The weights are a logistic regression, and the thresholds were chosen, on real prompts to coding
agents with model-labelled candidates. docs/recall.md has the figures.
"""

import math
from dataclasses import dataclass

from memory.search.hints.prompt import Prompt

BIAS = -2.2
WEIGHTS = {
    "similarity": 3.2,
    "shared": 0.35,
    "coverage": 3.3,
    "reranked": 0.15,
    "is_rule": 0.8,
    "by_project_name": -1.05,
}
MOST_SHARED = 3
LEAST_PROBABILITY = 0.85
# Notes on the prompt's topic are all about as close. A relevant one is well ahead.
CLEAR_LEAD = 0.15
# The cross-encoder's logit, with the prompt's nearest sentence as its query.
LEAST_RELEVANCE = -2.0

ANSWER_SIMILARITY = 0.35
# The answer to so few words seldom has them: "Which database?" is 0.3 from "We use Postgres".
TERMS_IN_BARE_QUESTION = 2
BARE_ANSWER_SIMILARITY = 0.27
# "Which" asks what was chosen, and nobody asks that in passing.
CHOICE_SIMILARITY = 0.2
# "Why" is mostly asked of a bug at hand, which no note explains.
REASON_SIMILARITY = 0.55
# Among so many notes on its topic, one is near any question by probability.
MANY_NEIGHBOURS = 4
TOPIC_SIMILARITY = 0.12
# A difference in similarity that means little.
MARGIN = 0.08

OBJECTION_SIMILARITY = 0.45
TERMS_IN_SHORT_PROMPT = 6

# In other languages than English, the embedder alone decides.
FOREIGN_SIMILARITY = 0.45


@dataclass(frozen=True)
class Features:
    # To the prompt's nearest sentence. 0 is unrelated text.
    similarity: float
    # How far that is above the closest other candidate's. Negative for all but one.
    lead: float
    # The same over the second closest other, since a question may have two answers.
    lead_over_rest: float
    # How many candidates are on the prompt's topic.
    neighbours: int
    # The terms in both, each divided by the number of candidates that have it.
    shared: float
    # The share of the prompt's terms that the candidate has.
    coverage: float
    has_every_term: bool
    is_rule: bool
    # It says no to something that the prompt names, and that no other candidate names.
    rules_it_out: bool
    # Both name the project, which makes them alike whatever they say.
    by_project_name: bool


def probability(features: Features, reranked: float) -> float:
    """`reranked` is the cross-encoder's logit, with the candidate as its query."""
    values = vars(features) | {"shared": min(features.shared, MOST_SHARED), "reranked": reranked}
    return 1 / (1 + math.exp(-BIAS - sum(WEIGHTS[name] * values[name] for name in WEIGHTS)))


def stands_out(features: Features, reranked: float) -> bool:
    return features.lead >= CLEAR_LEAD and probability(features, reranked) >= LEAST_PROBABILITY


def is_near_in_meaning(features: Features) -> bool:
    return features.lead >= CLEAR_LEAD and features.similarity >= FOREIGN_SIMILARITY


def answers(features: Features, prompt: Prompt) -> bool:
    """For a short question, where a miss costs more than a needless line."""
    if not prompt.asks:
        stands_alone = features.lead >= CLEAR_LEAD and features.similarity >= ANSWER_SIMILARITY
        return prompt.is_short_question and features.has_every_term and stands_alone
    least = ANSWER_SIMILARITY
    if len(prompt.terms) <= TERMS_IN_BARE_QUESTION:
        least = CHOICE_SIMILARITY if prompt.asks == "which" else BARE_ANSWER_SIMILARITY
    if prompt.asks == "why":
        least = REASON_SIMILARITY
    least += MARGIN * features.by_project_name
    is_best = features.lead >= 0 and features.lead_over_rest >= CLEAR_LEAD
    is_as_good = features.has_every_term and len(prompt.terms) > 1 and features.lead >= -MARGIN
    return features.similarity >= least and (is_best or is_as_good)


def objects(features: Features, prompt: Prompt) -> bool:
    """For a short request that names what was ruled out: "set up eslint"."""
    is_near = features.similarity >= OBJECTION_SIMILARITY and features.lead >= CLEAR_LEAD
    return features.rules_it_out and is_near and len(prompt.terms) <= TERMS_IN_SHORT_PROMPT

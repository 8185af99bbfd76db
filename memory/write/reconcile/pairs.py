"""How a newer statement stands to an older one. The model proposes, and plain tests may refuse.

The thresholds were chosen on the development split of `training/judging`.
"""

import re
from dataclasses import dataclass
from typing import Literal

from memory.providers import judge
from memory.recall.terms import identifiers, terms

Relation = Literal["restates", "replaces", "contradicts", "compatible"]

# Two statements with a smaller cosine, under the default embedder, are not worth comparing.
NEAR = 0.35
# A longer text says several things, and one of them changing does not end the others.
LONGEST = 400
LONGEST_TO_RETIRE = 220
CONTRADICTS = 0.5
REPLACES = 0.97
REPLACES_WITH_MARKER = 0.9
RESTATES = 0.9

CHANGE = re.compile(
    r"\b(now|no longer|any ?more|instead|these days|from now|as of|after all|actually|correction"
    r"|moved?|switched|changed|replaced|renamed|migrated|upgraded|raised|lowered|increased|reduced"
    r"|cut|dropped|stopped|left|quit|cancell?ed|postponed|slipped|rescheduled|extended"
    r"|took over)\b",
    re.IGNORECASE,
)
ADDITION = re.compile(r"\b(also|too|as well|another|additional(ly)?|in addition)\b", re.IGNORECASE)
DOUBT = re.compile(
    r"\b(might|maybe|perhaps|possibly|probably|considering|thinking|if|unless|rumou?r\w*|used to"
    r"|previously|formerly|temporar\w+|for today|for now)\b|\?",
    re.IGNORECASE,
)
NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
NAME = re.compile(r"\b[A-Z][a-z]{2,}\b")
SENTENCE_BREAK = re.compile(r"[a-z0-9)]{3}[.!?]\s+[A-Z]|\n\s*\S")
# Statements about two different members of one of these sets can both be true.
SETTINGS = (
    re.compile(r"\b(prod|staging|dev|sandbox)(?:uction|elopment)?\b", re.IGNORECASE),
    re.compile(r"\b(ios|android)\b", re.IGNORECASE),
    re.compile(r"\b([A-Z]{2,10}-\d+|#\d+)\b"),
)


@dataclass(frozen=True)
class Comparison:
    relation: Relation
    # The judge's probability for it. 0 where the texts could not be judged.
    probability: float = 0.0


def can_compare(older: str, newer: str) -> bool:
    return max(len(older), len(newer)) <= LONGEST and judge.can_read(older, newer)


def compare(older: str, newer: str) -> Comparison:
    """`replaces` is a sure change and `contradicts` a likely one. Raises ModelUnavailable."""
    if not can_compare(older, newer) or in_different_settings(older, newer):
        return Comparison("compatible")
    [forward] = judge.classify("reconcile", [(older, newer)])
    if forward.contradiction >= CONTRADICTS:
        bar = REPLACES_WITH_MARKER if announces_change(newer) else REPLACES
        is_sure = forward.contradiction >= bar and could_replace(older, newer)
        return Comparison("replaces" if is_sure else "contradicts", forward.contradiction)
    if forward.entailment >= RESTATES and details_agree(older, newer):
        [backward] = judge.classify("reconcile", [(newer, older)])
        if backward.entailment >= RESTATES:
            return Comparison("restates", min(forward.entailment, backward.entailment))
    return Comparison("compatible", 1 - forward.contradiction)


def announces_change(text: str) -> bool:
    return bool(CHANGE.search(text))


def in_different_settings(older: str, newer: str) -> bool:
    for pattern in SETTINGS:
        first, second = (
            {each.lower() for each in pattern.findall(text)} for text in (older, newer)
        )
        if first and second and first.isdisjoint(second):
            return True
    return False


def could_replace(older: str, newer: str) -> bool:
    """Whether the wording leaves room to be sure that all of the older statement has ended."""
    says_one_thing = len(older) <= LONGEST_TO_RETIRE and not SENTENCE_BREAK.search(older)
    shares_a_word = not set(terms(older)).isdisjoint(terms(newer))
    return says_one_thing and shares_a_word and not (ADDITION.search(newer) or DOUBT.search(newer))


def details_agree(older: str, newer: str) -> bool:
    """False when each has a number, an identifier or a name that the other lacks."""
    for details_of in (_numbers, identifiers, _names):
        only_older = set(details_of(older)) - {*details_of(newer), *terms(newer)}
        only_newer = set(details_of(newer)) - {*details_of(older), *terms(older)}
        if only_older and only_newer:
            return False
    return True


def _numbers(text: str) -> list[str]:
    return [number.replace(",", "") for number in NUMBER.findall(text)]


def _names(text: str) -> list[str]:
    return terms(" ".join(NAME.findall(text, 1)))

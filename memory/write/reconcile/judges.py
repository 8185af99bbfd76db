"""Ask the language model where there is one, and otherwise the local judge."""

import logging
from collections.abc import Sequence
from uuid import UUID

from memory.inference import ModelUnavailable, llm
from memory.models import Memory
from memory.write.reconcile import cues, pairs, policy

logger = logging.getLogger(__name__)


def relations(memory: Memory, others: Sequence[Memory], *, use_llm: bool) -> list[pairs.Relation]:
    """One for each of `others`. Raises ModelUnavailable if no judge can answer."""
    answers = _ask_llm(memory, others) if use_llm and others else {}
    found = []
    for other in others:
        older, newer = (each.text for each in policy.in_order(other, memory))
        if other.id in answers:
            found.append(_vetted(answers[other.id], older, newer))
        else:
            found.append(pairs.compare(older, newer))
    return found


def _ask_llm(memory: Memory, others: Sequence[Memory]) -> dict[UUID, llm.Comparison]:
    if not llm.usable(memory.scope):
        return {}
    try:
        answers = llm.compare(scope=memory.scope, memory=memory, others=others)
    except llm.NoAnswer as error:
        logger.info("Memory %s is judged locally. %s", memory.id, error)
        return {}
    return {other.id: answer for other, answer in zip(others, answers, strict=True)}


def _vetted(answer: llm.Comparison, older: str, newer: str) -> pairs.Relation:
    """Check a language model's answer. It supersedes a memory only if the local judge agrees."""
    if answer.relation == "restates":
        return "restates" if answer.sure and cues.details_agree(older, newer) else "compatible"
    if answer.relation != "replaces":
        return answer.relation
    try:
        is_seconded = pairs.compare(older, newer) in ("replaces", "contradicts")
    except ModelUnavailable:
        is_seconded = False
    return "replaces" if answer.sure and is_seconded else "contradicts"

"""`effort: best`: rerank the leading candidates with a cross-encoder."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate
from typing import NamedTuple
from uuid import UUID

import numpy as np
from django.db.models import Q
from django.db.models.functions import Right

from memory import access
from memory.inference import ModelUnavailable, rerank
from memory.search import ranking
from memory.search.entries import DOCUMENT, MESSAGE, embedded_text
from memory.search.filters import MEMORY
from memory.search.hits import Hit
from memory.search.passages import passages
from memory.search.query import Query
from memory.search.terms import term_code, terms
from memory.text.languages import is_english
from permissions.actor import Actor

RERANK_DEPTH = 40
# The model's time goes by the characters that it reads, the question's included.
MOST_CHARACTERS = 12_500
LONGEST_QUESTION = 300
LONGEST_EXCERPT = 400
# A short message is read after the question that it answers, if the one before ends with one.
LEAD_IN = 200
LONGEST_LEAD_IN = 100
QUESTION = re.compile(r"(?<![^.!?\n])[^.!?\n]+\?")
NEIGHBOURS = {"two_before": -2, "previous": -1, "next": 1}


class Candidate(NamedTuple):
    text: str
    # The conversation or document, and the place in it. None for a memory.
    thread: Hashable | None
    position: int


def rerank_hits(actor: Actor, query: Query, hits: list[Hit]) -> None:
    """Rescore the leading hits in place. They stay as they are if the model cannot read them."""
    if not query.is_english:
        return
    leading = hits[:RERANK_DEPTH]
    lead_ins = _lead_ins(actor, leading)
    candidates = [
        Candidate(before + _text(query, hit), _thread(hit), hit.position)
        for before, hit in zip(lead_ins, leading, strict=True)
    ]
    try:
        signals = reranker_signals(query, candidates)
    except ModelUnavailable:
        return
    if not signals:
        return
    gains = sum(ranking.RERANKER_WEIGHTS[name] * values for name, values in signals.items())
    read, rest = hits[: len(signals["own"])], hits[len(signals["own"]) :]
    weakest_before = min(hit.fused for hit in read)
    for hit, gain in zip(read, np.asarray(gains).tolist(), strict=True):
        hit.fused = hit.rerank_base + gain
        hit.reasons.append("reranked")
    # The hits that were not reranked stay below those that were.
    shift = min(hit.fused for hit in read) - weakest_before
    for hit in rest:
        hit.fused += shift


def reranker_signals(
    query: Query,
    candidates: Sequence[Candidate],
    score: Callable[[str, Sequence[str]], np.ndarray] = rerank,
) -> dict[str, np.ndarray]:
    """For as many candidates as the model has time for: its z-score for each, and for those around.

    An answer is often spread over an exchange, of which only one message names the subject.
    """
    question = query.text[:LONGEST_QUESTION]
    sizes = accumulate(len(question) + len(each.text) for each in candidates)
    candidates = candidates[: sum(size <= MOST_CHARACTERS for size in sizes)]
    readable = [at for at, each in enumerate(candidates) if is_english(each.text)]
    if not readable:
        return {}
    logits = score(question, [candidates[at].text for at in readable]).astype(float)
    z_scores = (logits - logits.mean()) / (logits.std() + 0.5)
    # The model knows only English, so other text gets the score that keeps it in its place.
    own = np.interp(np.arange(len(candidates)), readable, np.sort(z_scores)[::-1])
    own[readable] = z_scores

    threads: dict[Hashable, dict[int, float]] = defaultdict(dict)
    for each, value in zip(candidates, own.clip(min=0).tolist(), strict=True):
        threads[each.thread][each.position] = value
    around = {"thread_best": [max(threads[each.thread].values()) for each in candidates]}
    for name, step in NEIGHBOURS.items():
        around[name] = [threads[each.thread].get(each.position + step, 0) for each in candidates]
    # A memory has no neighbours, so its own score counts in their place.
    is_memory = np.array([each.thread is None for each in candidates])
    return {"own": own} | {
        name: np.where(is_memory, own.clip(min=0), values) for name, values in around.items()
    }


def excerpt(query: Query, text: str) -> str:
    """The part of a passage that has most of the query's terms."""
    if len(text) <= LONGEST_EXCERPT:
        return text
    asked = set(query.codes.tolist())
    parts = [text[start:end] for start, end in passages(text, LONGEST_EXCERPT)]
    return max(parts, key=lambda part: len(asked.intersection(map(term_code, terms(part)))))


def lead_in(previous: str, reply: str) -> str:
    questions = QUESTION.findall(previous[-LEAD_IN:]) if len(reply) <= LONGEST_EXCERPT else []
    return f"{questions[-1].strip()[-LONGEST_LEAD_IN:]}\n" if questions else ""


def _text(query: Query, hit: Hit) -> str:
    if hit.source == DOCUMENT:
        return f"{hit.record.title[:LONGEST_LEAD_IN]}: {excerpt(query, hit.passage)}"
    passage = excerpt(query, embedded_text(hit.record, hit.start, hit.end))
    if hit.source != MEMORY:
        return passage
    # Give a decision and its reason together, whichever of the two matched.
    if hit.start > len(hit.record.text):
        return f"{hit.record.text[:LONGEST_EXCERPT]}\n{passage}"
    return f"{passage}\n{hit.record.reason[:LONGEST_EXCERPT]}".strip()


def _thread(hit: Hit) -> UUID | None:
    if hit.source == MEMORY:
        return None
    return hit.record.conversation_id if hit.source == MESSAGE else hit.id


def _lead_ins(actor: Actor, hits: list[Hit]) -> list[str]:
    wanted: dict[UUID, list[int]] = defaultdict(list)
    for hit in hits:
        if hit.source == MESSAGE and len(hit.record.content) <= LONGEST_EXCERPT:
            wanted[hit.record.conversation_id].append(hit.position - 1)
    before = Q(pk__in=[])
    for conversation_id, positions in wanted.items():
        before |= Q(conversation_id=conversation_id, position__in=positions)
    rows = access.messages(actor).filter(before).annotate(end=Right("content", LEAD_IN))
    ends = {
        (conversation_id, position + 1): end
        for conversation_id, position, end in rows.values_list("conversation_id", "position", "end")
    }
    return [
        lead_in(ends.get((hit.record.conversation_id, hit.position), ""), hit.text)
        if hit.source == MESSAGE
        else ""
        for hit in hits
    ]

"""Selects the texts that are relevant to a prompt, with the local models."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memory.inference import default_embedder, rerank
from memory.kinds import RULES, Kind
from memory.search.hints import relevance
from memory.search.hints.prompt import ROUTINE, Prompt, content_terms
from memory.search.query_embedding import embed_query
from memory.text.languages import is_english

# The cross-encoder is the slow part, so it reads no more than these.
MOST_RERANKED = 5
LONGEST_QUESTION = 600
LONGEST_NOTE = 600
# The cross-encoder hardly ever gives more to a note as its query.
BEST_RERANKED = 2.0
RULED_OUT = re.compile(
    r"\b(?:no|not|never|don['’]?t|avoid|instead of|rather than|rejected|dropped)((?: [\w-]+){1,3})"
    r"|\b(\w+) (?:is|are|was|were|has been) (?:not used|no longer|rejected|dropped|removed)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Candidate:
    text: str
    # A memory's. Empty for a passage of a longer text.
    kind: str = ""
    project: str = ""


def choose(prompt: Prompt, candidates: Sequence[Candidate]) -> list[int]:
    """The indexes of the relevant candidates, best first. Raises ModelUnavailable."""
    embedder = default_embedder()
    ready = [place for place, each in enumerate(candidates) if not embedder.must_wait(each.text)]
    if not prompt.sentences or not ready:
        return []
    return [ready[place] for place in _chosen(prompt, [candidates[place] for place in ready])]


def _chosen(prompt: Prompt, candidates: Sequence[Candidate]) -> list[int]:
    similarity = _similarity(prompt.sentences, [each.text for each in candidates])
    features = _features(prompt, candidates, similarity.max(axis=0).tolist())
    foreign = [not (is_english(prompt.text) and is_english(each.text)) for each in candidates]
    shortlist = [
        place for place, each in enumerate(features) if _is_likely(prompt, each, foreign[place])
    ]
    shortlist.sort(key=lambda place: -features[place].similarity)
    nearest = [prompt.sentences[row] for row in similarity.argmax(axis=0)]
    # The cross-encoder reads only English.
    return [
        place
        for place in shortlist[:MOST_RERANKED]
        if foreign[place]
        or _is_confirmed(prompt, nearest[place], candidates[place], features[place])
    ]


def _is_likely(prompt: Prompt, features: relevance.Features, is_foreign: bool) -> bool:
    if is_foreign:
        return relevance.is_near_in_meaning(features)
    return _is_asked_for(prompt, features) or relevance.stands_out(features, BEST_RERANKED)


def _is_asked_for(prompt: Prompt, features: relevance.Features) -> bool:
    return relevance.answers(features, prompt) or relevance.objects(features, prompt)


def _is_confirmed(
    prompt: Prompt, sentence: str, candidate: Candidate, features: relevance.Features
) -> bool:
    text = candidate.text
    is_relevant = rerank(sentence, [text])[0] >= relevance.LEAST_RELEVANCE
    if _is_asked_for(prompt, features):
        # A passage holds so many words that it shares some with any prompt.
        is_note = bool(candidate.kind) and len(text) <= LONGEST_NOTE
        is_plain = (
            features.neighbours < relevance.MANY_NEIGHBOURS
            or prompt.asks == "which"
            or features.rules_it_out
        )
        return is_relevant or (is_note and is_plain)
    reranked = float(rerank(text[:LONGEST_NOTE], [prompt.text[:LONGEST_QUESTION]])[0])
    return is_relevant and relevance.stands_out(features, reranked)


def _similarity(sentences: Sequence[str], texts: Sequence[str]) -> np.ndarray:
    """A row for each sentence. The thresholds hold only for the default embedder."""
    embedder = default_embedder()
    vectors = embedder.embed(texts)
    embeddings = [embed_query(sentence, embedder) for sentence in sentences]
    return np.array([(vectors @ it.vector - it.baseline) / (1 - it.baseline) for it in embeddings])


def _features(
    prompt: Prompt, candidates: Sequence[Candidate], similarity: Sequence[float]
) -> list[relevance.Features]:
    held = [content_terms(each.text) for each in candidates]
    holders = Counter(term for each in held for term in each)
    found = []
    for place, (candidate, own, near) in enumerate(zip(candidates, held, similarity, strict=True)):
        others = sorted([*similarity[:place], *similarity[place + 1 :], 0, 0], reverse=True)
        name = content_terms(candidate.project)
        shared = (prompt.terms & own) - name - ROUTINE
        features = relevance.Features(
            similarity=near,
            lead=near - others[0],
            lead_over_rest=near - others[1],
            neighbours=sum(each >= relevance.TOPIC_SIMILARITY for each in similarity),
            shared=sum(1 / holders[term] for term in shared),
            coverage=len(shared) / (len(prompt.terms - name) + 1),
            has_every_term=bool(shared) and prompt.terms - name <= own,
            is_rule=candidate.kind in RULES or candidate.kind == Kind.PREFERENCE,
            rules_it_out=any(holders[term] == 1 for term in shared & _ruled_out(candidate.text)),
            by_project_name=bool(name & prompt.terms & own),
        )
        found.append(features)
    return found


def _ruled_out(text: str) -> frozenset[str]:
    return content_terms(" ".join(map("".join, RULED_OUT.findall(text[:LONGEST_NOTE]))))

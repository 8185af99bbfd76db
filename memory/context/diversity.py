"""Reorders memories so that one that is much like a better one comes later."""

from collections.abc import Sequence

from memory.context.candidates import ContextCandidate
from memory.context.salience import terms_of

# Only the best are reordered: the rest are unlikely to fit.
CONSIDERED = 40
CHOSEN = 14
# What a score loses for each earlier candidate with all the same words, or the same first reason.
SAME_WORDS_PENALTY = 0.3
SAME_REASON_PENALTY = 0.02


def diversified(candidates: Sequence[ContextCandidate]) -> list[ContextCandidate]:
    """Maximal marginal relevance, over candidates that are sorted best first."""
    scores = {candidate: candidate.score for candidate in candidates[:CONSIDERED]}
    words = {candidate: terms_of(candidate.memory) for candidate in scores}
    chosen: list[ContextCandidate] = []
    while scores and len(chosen) < CHOSEN:
        best = max(scores, key=scores.__getitem__)
        del scores[best]
        chosen.append(best)
        for other in scores:
            if shared := len(words[best] & words[other]):
                scores[other] -= SAME_WORDS_PENALTY * shared / len(words[best] | words[other])
            scores[other] -= SAME_REASON_PENALTY * (other.reasons[0] == best.reasons[0])
    return [*chosen, *scores, *candidates[CONSIDERED:]]

"""Whether a record answers a question, or only shares its subject. It reads no database.

A small cross-encoder reads the likeliest candidates and settles the clear cases. The judge, which
takes ten times as long, reads the best of what is left in doubt.
"""

from dataclasses import dataclass, field

from memory.ask.candidates import Candidate
from memory.ask.shortlist import Shortlist
from memory.ask.weights import weighed
from memory.inference import judge
from memory.inference.answer_scorer import careful_score, quick_scores

FIRST_READ = 1
MOST_READ = 8
MOST_JUDGED = 3
MOST_CITED = 2
# All in log odds. A candidate whose prior is this far behind the best one's is not read.
WIDEST_GAP = 5.0
# From SURE on nothing more is read. Below HOPELESS the judge is not asked.
SURE = 1.5
HOPELESS = -3.0
ACCEPTED = 0.2
# The cross-encoder's own score, so that standing out is never enough.
LEAST_SURE_SCORE = 0.0
COVERAGE_WITHOUT_MODELS = 0.75
FOREIGN_RELEVANCE = 0.52


@dataclass(frozen=True)
class Evidence:
    shortlist: Shortlist
    _signals: dict[int, dict[str, float]] = field(default_factory=dict)

    def answering(self) -> list[Candidate]:
        """The one or two that answer the question, or none. Raises ModelUnavailable."""
        if not judge.can_read(self.shortlist.question.text):
            # These models read only English, so the search alone decides.
            best = [one for one in self.shortlist.candidates if one.passage][:1]
            return [one for one in best if one.hit.relevance >= FOREIGN_RELEVANCE]
        for count in (FIRST_READ, MOST_READ):
            read = self.read(count)
            if sure := list(filter(self.is_sure, read)):
                return sure[:MOST_CITED]
        best, best_odds = [], ACCEPTED
        for one in self.in_doubt(read):
            if (odds := weighed("careful", self.careful_signals(one))) >= best_odds:
                best, best_odds = [one], odds
            if odds >= SURE:
                break
        return best

    def matching_words(self) -> list[Candidate]:
        """Without the models, the words must match."""
        shortlist = self.shortlist
        best = [
            x for x in shortlist.ranked if shortlist.has_type(x) and not shortlist.lacks_name(x)
        ]
        return [one for one in best[:1] if shortlist.coverage(one) >= COVERAGE_WITHOUT_MODELS]

    def read(self, count: int) -> list[Candidate]:
        """The first few as the cross-encoder orders them. Raises ModelUnavailable."""
        shortlist = self.shortlist
        first = shortlist.ranked[:count]
        first = [x for x in first if shortlist.prior(x) >= shortlist.prior(first[0]) - WIDEST_GAP]
        if unread := [one for one in first if id(one) not in self._signals]:
            scores = quick_scores(shortlist.question.text, [one.passage for one in unread])
            for one, score in zip(unread, scores, strict=True):
                self._signals[id(one)] = shortlist.signals(one) | {"quick_score": score}
        return sorted(first, key=self.quick_odds, reverse=True)

    def in_doubt(self, read: list[Candidate]) -> list[Candidate]:
        return [one for one in read[:MOST_JUDGED] if self.quick_odds(one) >= HOPELESS]

    def quick_signals(self, candidate: Candidate) -> dict[str, float]:
        """Of one that has been read."""
        return self._signals[id(candidate)]

    def quick_odds(self, candidate: Candidate) -> float:
        return weighed("quick", self.quick_signals(candidate))

    def is_sure(self, candidate: Candidate) -> bool:
        """The cross-encoder and the words must both speak for it, and nothing against it."""
        signals = self.quick_signals(candidate)
        return (
            self.quick_odds(candidate) >= SURE
            and signals["quick_score"] >= LEAST_SURE_SCORE
            and not (signals["missing_name"] or signals["wrong_type"])
        )

    def careful_signals(self, candidate: Candidate) -> dict[str, float]:
        score = careful_score(self.shortlist.question.text, candidate.passage)
        return {"bias": 1, "quick_odds": self.quick_odds(candidate), "careful_score": score}

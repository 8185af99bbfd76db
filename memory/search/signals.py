"""Computes each candidate's ranking signals. It does no I/O: arrays in, arrays out.

A candidate is a memory, a message, or one passage of a document.
"""

from dataclasses import dataclass

import numpy as np

from memory.search.candidates import CandidateSet, CorpusStats, SourceCode, among
from memory.search.query import Query
from memory.search.traits import Trait
from memory.search.when import within

BM25_K1 = 1.2
BM25_B = 0.6
# A small store's statistics are smoothed as if it held this many more unrelated passages.
PRIOR_ROWS = 20
PRIOR_SIMILARITY = 0.1
# Matching this many rare terms counts as matching the whole of a long query.
TERMS_FOR_FULL_MATCH = 3
PLENTY_OF_NEW_TERMS = 10
DAYS_TO_TELL = 7
DAY_SECONDS = 86400
# What a record from the days around a period counts, against one from the period itself.
NEAR_SHARE = 0.6


@dataclass(frozen=True)
class Evidence:
    # Each candidate's best passage.
    rows: np.ndarray
    # What `ranking.WEIGHTS` weighs.
    signals: dict[str, np.ndarray]
    # These do not depend on the other candidates. Both run from 0, unrelated, to 1.
    similarity: np.ndarray
    coverage: np.ndarray
    bm25: np.ndarray
    threads: "Threads"
    # False for "What did Ada say on 8 May?", which names only a speaker and a day.
    has_subject: bool


class Threads:
    """Finds each candidate's neighbours in its conversation or document."""

    def __init__(self, rows: np.ndarray) -> None:
        begins = _changes(rows["thread_id"])
        self._starts = np.flatnonzero(begins)
        self._number = np.cumsum(begins) - 1
        self._places = (self._number << 32) + rows["position"]
        self._neighbours: dict[int, np.ndarray] = {}

    def beside(self, values: np.ndarray, step: int) -> np.ndarray:
        """Each candidate's value `step` places along its thread, or 0 if there is none."""
        if step not in self._neighbours:
            found = np.searchsorted(self._places, self._places + step).clip(max=len(values) - 1)
            self._neighbours[step] = np.where(self._places[found] == self._places + step, found, -1)
        return np.concatenate([values, np.zeros_like(values[:1])]).take(self._neighbours[step], 0)

    def best(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self._starts)[self._number]


def compute_signals(
    query: Query, candidates: CandidateSet, corpus: CorpusStats, baseline: float
) -> Evidence:
    """`baseline` is the query's cosine with unrelated text. There must be a candidate."""
    passages = candidates.rows
    is_message = passages["source"] == SourceCode.MESSAGE
    speakers = passages["speaker"].astype(np.int64)
    is_speaker = speakers[:, None] == query.codes
    names_speaker = is_speaker.any(axis=0)
    counts = candidates.counts
    if names_speaker.any() and not names_speaker.all():
        # Where that person takes part, their name is mostly the other party greeting them.
        takes_part = Threads(passages).best(is_speaker)
        counts = np.where(takes_part, 0, counts)

    weights = idf(corpus)
    bm25 = bm25_scores(counts, passages["length"], weights, corpus.mean_length)
    topical = ~names_speaker | names_speaker.all()
    keyword = _damped(_keyword_z_score(bm25, weights * topical, corpus))
    similarity = (passages["cosine"].astype(float) - baseline) / (1 - baseline)
    vector = _damped(_vector_z_score(similarity, (corpus.cosines - baseline) / (1 - baseline)))
    # A passage that awaits its vector takes its keyword score instead.
    vector = np.where(np.isnan(vector), keyword, vector)
    if not len(query.codes):
        keyword = vector

    begins = _changes(passages["record_id"]) | _changes(passages["position"])
    firsts = np.flatnonzero(begins)
    best_first = np.lexsort((-(0.4 * keyword + 0.6 * vector), np.cumsum(begins)))
    rows = passages.take(best_first[firsts])
    threads = Threads(rows)

    def best_part(values: np.ndarray) -> np.ndarray:
        return values if len(rows) == len(passages) else np.fmax.reduceat(values, firsts)

    holds = best_part(counts) > 0
    signals = {"keyword": best_part(keyword), "vector": best_part(vector)}
    # A long message mostly says at its start what it is about.
    signals["opening"] = np.where(is_message[firsts], vector[firsts], signals["vector"])
    # The closest few matches are right more often than a straight line would say.
    signals["close"] = signals["opening"].clip(min=0) ** 2 / 3
    signals["phrase"] = np.log1p(best_part(candidates.pairs))
    new_terms = np.add.reduceat(candidates.new_terms, firsts).clip(max=PLENTY_OF_NEW_TERMS)
    signals["repeats"] = is_message[firsts] * np.log((1 + PLENTY_OF_NEW_TERMS) / (1 + new_terms))
    signals["identifier"] = _share(holds, weights * query.is_identifier)
    signals |= _neighbour_signals(rows, threads, signals, holds, weights * topical, corpus)
    signals |= _speaker_and_date_signals(query, rows, holds @ names_speaker)
    signals |= _trait_signals(query, rows)

    rarest = np.log(1 + (corpus.size + PRIOR_ROWS) / 1.5)
    full_match = TERMS_FOR_FULL_MATCH * query.terms_per_word * rarest
    whole_query = min((weights * topical).sum(), full_match)
    coverage = (holds @ weights / max(whole_query, 1e-9)).clip(max=1)
    return Evidence(
        rows=rows,
        signals=signals,
        similarity=best_part(similarity),
        coverage=coverage,
        bm25=best_part(bm25),
        threads=threads,
        has_subject=not among(query.subject, speakers).all(),
    )


def _changes(values: np.ndarray) -> np.ndarray:
    """Where a run of equal values begins."""
    return np.concatenate([[True], values[1:] != values[:-1]])


def idf(corpus: CorpusStats) -> np.ndarray:
    holders = corpus.frequencies.clip(1, max(corpus.size, 1))
    return np.log(1 + (corpus.size + PRIOR_ROWS - holders + 0.5) / (holders + 0.5))


def bm25_scores(
    counts: np.ndarray, lengths: np.ndarray, weights: np.ndarray, mean_length: float
) -> np.ndarray:
    norm = BM25_K1 * (1 - BM25_B + BM25_B * lengths / mean_length)
    # Summed row by row, since a matrix product may round equal rows differently.
    return (counts * (BM25_K1 + 1) / (counts + norm[:, None]) * weights).sum(axis=1)


def _keyword_z_score(bm25: np.ndarray, weights: np.ndarray, corpus: CorpusStats) -> np.ndarray:
    """A z-score. The mean and variance follow from the terms' frequencies, with no sample."""
    chance = (corpus.frequencies / (corpus.size + PRIOR_ROWS)).clip(max=1)
    variance = (weights**2 * chance * (1 - chance)).sum()
    return (bm25 - (weights * chance).sum()) / np.sqrt(variance + 0.25)


def _vector_z_score(similarity: np.ndarray, sample: np.ndarray) -> np.ndarray:
    count = len(sample) + PRIOR_ROWS
    mean = (sample.sum() + PRIOR_ROWS * PRIOR_SIMILARITY) / count
    variance = (((sample - mean) ** 2).sum() + PRIOR_ROWS * PRIOR_SIMILARITY**2) / count
    return (similarity - mean) / np.sqrt(variance)


def _damped(z_score: np.ndarray) -> np.ndarray:
    """Keeps one extreme signal from drowning the others."""
    return 2 * np.arcsinh(z_score / 2)


def _share(holds: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (holds * weights).sum(axis=1) / max(weights.sum(), 1e-9)


def _neighbour_signals(
    rows: np.ndarray,
    threads: Threads,
    own: dict[str, np.ndarray],
    holds: np.ndarray,
    weights: np.ndarray,
    corpus: CorpusStats,
) -> dict[str, np.ndarray]:
    """A reply often omits its subject, which the messages around it name."""
    match = 0.4 * own["keyword"] + 0.6 * own["vector"]
    good = match.clip(min=0)
    asks = (rows["traits"] & Trait.ASKS) > 0
    findable = weights * (corpus.frequencies > 0)
    with_previous = holds | threads.beside(holds, -1)
    nearby = with_previous | threads.beside(holds, -2)
    nearby |= threads.beside(holds, 1) | threads.beside(holds, 2)
    # A memory has no neighbours, so its own match counts in their place.
    stand_in = good * (rows["source"] == SourceCode.MEMORY)
    return {
        "question_before": threads.beside(good * asks, -1) + stand_in,
        "two_before": threads.beside(good, -2) + stand_in,
        "next": threads.beside(good, 1) + stand_in,
        "thread_best": threads.best(match),
        "terms_with_previous": _share(with_previous, findable),
        "terms_nearby": _share(nearby, findable),
        "terms_in_thread": _share(threads.best(holds), findable),
    }


def _speaker_and_date_signals(
    query: Query, rows: np.ndarray, mentions_speaker: np.ndarray
) -> dict[str, np.ndarray]:
    seconds = rows["occurred_at"]
    inside = within(seconds, query.when.spans)
    soon_after = np.zeros(len(rows))
    for _, last in query.when.spans:
        since_end = np.ceil((seconds - last.timestamp()) / DAY_SECONDS)
        told_later = (since_end > 0) * np.exp(-np.abs(since_end) / DAYS_TO_TELL)
        soon_after = np.maximum(soon_after, told_later)
    is_message = rows["source"] == SourceCode.MESSAGE
    return {
        "speaker": np.where(is_message, among(rows["speaker"], query.codes), mentions_speaker),
        "date": np.maximum(inside, NEAR_SHARE * within(seconds, query.when.near)),
        "soon_after": soon_after * ~inside,
    }


def _trait_signals(query: Query, rows: np.ndarray) -> dict[str, np.ndarray]:
    traits = rows["traits"].astype(int)
    shows = {trait: (traits & trait.value > 0).astype(float) for trait in Trait}
    is_message = rows["source"] == SourceCode.MESSAGE
    return {
        "memory": rows["source"] == SourceCode.MEMORY,
        "machine": shows[Trait.MACHINE] * (not query.about_assistant),
        "machine_for_self": shows[Trait.MACHINE] * query.about_self,
        "machine_asked_for": shows[Trait.MACHINE] * query.about_assistant,
        "asks": shows[Trait.ASKS],
        "personal": shows[Trait.ABOUT_SELF] - shows[Trait.ABOUT_LISTENER],
        "tells_when": shows[Trait.TELLS_TIME] * query.asks_when,
        "tells_name": shows[Trait.TELLS_NAME] * query.asks_name,
        "standing_wish": shows[Trait.STANDING_WISH] * query.is_request,
        "opens_thread": is_message & (rows["position"] < 2),
        # The best of many parts is high by chance alone.
        "many_parts": is_message * np.log(rows["parts"].clip(1, 8)),
    }

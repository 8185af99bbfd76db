"""Embeds a query, and measures its baseline cosine with unrelated text."""

import statistics
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from uuid import UUID

import numpy as np

from memory.access import ScopeFilter
from memory.inference import ModelUnavailable, get_embedder, message_embedder
from memory.inference.embedder import FOREIGN_BASELINE, Embedder, LocalEmbedder, RoutingEmbedder
from memory.search.candidates import CandidateSet, CorpusStats, SourceCode
from memory.search.embedding import texts_to_embed
from memory.search.terms import STOP_WORDS
from memory.search.vectors import embedder_code
from memory.text.languages import is_english
from permissions.actor import Actor

# A search embeds this many waiting passages itself, so a new write is found by vector at once.
MOST_WAITING = 16
# A local model stops after about twice this many characters, and a question may follow a paste.
READ_AT_EACH_END = 400
# Words that frame a question and are no part of its subject.
FILLER = STOP_WORDS | {
    *("say", "said", "tell", "told", "mention", "mentioned", "discuss", "discussed", "talked"),
    *("remember", "recall", "remind", "give", "please", "summary", "conversation", "conversations"),
}
# Unrelated texts score 0.05 under one model and 0.75 under another. These set the baseline.
UNRELATED = (
    "The glacier retreated two hundred metres over the century.",
    "Tighten the rear axle nut before adjusting the chain.",
    "The second movement opens with a solo for the oboe.",
    "A tenant must be given thirty days of written notice.",
    "Octopuses can taste with the suckers on their arms.",
    "The treaty was signed in the autumn after a long siege.",
    "Every even number above two may be the sum of two primes.",
    "Cast on forty stitches and knit until the cuff is long enough.",
    "The referee added six minutes to the second half.",
)

_unrelated_vectors: dict[tuple[int, int], np.ndarray] = {}
_threads = ThreadPoolExecutor(2, thread_name_prefix="embed-query")


@dataclass(frozen=True)
class QueryEmbedding:
    vector: np.ndarray
    # The embedder's code.
    code: int
    # The cosine with text on other subjects.
    baseline: float = 0.0


def may_embed_query(actor: Actor, scope_filter: ScopeFilter | None) -> bool:
    """False if an outside embedder would get a query for a scope that forbids outside models."""
    if scope_filter is None or isinstance(get_embedder(), LocalEmbedder):
        return True
    return all(scope.outside_models for scope in actor.scopes if scope.id in scope_filter.scope_ids)


def embed_query(text: str, embedder: Embedder | None = None) -> QueryEmbedding:
    """Raises ModelUnavailable."""
    embedder = embedder or get_embedder()
    if len(text) > 2 * READ_AT_EACH_END and isinstance(embedder, LocalEmbedder):
        text = f"{text[:READ_AT_EACH_END]} {text[-READ_AT_EACH_END:]}"
    vector = embedder.embed_query(text, filler=FILLER)
    key = (embedder_code(embedder), len(vector))
    if key not in _unrelated_vectors:
        _unrelated_vectors[key] = embedder.embed(UNRELATED, urgent=True)
    baseline = statistics.median((_unrelated_vectors[key] @ vector).tolist())
    baseline = max(baseline, 0.0)
    if isinstance(embedder, RoutingEmbedder) and not is_english(text):
        baseline += FOREIGN_BASELINE
    return QueryEmbedding(vector, key[0], min(baseline, 0.95))


def start_embedding(text: str) -> Future[QueryEmbedding] | None:
    """Embed locally while permissions load. An outside embedder may be asked only after that."""
    return _threads.submit(embed_query, text) if isinstance(get_embedder(), LocalEmbedder) else None


def finish_embedding(
    text: str, started: QueryEmbedding | Future[QueryEmbedding] | None
) -> QueryEmbedding:
    """Raises ModelUnavailable. Work that still waits for a thread is done here instead."""
    if isinstance(started, Future):
        return embed_query(text) if started.cancel() else started.result()
    return started or embed_query(text)


def embed_waiting_passages(
    actor: Actor, candidates: CandidateSet, corpus: CorpusStats, embedding: QueryEmbedding
) -> CorpusStats:
    """Fill in the cosines that the candidates lack, if they are few. Nothing is stored."""
    embedder = get_embedder()
    waiting = np.flatnonzero(np.isnan(candidates.rows["cosine"]))
    if not 0 < len(waiting) <= MOST_WAITING or not isinstance(embedder, LocalEmbedder):
        return corpus
    passages = [
        (
            UUID(bytes=bytes(row["record_id"])),
            SourceCode(row["source"]).name.lower(),
            int(row["start"]),
            int(row["end"]),
        )
        for row in candidates.rows[waiting]
    ]
    texts = texts_to_embed(actor, passages)
    is_message = candidates.rows["source"][waiting] == SourceCode.MESSAGE
    for chosen, is_its in ((embedder, ~is_message), (message_embedder(), is_message)):
        ready = [at for at in np.flatnonzero(is_its) if not chosen.must_wait(texts[at] or "")]
        if not ready:
            continue
        # The model for messages may still be on its way. They go by keyword until then.
        with suppress(ModelUnavailable):
            vectors = chosen.embed([texts[at] or "" for at in ready])
            cosines = _as_stored(vectors) @ _as_stored(embedding.vector)
            candidates.rows["cosine"][waiting[ready]] = cosines
            corpus = replace(corpus, cosines=np.concatenate([corpus.cosines, cosines]))
    return corpus


def _as_stored(vectors: np.ndarray) -> np.ndarray:
    return vectors.astype(np.float16).astype(np.float32)

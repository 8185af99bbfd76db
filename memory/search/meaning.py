"""The query's vector, and what its cosines are worth under the embedder in use."""

import statistics
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

import numpy as np
from django.db.models import BinaryField, Func

from memory.access import ScopeFilter
from memory.inference import get_embedder
from memory.inference.embedder import Embedder, LocalEmbedder
from memory.models import IndexEntry, Memory
from memory.search.embedding import embedder_code, texts_to_embed
from memory.search.pool import Corpus, Origin, Pool
from memory.search.terms import STOP_WORDS
from permissions.actor import Actor

# A search embeds this many waiting passages itself, so a new write is found by meaning at once.
MOST_TO_CATCH_UP = 16
# A local model stops after about twice this many characters, and a question may follow a paste.
READ_AT_EACH_END = 400
# Words that frame a question and are no part of its subject.
FILLER = STOP_WORDS | {
    *("say", "said", "tell", "told", "mention", "mentioned", "discuss", "discussed", "talked"),
    *("remember", "recall", "remind", "give", "please", "summary", "conversation", "conversations"),
}
# Unrelated texts score 0.05 under one model and 0.75 under another. These show which it is.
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
_ahead = ThreadPoolExecutor(2, thread_name_prefix="meaning")


@dataclass(frozen=True)
class Meaning:
    vector: np.ndarray
    # The embedder's code.
    code: int
    # The cosine with text on other subjects.
    baseline: float


def may_embed_query(actor: Actor, scope_filter: ScopeFilter | None) -> bool:
    """A query that is aimed at a scope stays on this server if that scope's text must."""
    if scope_filter is None or isinstance(get_embedder(), LocalEmbedder):
        return True
    return all(scope.outside_models for scope in actor.scopes if scope.id in scope_filter.scope_ids)


def meaning_of(text: str, embedder: Embedder | None = None) -> Meaning:
    """Raises ModelUnavailable."""
    embedder = embedder or get_embedder()
    if len(text) > 2 * READ_AT_EACH_END and isinstance(embedder, LocalEmbedder):
        text = f"{text[:READ_AT_EACH_END]} {text[-READ_AT_EACH_END:]}"
    vector = embedder.embed_query(text, filler=FILLER)
    key = (embedder_code(embedder), len(vector))
    if key not in _unrelated_vectors:
        _unrelated_vectors[key] = embedder.embed(UNRELATED, urgent=True)
    baseline = statistics.median((_unrelated_vectors[key] @ vector).tolist())
    return Meaning(vector, key[0], min(max(baseline, 0.0), 0.95))


def begin_meaning(text: str) -> Future[Meaning] | None:
    """Embeds while the caller's rights are read. An endpoint must wait for those rights."""
    return _ahead.submit(meaning_of, text) if isinstance(get_embedder(), LocalEmbedder) else None


def finish_meaning(text: str, begun: Meaning | Future[Meaning] | None) -> Meaning:
    """Raises ModelUnavailable. Work that still waits for a thread is done here instead."""
    if isinstance(begun, Future):
        return meaning_of(text) if begun.cancel() else begun.result()
    return begun or meaning_of(text)


def catch_up(actor: Actor, pool: Pool, corpus: Corpus, meaning: Meaning) -> Corpus:
    """Fill in the cosines that the pool lacks, if they are few. Nothing is stored."""
    embedder = get_embedder()
    waiting = np.flatnonzero(np.isnan(pool.rows["cosine"]))
    if not 0 < len(waiting) <= MOST_TO_CATCH_UP or not isinstance(embedder, LocalEmbedder):
        return corpus
    passages = [
        (
            UUID(bytes=bytes(row["record_id"])),
            Origin(row["origin"]).name.lower(),
            int(row["start"]),
            int(row["end"]),
        )
        for row in pool.rows[waiting]
    ]
    texts = texts_to_embed(actor, passages)
    vectors = embedder.embed([text or "" for text in texts])
    cosines = _as_stored(vectors) @ _as_stored(meaning.vector)
    pool.rows["cosine"][waiting] = cosines
    return replace(corpus, cosines=np.concatenate([corpus.cosines, cosines]))


def stored_vectors(memories: Sequence[Memory]) -> dict[UUID, np.ndarray]:
    """The vector of each memory's text, for those that the current embedder has reached."""
    return _vectors_by("record_id", record_id__in=[memory.id for memory in memories], part=0)


def entry_vectors(ids: Sequence[int], meaning: Meaning) -> np.ndarray:
    """A row for each entry. It is zero where there is no vector to compare with `meaning`."""
    stored = _vectors_by("id", id__in=ids)
    usable = {key: vector for key, vector in stored.items() if len(vector) == len(meaning.vector)}
    return np.array([usable.get(each, 0 * meaning.vector) for each in ids])


def _vectors_by(key: str, **filters: object) -> dict[Any, np.ndarray]:
    code = embedder_code(get_embedder())
    stored = IndexEntry.objects.filter(embedder=code, vector__isnull=False, **filters)
    packed = Func("vector", function="halfvec_send", output_field=BinaryField())
    return {
        name: np.frombuffer(vector, ">f2", offset=4).astype(np.float32)
        for name, vector in stored.values_list(key, packed)
    }


def _as_stored(vectors: np.ndarray) -> np.ndarray:
    return vectors.astype(np.float16).astype(np.float32)

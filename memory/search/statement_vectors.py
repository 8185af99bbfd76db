"""Vectors of short statements under a local embedder, whichever one the index uses.

The thresholds of checking and reconciling hold only for their own embedder, and their text must
not leave the server.
"""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from uuid import UUID

import numpy as np

from memory.inference import Embedder, default_embedder, get_embedder
from memory.search.store import IndexUnavailable, reading_index
from memory.search.vectors import stored_vectors

logger = logging.getLogger(__name__)

CACHE_SIZE = 10_000

# A text, and the id of the memory whose whole text it is, if any.
Statement = tuple[str, UUID | None]
# Looks up the vectors of some statements, and gives those that it has by text.
Store = Callable[[Mapping[str, UUID | None]], dict[str, np.ndarray]]

_cache: OrderedDict[tuple[str, str], np.ndarray] = OrderedDict()
_cache_lock = threading.Lock()


def statement_vectors(
    statements: Sequence[Statement],
    *,
    embedder: Embedder | None = None,
    stored: Store | None = None,
    most_to_embed: int | None = None,
) -> dict[str, np.ndarray]:
    """By text: from this process's cache, else stored, else new. Raises ModelUnavailable."""
    embedder = embedder or default_embedder()
    name = embedder.name
    with _cache_lock:
        found = {text: _cache[name, text] for text, _ in statements if (name, text) in _cache}
    missing = {text: memory_id for text, memory_id in statements if text not in found}
    if not missing:
        return found
    if stored is None and get_embedder().name == name:
        stored = _from_index
    made = stored(missing) if stored else {}
    if texts := [text for text in missing if text not in made][:most_to_embed]:
        made.update(zip(texts, embedder.embed(texts), strict=True))
    # Round as the index does, so that an answer does not depend on where a vector came from.
    made = {text: vector.astype(np.float16) for text, vector in made.items()}
    with _cache_lock:
        _cache.update({(name, text): vector for text, vector in made.items()})
        while len(_cache) > CACHE_SIZE:
            _cache.popitem(last=False)
    return found | made


def _from_index(ids: Mapping[str, UUID | None]) -> dict[str, np.ndarray]:
    try:
        with reading_index():
            stored = stored_vectors(filter(None, ids.values()))
    except IndexUnavailable as error:
        logger.warning("The index gave no vectors: %s.", error)
        return {}
    return {text: stored[each] for text, each in ids.items() if each and each in stored}

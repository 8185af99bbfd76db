"""The vectors that the index stores, to and from pgvector's formats."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any
from uuid import UUID

import numpy as np
from django.db.models import BinaryField, Func, QuerySet

from memory.inference import Embedder, get_embedder
from memory.models import IndexEntry

# Select this, and give the values to `unpack`.
PACKED_VECTOR = Func("vector", function="halfvec_send", output_field=BinaryField())
# What numpy fills its shorter strings with.
PADDING = b"\0"


def embedder_code(embedder: Embedder) -> int:
    return 1 + int.from_bytes(hashlib.sha256(embedder.name.encode()).digest()[:7])


def halfvec(vector: np.ndarray) -> str:
    """pgvector's text form."""
    numbers = _numbers_as_text()[vector.astype(np.float16).view(np.uint16)]
    return f"[{numbers.tobytes().translate(None, PADDING)[:-1].decode()}]"


@cache
def _numbers_as_text() -> np.ndarray:
    """Each 16-bit float, by its bits, with a comma. Five digits name one exactly."""
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    return np.array([b"%.5g," % number for number in every.tolist()])


def unpack(packed: Sequence[bytes]) -> np.ndarray:
    """A matrix of vectors of one size. Each begins with a header of two 16-bit words."""
    return np.frombuffer(b"".join(packed), ">f2").reshape(len(packed), -1)[:, 2:].astype(np.float32)


def embedded_entries() -> QuerySet[IndexEntry]:
    """The entries that have a vector from the current embedder."""
    return IndexEntry.objects.filter(embedder=embedder_code(get_embedder()), vector__isnull=False)


def stored_vectors(memory_ids: Iterable[UUID]) -> dict[UUID, np.ndarray]:
    """The vector of each memory's text, for those that have one."""
    return _vectors_by("record_id", record_id__in=list(memory_ids), part=0)


def entry_vectors(ids: Sequence[int], dimensions: int) -> np.ndarray:
    """A row for each entry. It is zero where the entry has no vector of this size."""
    stored = _vectors_by("id", id__in=ids)
    usable = {key: vector for key, vector in stored.items() if len(vector) == dimensions}
    return np.array([usable.get(each, np.zeros(dimensions, np.float32)) for each in ids])


def _vectors_by(key: str, **filters: object) -> dict[Any, np.ndarray]:
    rows = embedded_entries().filter(**filters).values_list(key, PACKED_VECTOR)
    return {name: unpack([vector])[0] for name, vector in rows}

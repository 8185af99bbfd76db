"""The vectors that the index stores, to and from pgvector's formats."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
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
    entries = embedded_entries().filter(record_id__in=list(memory_ids), part=0)
    rows = entries.values_list("record_id", PACKED_VECTOR)
    return {record_id: unpack([vector])[0] for record_id, vector in rows}

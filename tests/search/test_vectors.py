"""Vectors and times on their way to and from Postgres."""

from datetime import UTC, datetime

import numpy as np
from django.utils import timezone

from lorecore.statements import fetch
from memory.models import IndexEntry
from memory.search import store
from memory.search.filters import Filters
from memory.search.vectors import halfvec, unpack


def test_every_16_bit_number_is_stored_exactly(db):
    every = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    for vector in np.array_split(every[np.isfinite(every)].astype(np.float32), 4):
        [(packed,)] = fetch("SELECT halfvec_send(%s::halfvec)", [halfvec(vector)])
        assert np.array_equal(unpack([packed])[0], vector)


def test_a_passage_s_time_is_read_as_seconds_since_1970(cast):
    moments = [datetime(year, 5, 8, 13, 56, 7, 250_000, UTC) for year in (1066, 1999, 2023)]
    for moment in moments:
        cast.ada.remember(f"It rained in {moment.year}", occurred_at=moment.isoformat())
    visible = store.visible_entries(cast.ada.actor, Filters(), timezone.now())
    ids = list(IndexEntry.objects.values_list("id", flat=True))
    rows, _ = store.with_neighbours(visible, ids, None, with_terms=False)
    assert sorted(rows["occurred_at"]) == [moment.timestamp() for moment in moments]

"""Values that parse, and would still fail in Postgres or widen a bulk change."""

from uuid import uuid4

import pytest

from memory.api.paging import encode_cursor
from tests.cast import BILLING


@pytest.mark.parametrize(
    ("moment", "status"),
    [("2999-01-01 00:00:00+23:00", 200), ("0001-01-01 00:00:00+23:00", 400), ("soon", 400)],
)
def test_a_cursor_with_an_odd_time_is_read_or_refused(cast, moment, status):
    cast.ada.get(f"/memories?cursor={encode_cursor([moment, uuid4()])}", status=status)


@pytest.mark.parametrize("labels", [None, {}, "{}"])
@pytest.mark.parametrize("route", ["/erasures", "/memories/archive"])
def test_empty_labels_do_not_widen_a_bulk_change(cast, route, labels):
    cast.ada.remember("Kept")
    refused = cast.ada.post(route, {"scope": BILLING, "labels": labels}, status=400)
    assert refused["detail"].startswith("labels: ")
    assert cast.ada.texts() == ["Kept"]

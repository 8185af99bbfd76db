import pytest

from memory.write import importing
from tests.cast import as_if_committed
from tests.portability.test_round_trip import COPY, export, rows_of


def test_an_import_that_broke_off_is_completed_though_another_came_between(cast, monkeypatch):
    empty = export(cast.ada)
    outage = cast.ada.remember("The disk filled up")
    cast.ada.remember("Alert at 80%", caused_by=[outage["id"]])
    file = export(cast.ada)

    def break_off(*_):
        raise ConnectionError

    with monkeypatch.context() as patch, pytest.raises(ConnectionError):
        patch.setattr(importing._Import, "edge", break_off)
        cast.zed.post(f"/import?scope={COPY}", file)
    as_if_committed()
    cast.zed.post(f"/import?scope={COPY}", empty)
    as_if_committed()
    assert rows_of(export(cast.zed)) != rows_of(file)

    assert cast.zed.post(f"/import?scope={COPY}", file)["added"] == 0
    assert rows_of(export(cast.zed)) == rows_of(file)

"""Whatever is sent to `POST /import`, it is stored whole and usable, or refused by its line."""

import json
import re

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from lorecore import limits
from tests.cast import BILLING
from tests.fuzzing import corrupted, mutated
from tests.portability.test_round_trip import COPY, export, file  # noqa: F401 (a fixture)

pytestmark = pytest.mark.slow
HEADING = b'{"format": "teamlore-export", "version": 1}\n'
FEWER = settings(max_examples=settings().max_examples // 2)


@pytest.fixture
def rows(file):  # noqa: F811
    """One of each sort, which is quicker to import than them all."""
    rows = [json.loads(line) for line in file.splitlines()]
    kept = [row for row in rows if row.get("type") == "memory" and row["passages"]]
    kept += [row for row in rows if row.get("key") == "launch" and row["status"] != "active"]
    kept.sort(key=lambda row: (row["text"], row["created_at"]))
    others = [row for row in rows[:-1] if row.get("type") not in ("memory", "edge")]
    edge = {
        "type": "edge",
        "relation": "caused_by",
        "source": kept[0]["id"],
        "target": kept[1]["id"],
    }
    return [*others, *kept, edge, rows[-1]]


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def outcome(zed, content):
    """The refusal's detail, or None. Nothing of it is kept for the next example."""
    with transaction.atomic():
        reply = zed.send("POST", f"/import?scope={COPY}", content)
        detail = reply.json().get("detail")
        again = export(zed)
        if reply.status_code == 200:
            assert zed.post(f"/import?scope={COPY}", again)["added"] == 0
            for memory in zed.get("/memories?status=active,superseded")["results"]:
                history = zed.get(f"/memories/{memory['id']}/history")["results"]
                assert all(isinstance(version["text"], str) for version in history)
                zed.delete(f"/memories/{memory['id']}")
        else:
            assert reply.status_code in (400, 413)
            assert re.match(r"Line \d+: |This export is cut off", detail)
            assert "sys.set_" not in detail
            assert len(again.splitlines()) == 2
        transaction.set_rollback(True)
    return detail


def test_random_bytes(cast):
    zed = cast.zed

    @FEWER
    @given(st.sampled_from([b"", HEADING]), st.binary(max_size=100))
    def check(start, content):
        assert outcome(zed, start + content)

    check()


def test_mutated_and_corrupted_exports(cast, rows):
    zed = cast.zed
    assert outcome(zed, lines(rows)) is None
    reshaped = mutated(rows).map(lambda texts: "\n".join(texts).encode())

    @FEWER
    @given(st.one_of(reshaped, reshaped, corrupted(lines(rows))))
    def check(content):
        outcome(zed, content)

    check()


def test_rows_that_could_not_have_been_written_are_refused(cast, rows):
    zed = cast.zed
    past = next(row for row in rows if row.get("type") == "memory")["history"][0]
    for sort, change, cause in (
        ("document", {"text": " "}, "text"),
        ("message", {"name": "a://b:c@d " * 20}, "name"),
        ("memory", {"version": 2**31 - 2}, "version"),
        ("memory", {"importance": None}, "importance"),
        ("memory", {"provenance": {"a": "x" * limits.METADATA}}, "provenance"),
        ("memory", {"provenance": {"form": ["recap"]}}, "provenance"),
        *(
            ("memory", {"history": [past | {"snapshot": past["snapshot"] | odd}]}, "snapshot")
            for odd in ({"text": 7}, {"scope_id": "x"}, {"due_at": "soon"}, {"kind": None})
        ),
    ):
        changed = [row | change if row.get("type") == sort else row for row in rows]
        assert cause in (outcome(zed, lines(changed)) or f"took {sort}"), change


def test_metadata_as_deep_as_a_write_may_have_it_can_be_imported(cast):
    deepest = json.loads('{"a":' * (limits.JSON_DEPTH - 1) + "1" + "}" * (limits.JSON_DEPTH - 1))
    cast.ada.remember("Deep", metadata=deepest)
    assert cast.zed.post(f"/import?scope={COPY}", export(cast.ada, BILLING))["added"] == 1

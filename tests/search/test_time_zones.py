"""Days are those of the caller's time zone, on every door of the server."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from tests.cast import BILLING
from tests.dashboard.visitors import Visitor
from tests.search.helpers import found

TOKYO = {"Teamlore-Time-Zone": "Asia/Tokyo"}
LATE = "Replace the dock scanner."


@pytest.fixture
def ada(cast):
    # In Tokyo it is the 15th.
    cast.ada.remember(LATE, kind="decision", occurred_at="2022-07-14T20:00:00Z")
    return cast.ada


def test_recall_reads_days_in_the_zone_and_otherwise_in_utc(ada):
    for zone, day in ((None, "2022-07-14"), ("Asia/Tokyo", "2022-07-15"), ("-10:00", "2022-07-14")):
        for asked in ("2022-07-14", "2022-07-15"):
            expected = [LATE] * (asked == day)
            assert found(ada, f"what happened on {asked}", time_zone=zone) == expected
            assert found(ada, "scanner", since=asked, until=asked, time_zone=zone) == expected
    assert found(ada, "scanner", as_of="2022-07-14") == [LATE]
    assert found(ada, "scanner", as_of="2022-07-14", time_zone="Asia/Tokyo") == []
    # A time with no offset is in UTC for everyone.
    assert found(ada, "scanner", since="2022-07-14T20:30:00", time_zone="Asia/Tokyo") == []


@pytest.mark.parametrize("name", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_days_are_counted_from_the_callers_today(cast, name, monkeypatch):
    zone, now = ZoneInfo(name), timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    midnight = datetime.combine(now.astimezone(zone).date() - timedelta(3), time.min, zone)
    for text, minutes in (("Before", -1), ("Dawn", 1), ("Dusk", 1439), ("After", 1441)):
        at = (midnight + timedelta(minutes=minutes)).isoformat()
        cast.ada.remember(text, occurred_at=at, verbatim=True)
    assert set(found(cast.ada, "what happened 3 days ago", time_zone=name)) == {"Dawn", "Dusk"}


def test_the_header_gives_the_zone_of_what_is_read_and_shown(ada):
    digest = ada.get(f"/digest?scope={BILLING}&since=2022-07-15&until=2022-07-15", headers=TOKYO)
    assert LATE in str(digest["sections"]) and "15 July 2022" in digest["title"]
    answer = ada.post("/ask", {"question": "What was decided on 15 July 2022?"}, headers=TOKYO)
    assert LATE in answer["answer"] and "14 July" not in answer["answer"]
    task = {"scope": BILLING, "task": "dock scanner"}
    assert "2022-07-15" in ada.post("/context", task, headers=TOKYO)["text"]
    assert "2022-07-14" in ada.post("/context", task | {"time_zone": "UTC"}, headers=TOKYO)["text"]
    assert "2022-07-14" in ada.post("/context", task)["text"]
    due = {"scope": BILLING, "text": "Pay the rent", "kind": "task", "due_at": "2031-03-01"}
    assert ada.post("/memories", due, headers=TOKYO)["due_at"] == "2031-02-28T15:00:00Z"


def test_an_unknown_zone_is_refused_unless_an_offset_follows_it(ada):
    query = {"query": "what happened on 2022-07-15"}
    refusal = ada.post("/recall", query | {"time_zone": "Mars/Olympus"}, status=400)
    assert refusal["detail"].startswith("time_zone") and "Europe/Paris" in refusal["detail"]
    headers = {"Teamlore-Time-Zone": "Mars/Olympus"}
    assert "Time-Zone" in ada.post("/recall", query, headers=headers, status=400)["detail"]
    headers = {"Teamlore-Time-Zone": "Mars/Olympus, +0900"}
    assert len(ada.post("/recall", query, headers=headers)["results"]) == 1


def test_the_search_page_goes_by_the_browsers_zone(ada):
    visitor, path = Visitor(ada), "/search?q=anything+from+15+July+2022&kind=decision"
    assert LATE not in visitor.client.get(path).text
    visitor.client.cookies["zone"] = "Asia/Tokyo"
    assert LATE in visitor.client.get(path).text

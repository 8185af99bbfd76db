"""What a linked project's listeners hear."""

import json
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from websockets.sync.client import connect

from tests.cast import BILLING, SEARCH

WITHDRAWALS = {
    "archived": lambda ada, path: ada.delete(path),
    "erased": lambda ada, path: ada.post(f"{path}/erase"),
    "resolved": lambda ada, path: ada.post(f"{path}/resolve"),
    "restricted": lambda ada, path: ada.patch(path, {"version": 1, "restricted": True}),
    "of another kind": lambda ada, path: ada.patch(path, {"version": 1, "kind": "fact"}),
}


def heard(caller, act):
    cursor = caller.get("/events?after=now")["cursor"]
    act()
    events = caller.get(f"/events?after={cursor}")["results"]
    return [(event["type"], event["scope"]) for event in events]


@pytest.mark.parametrize("way", WITHDRAWALS)
def test_the_target_is_told_when_a_memory_stops_crossing_and_of_no_other(cast, link, way):
    link(kinds=["rejection"])
    crossing = cast.ada.remember("No Mongo.", kind="rejection")
    other_kind = cast.ada.remember("Audit the ledger.", kind="task")
    restricted = cast.ada.remember("No Oracle.", kind="rejection", restricted=True)

    def withdraw(memory):
        return lambda: WITHDRAWALS[way](cast.ada, f"/memories/{memory['id']}")

    assert heard(cast.eve, withdraw(other_kind)) == heard(cast.eve, withdraw(restricted)) == []
    assert heard(cast.eve, withdraw(crossing)) == [("resync", SEARCH)]


def test_a_supersession_brings_the_new_memory_and_a_resync(cast, link):
    link()
    cast.ada.remember("The launch is in May.", key="launch")
    events = heard(cast.eve, lambda: cast.ada.remember("The launch is in June.", key="launch"))
    assert sorted(events) == [("memory.created", BILLING), ("resync", SEARCH)]


def test_an_open_socket_follows_a_link_as_it_begins_ends_and_expires(server, organisation):
    def post(path, body=None):
        return organisation.http.post(f"/api/v1{path}", json=body).raise_for_status().json()

    def write(scope):
        return post("/memories", {"scope": scope, "text": "A note.", "verbatim": True})["id"]

    for slug in ("billing", "search"):
        post("/projects", {"slug": slug})
    token = post("/tokens", {"scopes": [SEARCH], "role": "reader"})["token"]
    url = httpx.URL(f"{organisation.url}/api/v1/events").copy_with(scheme="ws")
    headers = {"Authorization": f"Bearer {token}"}
    with connect(str(url), additional_headers=headers, proxy=None, open_timeout=60) as socket:

        def next_event():
            event = json.loads(socket.recv(timeout=60))
            return event["type"], event["scope"], event["object"]

        def expect_nothing_from_billing():
            write(BILLING)
            marker = write(SEARCH)
            assert next_event() == ("memory.created", SEARCH, marker)

        for ending in ("by hand", "by expiry"):
            link = post("/links", {"source": BILLING, "target": SEARCH})["id"]
            path = f"/links/{link}"
            expect_nothing_from_billing()
            post(f"{path}/accept")
            assert next_event() == ("resync", SEARCH, None)
            linked = write(BILLING)
            assert next_event() == ("memory.created", BILLING, linked)
            if ending == "by hand":
                organisation.http.delete(f"/api/v1{path}")
            else:
                soon = {"expires_at": (datetime.now(UTC) + timedelta(hours=1)).isoformat()}
                organisation.http.patch(f"/api/v1{path}", json=soon).raise_for_status()
                assert next_event() == ("resync", SEARCH, None)
                server.sql("UPDATE permissions_link SET expires_at = now() WHERE id = %s", [link])
            assert next_event() == ("resync", SEARCH, None)
            expect_nothing_from_billing()

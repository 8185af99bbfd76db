from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from uuid import uuid4

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

WRITERS = 8
WRITES_EACH = 15


def created(events):
    return [event["object"] for event in events if event["type"] == "memory.created"]


def test_no_event_is_lost_or_repeated_across_reconnects_under_eight_writers(admin):
    # Separate scopes, or the writers would take turns and could not commit out of order.
    for writer in range(WRITERS):
        admin.post("/projects", slug=f"p{writer}")

    def write(writer):
        texts = (f"Note {count}" for count in range(WRITES_EACH))
        return [admin.remember(text, f"project:p{writer}", verbatim=True)["id"] for text in texts]

    total = WRITERS * WRITES_EACH
    by_socket, by_polling = [], []
    socket_cursor = poll_cursor = admin.get("/events", after="now")["cursor"]
    with ThreadPoolExecutor(WRITERS) as pool:
        writing = pool.map(write, range(WRITERS))
        while len(by_socket) < total:
            socket = admin.socket(f"?after={socket_cursor}")
            for _ in range(min(7, total - len(by_socket))):
                event = admin.next_event(socket)
                by_socket += created([event])
                socket_cursor = event["cursor"]
            socket.close()
            page = admin.get("/events", after=poll_cursor, limit=200)
            by_polling += created(page["results"])
            poll_cursor = page["cursor"]
        written = [id for ids in writing for id in ids]
    assert sorted(by_socket) == sorted(written)
    assert by_polling == by_socket


def test_a_socket_starts_at_its_handshake_and_carries_no_text(admin):
    admin.remember("Before")
    socket = admin.socket("/")
    memory = admin.remember("Zorblat")
    event = admin.next_event(socket)
    assert (event["type"], event["object"]) == ("memory.created", memory["id"])
    assert (event["scope"], event["actor"]) == ("project:billing", memory["author"])
    assert "Zorblat" not in str(event)


def test_nothing_is_delivered_after_a_revocation_live_or_in_replay(admin):
    agent = admin.agent("watcher", "reader")
    start = agent.get("/events", after="now")["cursor"]
    socket = agent.socket()
    seen = admin.remember("Seen")
    assert agent.next_event(socket)["object"] == seen["id"]
    admin.http.delete(f"/grants/{agent.grant_id}").raise_for_status()
    admin.remember("Unseen")
    marker = admin.remember("For the whole organisation", "org")
    events = iter(lambda: agent.next_event(socket), None)
    between = takewhile(lambda event: event["object"] != marker["id"], events)
    assert [event["type"] for event in between] == ["resync"]
    assert created(agent.get("/events", after=start)["results"]) == [marker["id"]]


@pytest.mark.parametrize(("method", "suffix"), [("DELETE", ""), ("POST", "/rotate")])
def test_a_socket_closes_when_its_token_ends(admin, method, suffix):
    agent = admin.agent("watcher", "reader")
    socket = agent.socket()
    admin.http.request(method, f"/tokens/{agent.token_id}{suffix}").raise_for_status()
    admin.remember("Unseen")
    with pytest.raises(ConnectionClosed) as closed:
        agent.next_event(socket)
    assert closed.value.rcvd.code == 4401


def test_a_cursor_that_the_log_does_not_hold_gives_resync(admin):
    (event,) = admin.get("/events", after=uuid4().hex)["results"]
    assert event["type"] == "resync"
    assert admin.get("/events", after=event["cursor"])["results"] == []
    assert admin.next_event(admin.socket(f"?after={uuid4().hex}"))["type"] == "resync"


def test_a_bad_handshake_is_refused_with_its_status(admin):
    for query, headers, status in (
        ("", {}, 401),
        (f"?token={admin.token}", {}, 401),
        ("?after=nonsense", None, 400),
    ):
        with pytest.raises(InvalidStatus) as refused:
            admin.socket(query, headers)
        assert refused.value.response.status_code == status


def test_a_browsers_cookie_opens_a_socket_only_from_our_own_origin(admin, organisation):
    with httpx.Client(timeout=120) as browser:
        browser.get(organisation.login_url)
        cookie = "; ".join(f"{name}={value}" for name, value in browser.cookies.items())
    for origin in ({}, {"Origin": "http://localhost:1"}):
        with pytest.raises(InvalidStatus) as refused:
            admin.socket(headers={"Cookie": cookie, **origin})
        assert refused.value.response.status_code == 403
    socket = admin.socket(headers={"Cookie": cookie, "Origin": organisation.url})
    organisation.http.post("/api/v1/memories", json={"scope": "org", "text": "Hello"})
    assert admin.next_event(socket)["type"] == "memory.created"

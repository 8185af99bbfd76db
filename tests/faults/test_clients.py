"""Clients that vanish or stall."""

import asyncio
import http.client
import json
import socket

import httpx
import pytest
from websockets.exceptions import ConnectionClosed

from agents.sockets import load_actors
from memory.api import sockets
from tests.faults.listener import Listener
from tests.faults.writers import SCOPE, Writers, assert_each_exists_once, everything
from tests.server import eventually


@pytest.mark.parametrize(
    ("path", "fields"), [("/api/v1/memories", {}), ("/api/v1/documents", {"title": "Tides"})]
)
def test_a_write_whose_reply_was_lost_can_be_sent_again(server, organisation, path, fields):
    body = json.dumps({"scope": SCOPE, "text": "High water is at noon.", **fields})
    headers = {"Idempotency-Key": "tides", "Content-Type": "application/json"}
    deaf = http.client.HTTPConnection(organisation.url.removeprefix("http://"))

    def tides():
        rows = everything(organisation, path)
        return [row for row in rows if "lighthouse" not in row.get("text", "")]

    with Writers(organisation) as writers:
        deaf.request("POST", path, body, organisation.headers | headers)
        [committed] = eventually(tides)
        deaf.close()
        again = organisation.http.post(path, content=body, headers=headers)

    assert (again.status_code, again.json()["id"]) == (201, committed["id"])
    assert [row["id"] for row in tides()] == [committed["id"]]
    events = everything(organisation, "/api/v1/events")
    assert [event["object"] for event in events].count(committed["id"]) == 1
    own = {} if fields else {committed["id"]: committed["text"]}
    assert_each_exists_once(server, organisation, writers.acknowledged | own)


def narrow_connection(url):
    """With buffers so small that a thousand events overflow them."""
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
    connection.connect((httpx.URL(url).host, httpx.URL(url).port))
    return connection


@pytest.mark.slow
def test_a_socket_that_stops_reading_holds_up_nobody_and_loses_nothing(server, organisation):
    stalled = Listener(organisation)
    batch = [{"scope": SCOPE, "text": f"Buoy {number}"} for number in range(1000)]
    with (
        stalled.connect(sock=narrow_connection(server.url), max_queue=1) as unread,
        Listener(organisation) as attentive,
    ):
        with Writers(organisation) as writers:
            results = organisation.http.post("/api/v1/memories", json=batch).json()["results"]
            writers.make_progress()
        written = writers.acknowledged | {row["id"]: row["text"] for row in results}
        attentive.assert_heard_each_once(written)
        assert writers.failures == []
        try:
            while len(stalled.created) < len(written):
                stalled.hear(unread, timeout=60)
        except ConnectionClosed:
            pass  # The server may hang up on it. It then resumes from its cursor.
    with stalled:
        stalled.assert_heard_each_once(written)
    assert_each_exists_once(server, organisation, written)


def test_a_socket_that_takes_nothing_for_too_long_is_closed(transactional_db, cast, monkeypatch):
    monkeypatch.setattr(sockets, "SEND_SECONDS", 0.1)
    after = cast.ada.get("/events?after=now")["cursor"]
    cast.ada.remember("High water is at noon.")
    headers = [(b"host", b"localhost"), (b"authorization", f"Bearer {cast.ada.token}".encode())]
    scope = {"type": "websocket", "query_string": f"after={after}".encode(), "headers": headers}
    closings = []

    async def session():
        incoming = asyncio.Queue()
        incoming.put_nowait({"type": "websocket.connect"})

        async def send(message):
            if message["type"] == "websocket.send":
                await asyncio.Future()
            elif message["type"] == "websocket.close":
                closings.append(message["code"])
                incoming.put_nowait({"type": "websocket.disconnect", "code": message["code"]})

        consumer = sockets.EventConsumer.as_asgi(load_actors=load_actors)
        await consumer(scope, incoming.get, send)

    asyncio.run(session())
    assert closings == [4408]

"""The web process's side, with two threads, and a real process for long requests."""

import asyncio
import json
from contextlib import asynccontextmanager
from uuid import uuid4

import httpx
import pytest
from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from lorecore import long_work, waiting_lines
from lorecore.long_work import Attempt, Busy, Line
from lorecore.statements import fetch
from teamlore.chunked_bodies import with_content_length
from teamlore.long_requests import child
from teamlore.long_requests.middleware import LongRequests
from tests.cast import BILLING
from tests.dashboard.visitors import Visitor
from tests.database import stored_anywhere

THREADS = 2
WRITES = 11
# An erasure stops here, with its locks held and its memories erased, until the test lets it go on.
PAUSE = """
    CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
    AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
    CREATE TRIGGER pause AFTER UPDATE OF content ON memory_message EXECUTE FUNCTION pause();
    SELECT pg_advisory_lock(1)
"""
IS_PAUSED = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = 1 AND NOT granted"
GO_ON = "SELECT pg_advisory_unlock_all()"


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setattr(long_work, "BRIEF_LOCK_WAIT", "1ms")
    monkeypatch.setattr(long_work, "MOST_PASSAGES", 0)
    threads = WSGIMiddleware(with_content_length(get_wsgi_application()), workers=THREADS)
    application = LongRequests(threads)
    yield application
    application.child.stop()
    threads.executor.shutdown()


@pytest.fixture
def paused_erasures(other_connection, cast):
    cast.ada.remember("Ring Zorblat")
    cast.ada.say("chat", "Zorblat rang.", extract=False)
    other_connection.execute(PAUSE)
    yield other_connection
    other_connection.execute(f"{GO_ON}; DROP FUNCTION pause CASCADE")


def client_of(web, caller=None, **options):
    headers = {"Authorization": f"Bearer {caller.token}"} if caller else {}
    base = "http://localhost/api/v1" if caller else "http://localhost"
    transport = httpx.ASGITransport(web)
    return httpx.AsyncClient(transport=transport, base_url=base, headers=headers, **options)


async def until(condition):
    async with asyncio.timeout(300):
        while not condition():
            await asyncio.sleep(0.01)


@asynccontextmanager
async def erasing(client, database):
    """Yields the request for an erasure that is half done."""
    body, key = {"value": "Zorblat"}, {"Idempotency-Key": "once"}
    request = asyncio.create_task(client.post("/erasures", json=body, headers=key))
    try:
        await until(lambda: request.done() or database.execute(IS_PAUSED).rowcount)
        assert not request.done(), request.result().text
        yield request
    finally:
        database.execute(GO_ON)


def test_an_erasure_and_the_writes_that_wait_for_it_leave_threads_for_strangers(
    paused_erasures, cast, web
):
    ada, zed = client_of(web, cast.ada), client_of(web, cast.zed)

    def remember(client, text):
        return client.post("/memories", json={"scope": BILLING, "text": text})

    async def scenario():
        async with erasing(ada, paused_erasures) as erasure:
            writes = asyncio.gather(*(remember(ada, f"Note {one}") for one in range(WRITES)))
            await until(lambda: waiting_lines.waiting(cast.organisation.id) == WRITES - 1)
            assert (await remember(zed, "Unaffected")).status_code == 201
            assert "Ring Zorblat" in (await ada.get("/memories")).text
            assert not (erasure.done() or writes.done())
        again = await ada.post(
            "/erasures", json={"value": "Zorblat"}, headers={"Idempotency-Key": "once"}
        )
        return (await erasure).json(), again.json(), await writes

    erased, again, writes = asyncio.run(scenario())
    assert (erased["count"], erased["messages"]) == (1, 1)
    assert again["receipt"] == erased["receipt"]
    assert [reply.status_code for reply in writes] == [201] * WRITES
    assert len(cast.ada.texts()) == WRITES
    assert stored_anywhere("zorblat") == []


def test_a_write_does_not_wait_for_a_lock_without_bound(other_connection, cast, web, monkeypatch):
    monkeypatch.setattr(long_work, "lock_wait", lambda: "1ms")
    key = int.from_bytes(cast.billing.id.bytes[:8], signed=True)
    other_connection.execute("SELECT pg_advisory_lock(%s)", [key])
    write = client_of(web, cast.ada).post("/memories", json={"scope": BILLING, "text": "Late"})
    reply = asyncio.run(write)
    assert (reply.status_code, reply.json()["code"]) == (429, "busy")
    assert reply.headers["Retry-After"] == "5"
    assert cast.ada.texts() == []


def test_a_request_that_is_run_again_counts_once_against_the_rate(
    other_connection, cast, web, monkeypatch
):
    limited = client_of(web, cast.ada.with_token(writes_per_minute=1))
    key = int.from_bytes(cast.billing.id.bytes[:8], signed=True)
    other_connection.execute("SELECT pg_advisory_lock(%s)", [key])
    turn = waiting_lines.turn

    def unlock_and_queue(attempt):
        other_connection.execute(GO_ON)
        return turn(attempt)

    async def scenario():
        body = {"scope": BILLING, "text": "Once"}
        return [(await limited.post("/memories", json=body)).status_code for _ in range(2)]

    monkeypatch.setattr(waiting_lines, "turn", unlock_and_queue)
    assert asyncio.run(scenario()) == [201, 429]


def test_stored_messages_are_not_refused_because_a_memory_that_they_cite_is_locked(
    other_connection, cast
):
    memory = cast.ada.remember("Refunds take three days")
    with other_connection.transaction():
        other_connection.execute("SELECT FROM memory_memory FOR UPDATE")
        fetch("SELECT set_config('lock_timeout', '1ms', false)")
        try:
            reply = cast.ada.say("chat", {"role": "assistant", "content": f"See {memory['id']}."})
        finally:
            connection.cursor().execute("RESET lock_timeout")
    assert reply["added"] == 1


def test_organisations_take_turns_and_each_runs_one_of_a_kind(monkeypatch):
    monkeypatch.setattr(waiting_lines, "MOST_RUNNING", 1)
    monkeypatch.setattr(waiting_lines, "MOST_WAITING_EACH", 2)
    ids, order = {"a": uuid4(), "b": uuid4()}, []

    async def work(name):
        try:
            async with waiting_lines.turn(Attempt(line=Line.WRITE, organisation_id=ids[name[0]])):
                await asyncio.sleep(0)
                order.append(name)
        except Busy:
            order.append(f"{name} refused")

    async def scenario():
        await asyncio.gather(*map(work, ["a1", "a2", "a3", "a4", "b1"]))

    asyncio.run(scenario())
    assert order == ["a4 refused", "a1", "b1", "a2", "a3"]


def test_the_wait_in_line_and_at_any_lock_is_bounded_by_the_setting(db, settings):
    async def behind_another():
        attempt = Attempt(line=Line.LOCK, organisation_id=uuid4())
        async with waiting_lines.turn(attempt):
            settings.TEAMLORE_WAIT_SECONDS = 0
            with pytest.raises(Busy):
                await waiting_lines.turn(attempt).__aenter__()

    asyncio.run(behind_another())
    settings.TEAMLORE_WAIT_SECONDS = 7
    long_work.bound_lock_waits(connection)
    assert fetch("SHOW lock_timeout") == [("7s",)]


def test_a_request_whose_client_has_gone_by_its_turn_is_not_run(transactional_db, cast, web):
    cast.ada.remember("Ring Zorblat")
    body = json.dumps({"value": "Zorblat"}).encode()
    incoming, sent = [{"type": "http.disconnect"}, {"type": "http.request", "body": body}], []
    headers = {"host": "localhost", "authorization": f"Bearer {cast.ada.token}"}
    scope = {
        **{"type": "http", "http_version": "1.1", "method": "POST", "query_string": b""},
        "path": "/api/v1/erasures",
        "headers": [
            (name.encode(), str(value).encode())
            for name, value in (headers | {"content-length": len(body)}).items()
        ],
    }

    async def receive():
        return incoming.pop()

    async def send(message):
        sent.append(message)

    asyncio.run(web(scope, receive, send))
    assert (sent[0]["status"], web.child.process) == (429, None)


@pytest.mark.slow
def test_code_that_is_newer_than_the_database_runs_no_request(transactional_db, cast, web):
    cast.ada.remember("Ring Zorblat")
    last = MigrationRecorder.Migration.objects.filter(app="memory").latest("name")
    last.delete()
    try:
        reply = asyncio.run(client_of(web, cast.ada).post("/erasures", json={"value": "Zorblat"}))
    finally:
        last.save()
    assert (reply.status_code, "restart it" in reply.json()["detail"]) == (503, True)
    assert cast.ada.texts() == ["Ring Zorblat"]


@pytest.mark.slow
def test_a_crash_in_the_middle_erases_nothing_and_the_next_request_erases_all(
    paused_erasures, cast, web
):
    ada = client_of(web, cast.ada)

    async def scenario():
        async with erasing(ada, paused_erasures) as erasure:
            web.child.process.kill()
            assert (await erasure).status_code == 503
        assert "Ring Zorblat" in (await ada.get("/memories")).text
        assert "erasure.completed" not in (await ada.get("/events?limit=200")).text
        return await ada.post("/erasures", json={"value": "Zorblat"})

    assert asyncio.run(scenario()).json()["count"] == 1
    assert stored_anywhere("zorblat") == []


@pytest.mark.slow
def test_large_bodies_streams_and_forms_pass_through_whole(transactional_db, cast, web):
    ada, text = client_of(web, cast.ada), "Refunds take three days in Zürich. " * 40_000
    cast.ada.post("/projects", {"slug": "copy"})
    cookies = {name: one.value for name, one in Visitor(cast.ada).client.cookies.items()}
    browser = client_of(web, cookies=cookies)
    limited = client_of(web, cast.ada.with_token(writes_per_minute=1))

    async def in_pieces(data):
        for start in range(0, len(data), 100_000):
            yield data[start : start + 100_000]

    async def scenario():
        place = {"scope": BILLING, "name": "Zürich & more.txt"}
        # Its one write a minute counts once, and a header may end in a space.
        limited.headers["Authorization"] += " "
        stored = await limited.post("/documents/upload", params=place, content=text.encode())
        assert stored.json()["title"] == place["name"]
        export = (await ada.get("/export", params={"scope": BILLING})).content
        imported = await ada.post("/import?scope=project:copy", content=in_pieces(export))
        assert imported.json() == {"added": 1, "skipped": 0}
        await browser.get("/erasure")
        form = {"do": "by_value", "value": "Zorblat", "confirmed": "yes"}
        form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
        return await browser.post("/erasure", data=form, follow_redirects=True)

    assert "The audit log has the receipt." in asyncio.run(scenario()).text
    [copy] = cast.ada.get("/documents?scope=project:copy")["results"]
    assert cast.ada.get(f"/documents/{copy['id']}")["text"].strip() == text.strip()
    # It ends when its pipe closes, as it does when the web process is killed.
    web.child.process.stdin.close()
    assert web.child.process.wait() == 0


@pytest.mark.slow
def test_a_stalled_download_or_upload_gives_up_its_turn(transactional_db, cast, web, monkeypatch):
    cast.ada.remember("Ring Zorblat")
    # Only a call that really waits can time out.
    monkeypatch.setattr(child, "STALLED_SECONDS", 0)
    sent = []

    async def never_read(scope, receive, send):
        async def take_only_the_start(message):
            sent.append(message)
            if message["type"] == "http.response.body":
                await asyncio.Event().wait()

        await web(scope, receive, take_only_the_start)
        await send(sent[0])
        await send({"type": "http.response.body"})

    async def never_written(scope, receive, send):
        await web(scope, asyncio.Event().wait, send)

    async def scenario():
        ada, place = client_of(web, cast.ada), {"scope": BILLING}
        await client_of(never_read, cast.ada).get("/export", params=place)
        assert [message.get("more_body") for message in sent] == [None, True]
        assert "Ring Zorblat" in (await ada.get("/export", params=place)).text
        length = {"Content-Length": str(long_work.MOST_CHARACTERS + 1)}
        return await client_of(never_written, cast.ada).post(
            "/import", params=place, headers=length
        )

    assert "No more of the body arrived" in asyncio.run(scenario()).json()["detail"]

"""A long flush waits without a web thread, and its work is done once."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager

import pytest
from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application
from django.db import connection

from lorecore import long_work
from lorecore.errors import Unavailable
from memory.api.waiting import with_waiting
from memory.capture import service
from memory.capture.careful import endpoint
from memory.capture.quick import flushing, reader, task
from memory.inference import ModelUnavailable
from memory.models import Message
from tests.cast import BILLING
from tests.database import locked

RULES = ["Never use Zorblat.", "Never use Quuxle.", "Never use Frobnic."]
FLUSH = "/api/v1/conversations/chat/flush"


@pytest.fixture(autouse=True)
def read(given_notes, monkeypatch):
    """What the quick reader is given. Any backlog is long, and a slice holds one message."""
    given_notes(*RULES, kind="constraint")
    monkeypatch.setattr(flushing, "SHORT_CHARACTERS", 0)
    monkeypatch.setattr(task, "BATCH", 1)
    texts, given = [], reader.read
    monkeypatch.setattr(
        reader,
        "read",
        lambda new, *a, **k: texts.extend(t.text for t in new) or given(new, *a, **k),
    )
    return texts


class Call:
    def __init__(self, application, caller, method, path, body):
        content = json.dumps(body).encode() if body else b""
        self.sent, self.incoming = [], asyncio.Queue()
        self.incoming.put_nowait({"type": "http.request", "body": content})
        headers = {
            "host": "localhost",
            "authorization": f"Bearer {caller.token}",
            "content-length": str(len(content)),
        }
        scope = {"type": "http", "http_version": "1.1", "query_string": b"", "root_path": ""}
        scope |= {"method": method, "path": path, "server": ("localhost", 80)}
        scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items()]
        self.task = asyncio.create_task(application(scope, self.incoming.get, self.keep))

    async def keep(self, message):
        self.sent.append(message)

    async def abandon(self):
        self.incoming.put_nowait({"type": "http.disconnect"})
        await self.task

    async def reply(self):
        await self.task
        body = b"".join(message.get("body", b"") for message in self.sent)
        return self.sent[0]["status"], json.loads(body)


@asynccontextmanager
async def waiting_calls(caller, count=1, path=FLUSH, body=None):
    """Calls to a server with one thread, which has since answered another request."""
    bridge = WSGIMiddleware(get_wsgi_application(), workers=1)
    application = with_waiting(bridge)
    with bridge.executor:
        calls = [Call(application, caller, "POST", path, body) for _ in range(count)]
        try:
            assert (await Call(application, caller, "GET", "/api/v1/me", None).reply())[0] == 200
            assert not any(call.sent for call in calls)
            yield calls
        finally:
            await asyncio.gather(*(call.abandon() for call in calls))


def elsewhere(work):
    def run():
        try:
            return work()
        finally:
            connection.close()

    return asyncio.to_thread(run)


def worker():
    while task.read_pending():
        pass


def texts(memories):
    return [memory["text"] for memory in memories]


def test_twelve_flushes_hold_no_thread_and_each_message_is_read_once(transactional_db, cast, read):
    async def ask():
        async with waiting_calls(cast.ada, 12) as (*abandoned, last):
            await asyncio.gather(*(call.abandon() for call in abandoned))
            assert read == []
            await elsewhere(worker)
            status, reply = await last.reply()
            assert (status, texts(reply["memories"])) == (200, RULES)
            assert (b"x-content-type-options", b"nosniff") in last.sent[0]["headers"]

    cast.ada.say("chat", *RULES)
    asyncio.run(ask())
    assert read == RULES


def test_mem0s_add_and_a_scribes_lease_wait_the_same_way(transactional_db, cast):
    async def ask(caller, path, body):
        async with waiting_calls(caller, path=path, body=body) as (call,):
            await elsewhere(worker)
            return (await call.reply())[1]

    body = {"agent_id": "bot", "messages": [{"role": "user", "content": RULES[0]}]}
    caller = cast.ada.with_token(default_scope=BILLING)
    added = asyncio.run(ask(caller, "/compat/mem0/v3/memories/add/", body))
    assert [each["memory"] for each in added["results"]] == RULES[:1]
    cast.ada.say("chat", RULES[1])
    lease = asyncio.run(ask(cast.ada, "/api/v1/conversations/chat/readings", None))
    assert RULES[1] in texts(lease["input"]["notes"])


def test_mem0s_add_waits_out_an_erasure_without_a_thread(transactional_db, cast, monkeypatch):
    monkeypatch.setattr(flushing, "SHORT_CHARACTERS", 3_000)
    monkeypatch.setattr(long_work, "BRIEF_LOCK_WAIT", "1ms")
    body = {"agent_id": "bot", "messages": [{"role": "user", "content": RULES[0]}]}
    caller = cast.ada.with_token(default_scope=BILLING)

    async def ask(erasure):
        async with waiting_calls(caller, path="/compat/mem0/v3/memories/add/", body=body) as calls:
            erasure.execute("SELECT pg_advisory_unlock_all()")
            await elsewhere(worker)
            return await calls[0].reply()

    with locked(cast.billing) as erasure:
        status, added = asyncio.run(ask(erasure))
    assert (status, [each["memory"] for each in added["results"]]) == (200, RULES[:1])
    assert Message.objects.count() == 1


def test_a_careful_reading_that_meets_a_lock_is_left_for_later(
    transactional_db, cast, language_model, monkeypatch
):
    monkeypatch.setattr(endpoint, "FLUSH_SECONDS", 600)
    monkeypatch.setattr(long_work, "longest_lock_wait", lambda: "1ms")
    language_model.script({"notes": []})
    cast.ada.say("chat", "thanks")
    worker()
    with locked(cast.billing):
        assert cast.ada.send("POST", "/conversations/chat/flush").status_code == 200
    assert len(language_model.requests) == 1
    assert Message.objects.filter(awaits_reading=True).exists()


def test_a_waiting_flush_is_told_of_a_failure_and_of_a_revoked_token(
    transactional_db, cast, monkeypatch
):
    async def ask(caller, meanwhile):
        async with waiting_calls(caller) as (call,):
            await elsewhere(meanwhile)
            status, problem = await call.reply()
            return status, problem["code"]

    def no_models():
        raise ModelUnavailable("No model.")

    cast.ada.say("chat", *RULES)
    with monkeypatch.context() as patched:
        patched.setattr(reader, "load_models", no_models)
        assert asyncio.run(ask(cast.ada, worker)) == (503, "extraction_failed")
    second = cast.ada.with_token()
    revoke = f"/tokens/{second.actor.token_id}"
    outcome = asyncio.run(ask(second, lambda: (cast.ada.delete(revoke), worker())))
    assert outcome == (401, "unauthenticated")


def test_a_flush_waits_for_the_language_model_without_a_thread(
    transactional_db, cast, language_model, monkeypatch
):
    may_answer, answer = threading.Event(), endpoint._answer
    monkeypatch.setattr(endpoint, "FLUSH_SECONDS", 600)
    monkeypatch.setattr(
        endpoint, "_answer", lambda *a, **k: may_answer.wait(600) and answer(*a, **k)
    )

    async def ask():
        async with waiting_calls(cast.ada) as (call,):
            may_answer.set()
            return (await call.reply())[0]

    language_model.script({"notes": []})
    cast.ada.say("chat", "thanks")
    worker()
    assert (asyncio.run(ask()), len(language_model.requests)) == (200, 1)
    assert not Message.objects.filter(awaits_reading=True).exists()


def test_a_flushed_backlog_goes_before_other_bulk_and_after_live_turns(cast, read):
    old = {"role": "user", "at": "2020-01-01T00:00:00Z"}
    cast.ada.say("import", old | {"content": "Imported"})
    cast.ada.say("chat", *(old | {"content": rule} for rule in RULES))
    assert not service.catch_up(actor=cast.ada.actor, key_or_id="chat")
    cast.ada.say("live", "Live")
    worker()
    assert read == ["Live", *RULES, "Imported"]


def test_a_flush_that_no_worker_serves_says_so(cast, monkeypatch):
    monkeypatch.setattr(flushing, "STALLED_SECONDS", -1)
    cast.ada.say("chat", *RULES)
    with pytest.raises(Unavailable, match="No worker is reading"):
        next(service.flush(actor=cast.ada.actor, key_or_id="chat"))

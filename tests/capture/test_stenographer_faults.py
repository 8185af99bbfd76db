"""Each message is read once, whatever fails or races."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from lorecore.steps import finish
from memory.capture import filing, service
from memory.capture.quick import reader, task
from memory.models import Memory, Message
from tests.cast import settle
from tests.server import eventually
from tests.upkeep.helpers import run

DECISIONS = ("We chose MariaDB 11.", "We went with Caddy for the proxy.")
LOCK_LAST_MESSAGE = """
    SELECT FROM memory_message AS message
    JOIN permissions_scope AS scope ON scope.id = queued_in
    JOIN permissions_organisation AS organisation ON organisation.id = scope.organisation_id
    WHERE organisation.slug = %s ORDER BY position DESC LIMIT 1 FOR NO KEY UPDATE OF message
"""


def in_thread(function):
    try:
        return function()
    finally:
        connection.close()


def test_a_missing_model_is_visible_loses_nothing_and_is_retried(cast, settings, tmp_path):
    settings.TEAMLORE_TAGGER_MODEL = str(tmp_path / "absent")
    cast.bob.say("chat", *DECISIONS)
    problem = cast.bob.post("/conversations/chat/flush", status=503)
    assert (problem["code"], "no such folder" in problem["detail"]) == ("extraction_failed", True)
    settle()
    assert cast.bob.get("/status")["extraction_setbacks"][0]["failures"] == 1
    for hours in (2, 4):
        with time_machine.travel(timezone.now() + timedelta(hours=hours)):
            settle()
    status = cast.bob.get("/status")
    assert (status["pending"], status["extraction_setbacks"][0]["failures"]) == (0, 3)
    assert cast.ada.get("/status")["extraction_setbacks"] == []

    settings.TEAMLORE_TAGGER_MODEL = ""
    with time_machine.travel(timezone.now() + timedelta(hours=6)):
        settle()
    assert cast.bob.texts() == sorted(DECISIONS)
    assert cast.bob.get("/status")["extraction_setbacks"] == []


def test_a_crash_between_two_memories_stores_neither_then_each_once(
    cast, monkeypatch, caplog, given_notes
):
    given_notes(*DECISIONS, "We picked Fastly for the CDN.", kind="decision")
    remember = filing.remember

    def crash_on_the_second(*, actor, draft):
        if "Caddy" in draft.text:
            raise RuntimeError(draft.text)
        return remember(actor=actor, draft=draft)

    cast.bob.say("chat", *DECISIONS)
    cast.ada.say("other", "We picked Fastly for the CDN.")
    with monkeypatch.context() as patched:
        patched.setattr(filing, "remember", crash_on_the_second)
        settle()
    assert cast.bob.texts() == ["We picked Fastly for the CDN."]
    assert "Caddy" not in caplog.text + str(cast.bob.get("/status"))
    run(cast.ada, "extract")
    assert len(cast.bob.texts()) == 3


def test_words_erased_while_they_are_read_do_not_become_a_memory(cast, monkeypatch, given_notes):
    given_notes(*DECISIONS, kind="decision")
    read = reader.read

    def erase_meanwhile(*turns, **options):
        cast.bob.delete("/conversations/chat")
        return read(*turns, **options)

    cast.bob.say("chat", *DECISIONS)
    monkeypatch.setattr(reader, "read", erase_meanwhile)
    settle()
    assert cast.bob.texts() == []


def test_flushes_that_race_the_worker_return_everything(
    transactional_db, cast, monkeypatch, given_notes
):
    given_notes(*DECISIONS, "Don't use RavenDB.", kind="decision")
    monkeypatch.setattr(task, "BATCH", 1)
    cast.bob.say("chat", *DECISIONS, "Don't use RavenDB.")
    actors = [cast.bob.actor for _ in range(3)]
    with ThreadPoolExecutor(4) as pool:
        worker = pool.submit(in_thread, settle)
        flushes = [
            pool.submit(
                in_thread, lambda actor=actor: finish(service.flush(actor=actor, key_or_id="chat"))
            )
            for actor in actors
        ]
        assert [len(each.result()) for each in flushes] == [3, 3, 3]
        worker.result()
    assert list(Memory.objects.values_list("version", flat=True)) == [1, 1, 1]
    assert not Message.objects.filter(unread=True).exists()


@pytest.mark.slow
def test_a_worker_killed_midway_leaves_each_message_read_once(server, organisation):
    http = organisation.http
    http.post("/api/v1/projects", json={"slug": "depots"}).raise_for_status()
    chatter = ["Could you have another look at that chart and tell me what it shows?"] * task.BATCH
    points = [
        *DECISIONS,
        "Don't use RavenDB.",
        "Never log session cookies.",
        "The depot is in Antwerp.",
    ]
    texts = [text for point in points for text in (point, *chatter)]
    messages = [{"role": "user", "content": text} for text in texts]
    body = {"scope": "project:depots", "messages": messages}

    def unread():
        return http.get("/api/v1/status").json()["pending_by_kind"]["extract"]

    worker = server.child("worker")
    with psycopg.connect(server.database_url) as database:
        # With the last message locked before it starts, the worker cannot finish too early.
        worker.suspend()
        try:
            http.post("/api/v1/conversations/long/messages", json=body).raise_for_status()
            assert database.execute(LOCK_LAST_MESSAGE, [organisation.org]).rowcount == 1
        finally:
            worker.resume()
        eventually(lambda: unread() < len(texts))
        worker.kill()
        assert unread() > 0
    memories = http.post("/api/v1/conversations/long/flush").json()["memories"]
    assert [(each["text"], each["version"]) for each in memories] == [(one, 1) for one in points]
    organisation.settle()

"""Background work and the pages, while a long transaction holds one organisation's scope."""

from datetime import timedelta

import pytest

from memory import contention
from memory.background import BACKGROUND_TASKS
from memory.models import ExtractionRetry, Job, Memory, Message
from tests.cast import BILLING, settle
from tests.dashboard.visitors import Visitor

RULE = "We decided to use Postgres for the ledger."


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(contention, "LONG", timedelta(0))
    monkeypatch.setattr(contention, "LOCK_WAIT", "1ms")


def hold(database, scope):
    key = int.from_bytes(scope.id.bytes[:8], signed=True)
    database.execute("BEGIN")
    database.execute("SELECT pg_advisory_xact_lock(%s)", [key])


@pytest.mark.parametrize("task", ["extract", "reconcile", "jobs"])
def test_a_task_serves_others_and_then_the_locked_organisation_with_no_failure(
    other_connection, cast, given_notes, task
):
    given_notes(RULE, kind="decision")
    for caller in (cast.ada, cast.zed):
        if task == "extract":
            caller.say("chat", RULE, shared=True)
        else:
            memory = caller.remember(RULE)
        if task == "jobs":
            # Reindexing takes the scope's lock only for a memory that has been changed.
            caller.patch(f"/memories/{memory['id']}", {"tags": ["ledger"], "version": 1})
            caller.post("/jobs", {"name": "reindex", "scope": BILLING})
    while BACKGROUND_TASKS["embed"].run():
        pass
    hold(other_connection, cast.billing)
    while BACKGROUND_TASKS[task].run():
        pass
    pending = BACKGROUND_TASKS[task].pending
    assert (pending(cast.organisation), pending(cast.zed.actor.organisation)) == (1, 0)
    assert not ExtractionRetry.objects.exists()
    assert not Job.objects.exclude(state="done").exclude(attempts=0, error="").exists()
    other_connection.execute("COMMIT")
    settle()
    assert not Message.objects.filter(unread=True).exists()
    assert Memory.objects.filter(text=RULE, unreconciled=False).count() == 2
    assert not Job.objects.exclude(state="done").exists()


def test_the_erasure_page_tells_only_that_organisation_of_work_under_way(other_connection, cast):
    ada, zed, notice = Visitor(cast.ada), Visitor(cast.zed), "is under way"
    assert notice not in ada.read("/erasure")
    hold(other_connection, cast.billing)
    assert notice in ada.read("/erasure")
    assert notice not in zed.read("/erasure")

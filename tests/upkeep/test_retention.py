"""What the hourly pruning deletes, what it keeps, and what a follower of the log is told."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from lorecore import batches
from memory import access
from memory.api import feed
from memory.models import Claim, Feedback, IndexEntry, LanguageModelUsage, Memory
from memory.models.tidyings import Tidying
from memory.tasks import tidy
from memory.write.tidying import changes
from permissions.models import Event
from tests.cast import BILLING, as_if_committed
from tests.database import stored_anywhere

FULL = {"used": 95_000, "size": 100_000}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH", 3)


def later(days):
    return time_machine.travel(timezone.now() + timedelta(days=days))


def follow(caller, after="start"):
    """The types of all that follows, read a few at a time, and the cursor to go on from."""
    as_if_committed()
    types = []
    while True:
        page = caller.get(f"/events?limit=2&after={after}")
        types += [event["type"] for event in page["results"]]
        after = page["cursor"]
        if not page["next"]:
            return types, after


def test_old_events_go_but_the_audit_trail_and_history_stay(cast):
    ada, _ = cast.ada, cast.bob
    audited = follow(ada)[0]
    kept = ada.remember("Refunds take three days")
    ada.patch(f"/memories/{kept['id']}", {"text": "Refunds take four days", "version": 1})
    ada.post(f"/memories/{ada.remember('Ring Zorblat')['id']}/erase")
    ada.grant("person:bob", "reader", memory=kept["id"])
    ada.say("chat", "Hello", extract=False)
    everything = follow(ada)[0]
    with later(399):
        tidy()
        assert follow(ada)[0] == everything
        ada.remember("Invoices go out on Mondays")
    with later(402):
        tidy()
        assert follow(ada)[0] == [
            *(type for type in audited if type != "resync"),
            *("memory.erased", "memory.shared", "resync", "memory.created"),
        ]
        assert len(ada.get(f"/memories/{kept['id']}/history")["results"]) == 2
    with later(900):
        tidy()
        assert Event.objects.filter(type="resync").count() == 1
        assert not Event.objects.filter(type="memory.created").exists()


def test_a_cursor_from_before_the_pruning_gets_one_resync_and_then_goes_on(cast):
    ada, dan = cast.ada, cast.dan
    ada.remember("First")
    pruned = follow(dan)[1]
    cast.person("fay")
    audited = follow(ada)[1]
    ada.remember("Second")
    ada.remember("Third")
    caught_up = follow(ada)[1]
    with later(402):
        tidy()
        assert follow(ada, caught_up)[0] == []
        for caller, cursor in ((dan, pruned), (ada, audited), (dan, "start")):
            types, cursor = follow(caller, cursor)
            assert (types.count("resync"), types[-1]) == (1, "resync")
            assert follow(caller, cursor)[0] == []
        ada.remember("Fourth")
        assert follow(dan, cursor)[0] == ["memory.created"]


def test_a_socket_that_is_behind_is_told_of_the_gap_and_of_nothing_hidden(cast):
    dan = cast.dan
    as_if_committed()
    position = feed.head(cast.organisation)
    cast.ada.remember("Missed")
    cast.ada.remember("Private", scope="person:ada")
    with later(402):
        tidy()
        follower = access.Follower(dan.actor, access.EventRule(), position)
        until = feed.head(cast.organisation)
        [[gap]] = access.next_events(cast.organisation, [follower], until=until, limit=9)
    shown = feed.present_event(gap)
    assert (shown["type"], shown["actor"]) == ("resync", "job:retention")
    assert shown["scope"] is shown["object"] is None


@pytest.mark.parametrize(("event_days", "notice_days"), [(0, 7), (1, 1_000)])
def test_events_stay_if_the_operator_says_so_or_notices_need_them(
    cast, settings, event_days, notice_days
):
    settings.TEAMLORE_EVENT_DAYS, settings.TEAMLORE_NOTICE_DAYS = event_days, notice_days
    cast.ada.remember("Refunds take three days")
    with later(900):
        tidy()
    assert Event.objects.filter(type="memory.created").exists()


def test_only_untouched_checkpoints_that_were_superseded_a_month_ago_are_deleted(cast, settings):
    def save(task):
        body = {"scope": BILLING, "task": task, "window": FULL}
        return cast.ada.post("/context", body)["checkpoint"]

    settings.TEAMLORE_TRACE_DAYS = 0
    first, edited = save("Ring Zorblat"), save("Ring the bank")
    cast.ada.patch(f"/memories/{edited}", {"tags": ["keep"], "version": 1})
    praised = save("Ring the auditor")
    cast.ada.post(f"/memories/{praised}/feedback", {"signal": "useful"})
    newest = save("Port the ledger")
    old_value = cast.ada.remember("The port is 1", key="port")
    cast.ada.remember("The port is 2", key="port")
    with later(29):
        tidy()
    assert cast.ada.get(f"/memories/{first}")["status"] == "superseded"
    with later(31):
        settings.TEAMLORE_CHECKPOINT_DAYS = 0
        tidy()
        assert stored_anywhere("zorblat")
        settings.TEAMLORE_CHECKPOINT_DAYS = 30
        tidy()
    assert stored_anywhere("zorblat") == []
    assert not IndexEntry.objects.filter(record_id=first).exists()
    for kept in (edited, praised):
        assert cast.ada.get(f"/memories/{kept}")["status"] == "superseded"
    assert cast.ada.get(f"/memories/{newest}")["status"] == "active"
    assert cast.ada.read(old_value)["status"] == "superseded"


def test_old_bookkeeping_goes_but_a_skills_record_and_the_counts_of_signals_stay(cast):
    ada = cast.ada
    skill = ada.remember("Deploy", kind="skill", body="Run make.")
    for signal in ("succeeded", "useful"):
        ada.post(f"/memories/{skill['id']}/feedback", {"signal": signal})
    task = ada.remember("Move the invoices", kind="task")
    ada.post(f"/memories/{task['id']}/claim")
    ada.post(f"/memories/{task['id']}/release")
    changes.archive(actor=ada.actor, versions={ada.remember("Junk")["id"]: 1})
    LanguageModelUsage.objects.create(organisation=cast.organisation, day=timezone.now().date())
    tables = (Claim, Tidying, LanguageModelUsage)
    tidy()
    assert [table.objects.count() for table in (*tables, Feedback)] == [1, 1, 1, 2]
    with later(403):
        tidy()
    assert [table.objects.count() for table in tables] == [0, 0, 0]
    assert list(Feedback.objects.values_list("signal", flat=True)) == ["succeeded"]
    assert Memory.objects.get(id=skill["id"]).signals == {"succeeded": 1, "useful": 1}

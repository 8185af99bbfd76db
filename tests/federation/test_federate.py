"""Conflicts and duplicates across a link: shown to those who see both, and never acted on."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from federation import job, judging, neighbours
from memory.models import Edge
from memory.upkeep import runner
from tests.cast import BILLING, SEARCH, settle


def federate(caller, scope=SEARCH, **fields):
    started = caller.post("/jobs", {"name": "federate", "scope": scope, **fields})
    settle()
    finished = caller.get(f"/jobs/{started['id']}")
    assert finished["state"] == "done", finished
    return finished["report"]


@pytest.fixture
def quarrel(cast, link):
    made = link()
    linked = cast.ada.remember("The staff wiki is hosted in Frankfurt.")
    local = cast.eve.remember("The staff wiki is hosted in Dublin.", SEARCH)
    return made, local, linked


@pytest.fixture
def judged(monkeypatch):
    calls, verdict = [], judging.verdict
    monkeypatch.setattr(judging, "verdict", lambda *pair: calls.append(pair) or verdict(*pair))
    return calls


def test_conflicts_and_duplicates_are_marked_and_nothing_is_changed(cast, quarrel):
    _, local, linked = quarrel
    rule = cast.ada.remember("Never release on Mondays.", kind="constraint")
    echo = cast.eve.remember("Do not release on a Monday.", SEARCH, kind="constraint")
    slot = cast.ada.remember("May", key="launch")
    rival = cast.eve.remember("After the audit", SEARCH, key="launch")
    cast.ada.remember("Noor works at Halden.")
    cast.eve.remember("Noor administers Halden's GitLab.", SEARCH)
    cursor = cast.eve.get("/events?after=now")["cursor"]

    preview = federate(cast.eve, dry_run=True)
    assert not Edge.objects.exists()
    assert cast.eve.get("/promotions/suggestions")["results"] == []
    report = federate(cast.eve)
    assert report == preview
    conflicts = [[local["id"], linked["id"]], [rival["id"], slot["id"]]]
    assert report["ids"]["conflicts"] == sorted(conflicts)
    assert report["ids"]["duplicates"] == [[echo["id"], rule["id"]]]
    assert cast.eve.read(local)["conflicts_with"] == [linked["id"]]
    assert cast.eve.read(linked)["conflicts_with"] == [local["id"]]
    assert cast.eve.read(echo)["restates"] == [rule["id"]]
    assert {row["version"] for row in cast.eve.get("/memories")["results"]} == {1}
    assert len(cast.eve.texts()) == 8
    events = cast.eve.get(f"/events?after={cursor}")["results"]
    by_the_job = {event["type"] for event in events if event["actor"] == "job:federate"}
    assert by_the_job == {"link.conflict_found", "link.duplicate_found"}


def test_the_source_learns_nothing_of_the_target(cast, link):
    link()
    linked = cast.ada.remember("The staff wiki is hosted in Frankfurt.")
    cast.ada.remember("Invoices are PDFs.")
    dan = cast.dan

    def view():
        return federate(cast.ada, BILLING), cast.ada.read(linked), dan.get("/events?limit=200")

    before = view()
    local = cast.eve.remember("The staff wiki is hosted in Dublin.", SEARCH)
    cast.eve.remember("Invoices are PDFs.", SEARCH)
    assert view() == before
    assert linked["id"] in cast.eve.read(local)["conflicts_with"]


def test_what_does_not_cross_is_not_compared(cast, link):
    link(kinds=["fact"])
    cast.eve.remember("The staff wiki is hosted in Dublin.", SEARCH)
    for fields in ({"restricted": True}, {"kind": "decision"}):
        cast.ada.remember("The staff wiki is hosted in Frankfurt.", **fields)
    cast.cleo.remember("The staff wiki is hosted in Paris.")
    assert federate(cast.eve) == {"conflicts": 0, "duplicates": 0, "recurring": 0, "ids": {}}
    assert not Edge.objects.filter(source__scope__slug="search").exists()


def test_the_rows_of_two_tables_are_not_taken_for_conflicts(cast, link, judged):
    link()
    for admin, scope, first in ((cast.ada, BILLING, 4100), (cast.eve, SEARCH, 4107)):
        for number in range(first, first + 8):
            admin.remember(f"Nightly build {number} passed.", scope, key=f"build-{number}")
    report = federate(cast.eve)
    assert (report["conflicts"], report["duplicates"], len(judged)) == (0, 1, 1)


def test_a_second_run_judges_nothing_and_a_settled_conflict_stays_settled(cast, quarrel, judged):
    made, local, linked = quarrel
    assert (federate(cast.eve)["conflicts"], len(judged)) == (1, 1)
    path = f"/memories/{local['id']}/settle"
    cast.eve.post(path, {"keep": [local["id"]]}, status=403)
    cast.eve.post(path, {"keep": [local["id"], linked["id"]]})
    cast.eve.patch(f"/memories/{local['id']}", {"version": 1, "pinned": True})
    cast.eve.patch(f"/links/{made['id']}", {"kinds": ["fact"]})
    assert (federate(cast.eve)["conflicts"], len(judged)) == (0, 1)
    assert cast.eve.read(local)["conflicts_with"] == []


def test_the_target_may_give_way_and_the_source_is_untouched(cast, quarrel):
    _, local, linked = quarrel
    federate(cast.eve)
    cast.eve.post(f"/memories/{local['id']}/settle", {"keep": [linked["id"]]})
    assert cast.eve.texts() == [linked["text"]]
    assert cast.ada.read(linked)["version"] == 1


def test_an_edit_on_either_side_is_judged_anew(cast, quarrel):
    _, local, linked = quarrel
    federate(cast.eve)
    cast.ada.patch(f"/memories/{linked['id']}", {"version": 1, "text": local["text"]})
    assert federate(cast.eve)["duplicates"] == 1
    seen = cast.eve.read(local)
    assert (seen["conflicts_with"], seen["restates"]) == ([], [linked["id"]])


def test_a_restored_memory_meets_those_that_came_meanwhile(cast, link):
    link()
    linked = cast.ada.remember("The staff wiki is hosted in Frankfurt.")
    federate(cast.eve)
    cast.ada.delete(f"/memories/{linked['id']}")
    cast.eve.remember("The staff wiki is hosted in Dublin.", SEARCH)
    assert federate(cast.eve)["conflicts"] == 0
    cast.ada.post(f"/memories/{linked['id']}/restore")
    assert federate(cast.eve)["conflicts"] == 1


def test_findings_end_with_the_link_even_for_a_member_of_both(cast, quarrel, link):
    made, local, linked = quarrel
    cast.eve.grant("person:ada", "reader", scope=SEARCH)
    federate(cast.eve)
    assert cast.ada.read(local)["conflicts_with"] == [linked["id"]]
    cast.eve.delete(f"/links/{made['id']}")
    assert cast.ada.read(local)["conflicts_with"] == []
    assert linked["id"] not in json.dumps(cast.eve.get("/jobs"))
    link()
    assert federate(cast.eve)["conflicts"] == 1


def test_a_link_that_ends_during_the_run_gets_no_edge(cast, quarrel, monkeypatch):
    made, _, _ = quarrel
    judge = judging.judge

    def end_then_judge(couples):
        cast.ada.delete(f"/links/{made['id']}")
        return judge(couples)

    monkeypatch.setattr(judging, "judge", end_then_judge)
    federate(cast.eve)
    assert not Edge.objects.exists()


def test_small_batches_and_short_turns_find_the_same(cast, link, monkeypatch):
    link()
    for text in (
        "Invoices are PDFs.",
        "Ann leads support.",
        "Backups run at 02:00.",
        "Tea is free.",
    ):
        cast.ada.remember(text)
        cast.eve.remember(text, SEARCH)
    whole = federate(cast.eve, dry_run=True)
    for module, name in ((job, "PAIRS_AT_ONCE"), (neighbours, "BLOCK")):
        monkeypatch.setattr(module, name, 1)
    monkeypatch.setattr(job, "BATCH", 3)
    monkeypatch.setattr(runner, "TURN_SECONDS", 0)
    assert federate(cast.eve) == whole
    assert whole["duplicates"] == whole["recurring"] == 4


def test_both_ends_of_a_cycle_at_once_draw_one_edge(transactional_db, cast, quarrel, link):
    link(SEARCH, BILLING, by=cast.eve, to=cast.ada)
    settle()
    started = [
        (admin, admin.post("/jobs", {"name": "federate", "scope": scope}))
        for admin, scope in ((cast.ada, BILLING), (cast.eve, SEARCH))
    ]

    def worker(_):
        try:
            return runner.run_pending()
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        list(threads.map(worker, started))
    settle()
    assert [admin.get(f"/jobs/{one['id']}")["state"] for admin, one in started] == ["done"] * 2
    assert Edge.objects.count() == 1

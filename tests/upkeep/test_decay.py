from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from memory import freshness
from memory.models import Memory
from memory.upkeep import decay
from tests.cast import BILLING
from tests.database import stored_anywhere
from tests.upkeep.helpers import ago, run

pytestmark = pytest.mark.usefixtures("unreconciled")


@pytest.fixture
def fast(cast):
    cast.ada.patch("/projects/billing", {"policy": "fast"})
    return cast


def test_a_fast_project_fades_sooner_and_what_faded_can_be_found_and_restored(fast):
    ada = fast.ada
    ada.post("/projects", {"slug": "vault", "policy": "stable"})
    old, _ = (
        ada.remember("The lobby printer is called Hector", scope, occurred_at=ago(365))
        for scope in (BILLING, "project:vault")
    )
    assert run(ada, "decay", "project:vault")["archived"] == 0
    assert run(ada, "decay")["ids"]["archived"] == [old["id"]]
    search = {"query": "lobby printer", "scopes": [BILLING]}
    assert ada.post("/recall", search)["results"] == []
    assert ada.post("/recall", {**search, "archived": True})["results"][0]["id"] == old["id"]
    events = ada.get("/events?limit=200")["results"]
    assert [one["actor"] for one in events if one["type"] == "memory.archived"] == ["job:decay"]
    fast.triage.post(f"/memories/{old['id']}/restore")
    assert run(ada, "decay")["archived"] == 0


def test_what_matters_outlasts_chatter(fast):
    ada, old = fast.ada, {"occurred_at": ago(3000), "importance": 0}
    ada.remember("Chatter", **old)
    cause = ada.remember("The cause", **old)
    kept = [
        cause,
        ada.remember("A pin", pinned=True, **old),
        ada.remember("A correction", supersedes=[ada.remember("Wrong", **old)["id"]], **old),
        ada.remember("Another program's", verbatim=True, **old),
        ada.remember("A passport", due_at=ago(-30), **old),
        ada.remember("A decision", kind="decision", caused_by=[cause["id"]], **old),
        *(ada.remember(kind, kind=kind, **old) for kind in ("rejection", "constraint", "task")),
    ]
    assert run(ada, "decay")["archived"] == 1
    assert ada.texts() == sorted(memory["text"] for memory in kept)


def test_the_preview_matches_the_run_and_a_second_run_compounds_nothing(fast):
    for days in (10, 200, 350, 370, 900):
        fast.triage.remember(f"Written {days} days ago", occurred_at=ago(days))
    preview = run(fast.ada, "decay", dry_run=True)
    assert len(fast.ada.texts()) == 5
    assert run(fast.ada, "decay") == preview
    assert (preview["archived"], preview["rechecks"]) == (2, 2)
    before = fast.ada.get("/memories")
    again = run(fast.ada, "decay")
    assert (again["archived"], again["rechecks"]) == (0, 0)
    assert fast.ada.get("/memories") == before


def test_a_restricted_memory_fades_too_and_only_its_readers_are_told(fast):
    hidden = fast.bob.remember("Bob's aside", restricted=True, occurred_at=ago(900))
    assert run(fast.ada, "decay")["archived"] == 0
    assert fast.bob.read(hidden)["status"] == "archived"


def test_feedback_changes_retention_within_bounds(fast):
    useful, wrong, plain = (
        fast.ada.remember(text, occurred_at=ago(days))
        for text, days in (("Useful", 900), ("Wrong", 200), ("Plain", 200))
    )
    for _ in range(30):
        fast.dan.post(f"/memories/{useful['id']}/feedback", {"signal": "useful"})
        fast.dan.post(f"/memories/{wrong['id']}/feedback", {"signal": "wrong"})
    usual, longest, shortest = (
        freshness.half_life_days(Memory.objects.get(id=one["id"])) for one in (plain, useful, wrong)
    )
    assert (longest / usual, shortest / usual) == (6, 0.25)
    assert run(fast.ada, "decay")["ids"]["archived"] == [wrong["id"]]


def test_a_faded_memory_ranks_lower(fast):
    same = {"text": "The kettle is in the kitchen", "occurred_at": ago(100)}
    fast.ada.remember(**same, importance=0.1, labels={"copy": "first"})
    kept = fast.ada.remember(**same, importance=1, labels={"copy": "second"})
    fast.ada.remember(**same, importance=0.1, labels={"copy": "third"})
    run(fast.ada, "reindex")
    assert (
        fast.ada.post("/recall", {"query": "where is the kettle"})["results"][0]["id"] == kept["id"]
    )


def test_nothing_is_purged_until_an_admin_sets_a_retention_period(fast):
    fast.ada.remember("My dog is Zorblat", occurred_at=ago(900))
    run(fast.ada, "decay")
    with time_machine.travel(timezone.now() + timedelta(days=3000)):
        assert run(fast.ada, "decay")["purged"] == 0
        fast.ada.patch("/projects/billing", {"retention_days": 3001})
        assert run(fast.ada, "decay")["purged"] == 0
        fast.ada.patch("/projects/billing", {"retention_days": 30})
        assert run(fast.ada, "decay")["purged"] == 1
    assert stored_anywhere("zorblat") == []


def test_an_agents_unconfirmed_belief_comes_up_for_a_recheck_however_often_it_is_repeated(cast):
    belief = cast.triage.remember("The cache is safe to drop", occurred_at=ago(40))
    cast.triage.remember("A belief of today")
    cast.ada.remember("What a person said", occurred_at=ago(40))
    assert cast.helper.remember(belief["text"])["confidence"] == belief["confidence"]
    cast.triage.post(f"/memories/{belief['id']}/feedback", {"signal": "useful"})
    assert run(cast.ada, "decay")["ids"]["rechecks"] == [belief["id"]]
    assert cast.bob.texts("recheck=true") == [belief["text"]]
    cast.triage.post(f"/memories/{belief['id']}/confirm", status=403)
    assert cast.bob.post(f"/memories/{belief['id']}/confirm")["authority"] == "confirmed"
    assert cast.bob.texts("recheck=true") == []


def test_rechecks_come_a_few_at_a_time(cast):
    beliefs = [{"scope": BILLING, "text": f"Belief {n}", "occurred_at": ago(40)} for n in range(25)]
    cast.triage.post("/memories", beliefs)
    assert run(cast.ada, "decay")["rechecks"] == decay.MOST_OPEN_RECHECKS
    assert run(cast.ada, "decay")["rechecks"] == 0

"""Plans and tasks that rest on a changed decision."""

import pytest

from tests.cast import BILLING
from tests.notices.helpers import act, decide, edit, replace

FLAG = "rests on a changed decision"


@pytest.fixture
def decision(cast):
    return decide(cast.ada)


@pytest.fixture
def task(cast, decision):
    return cast.ada.remember("Write the schema", kind="task", caused_by=[decision["id"]])


def is_flagged(person, task, decision):
    signs = {
        person.read(task)["changed_causes"] == [decision["id"]],
        person.texts("changed_causes=true") == [task["text"]],
        FLAG in person.post("/context", {"scope": BILLING})["text"],
    }
    assert len(signs) == 1
    return signs.pop()


@pytest.mark.parametrize("way", ["replace", "edit", "archive", "erase"])
def test_a_task_is_flagged_until_it_is_reviewed(cast, task, decision, way):
    edit(cast.ada, decision, pinned=True)
    assert not is_flagged(cast.dan, task, decision)
    if way == "replace":
        replace(cast.ada, decision)
    elif way == "edit":
        edit(cast.ada, decision, text="We store invoices in MySQL")
    else:
        act(cast.ada, decision, way)
    edit(cast.ada, task, pinned=True)
    assert is_flagged(cast.dan, task, decision)
    cast.triage.post(f"/memories/{task['id']}/review", status=403)
    assert act(cast.bob, task, "review")["changed_causes"] == []
    assert not is_flagged(cast.dan, task, decision)


def test_an_undone_change_clears_the_flag_and_a_later_one_sets_it_again(cast, task, decision):
    act(cast.ada, decision, "archive")
    act(cast.ada, decision, "restore")
    assert not is_flagged(cast.dan, task, decision)
    edit(cast.ada, decision, text="We store invoices in MySQL")
    act(cast.ada, task, "review")
    replace(cast.ada, decision, "We store invoices on paper")
    assert is_flagged(cast.dan, task, decision)
    assert act(cast.ada, task, "resolve")["changed_causes"] == []


def test_a_hidden_cause_flags_nothing(cast, task, decision):
    edit(cast.ada, decision, text="We store invoices in MySQL", restricted=True)
    assert is_flagged(cast.ada, task, decision)
    assert not is_flagged(cast.dan, task, decision)


def test_a_plan_that_is_carried_out_has_not_changed(cast):
    plan = cast.ada.remember("Move the invoices", kind="plan")
    task = cast.ada.remember("Tidy up", kind="task", caused_by=[plan["id"]])
    act(cast.ada, plan, "resolve")
    assert cast.ada.read(task)["changed_causes"] == []


def test_the_flag_and_its_review_survive_export_and_import(cast, task, decision):
    looked_at = cast.ada.remember("Order the disks", kind="task", caused_by=[decision["id"]])
    replace(cast.ada, decision)
    act(cast.ada, looked_at, "review")
    export = b"".join(cast.ada.send("GET", f"/export?scope={BILLING}"))
    cast.zed.post(f"/import?scope={BILLING}", export)
    assert cast.zed.texts("changed_causes=true") == [task["text"]]

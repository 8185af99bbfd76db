from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tests.context.helpers import admitted, admitted_row, context, days_ago, embed, why_skipped

TASK = "undo the last release"


def report(caller, skill, *signals):
    for signal in signals:
        caller.post(f"/memories/{skill['id']}/feedback", {"signal": signal})


def assistant(content):
    return {"role": "assistant", "content": content}


@pytest.fixture
def skill(cast):
    written = cast.triage.remember("Roll back a deployment", kind="skill", body="1. helm rollback")
    embed()
    return written


@pytest.mark.parametrize("way", ["id", "url", "feedback"])
def test_use_warms_a_cold_memory_and_it_cools_again(cast, way):
    ada = cast.ada
    memory = ada.remember("The ledger closes on the fifth.", occurred_at=days_ago(700))

    def temperature():
        return admitted_row(context(ada, "When does the ledger close?"), memory)["temperature"]

    assert [temperature(), temperature()] == ["cold", "cold"]
    if way == "feedback":
        report(ada, memory, "useful")
    else:
        cast.helper.say("work", assistant(f"On the fifth ({memory[way]})."), extract=False)
    assert temperature() == "hot"
    with time_machine.travel(timezone.now() + timedelta(days=200)):
        assert temperature() == "warm"


def test_only_an_assistants_own_new_citation_of_a_visible_memory_is_use(cast):
    memory = cast.ada.remember("The ledger closes on the fifth.", pinned=True)
    hidden = cast.ada.remember("The audit is in May.", restricted=True)
    served = assistant(context(cast.bob)["text"])
    tool = {"role": "tool", "content": memory["id"]}
    cast.bob.say("work", memory["id"], served, tool, assistant(hidden["id"]), extract=False)
    assert [cast.ada.read(one)["last_used_at"] for one in (memory, hidden)] == [None, None]

    cited = assistant(memory["id"]) | {"id": "m1"}
    cast.bob.say("work", cited, extract=False)
    first = cast.ada.read(memory)["last_used_at"]
    cast.bob.say("work", cited, extract=False)
    assert cast.ada.read(memory)["last_used_at"] == first is not None


def test_a_skill_is_offered_after_a_success_and_withdrawn_when_it_keeps_failing(cast, skill):
    assert why_skipped(context(cast.bob, TASK), skill) == "unverified_skill"
    report(cast.triage, skill, "succeeded", "failed", "failed")
    assert "worked 1 of 3 times" in context(cast.bob, TASK)["text"]
    assert admitted(context(cast.bob, "bake sourdough bread")) == []
    report(cast.triage, skill, "failed")
    assert why_skipped(context(cast.bob, TASK), skill) == "failing_skill"


def test_a_persons_approval_offers_it_and_gives_a_second_chance(cast, skill):
    report(cast.triage, skill, "failed", "failed", "failed")
    for caller in (cast.triage, cast.dan):
        caller.post(f"/memories/{skill['id']}/approve", status=403)
    cast.bob.post(f"/memories/{skill['id']}/approve")
    assert "approved" in admitted_row(context(cast.dan, TASK), skill)["reasons"]


def test_new_steps_must_be_verified_anew_but_a_new_description_need_not(cast, skill):
    report(cast.bob, skill, "succeeded")
    path = f"/memories/{skill['id']}"
    cast.triage.patch(path, {"version": 1, "text": "Roll back a release", "pinned": True})
    assert admitted(context(cast.bob, TASK)) == [skill["id"]]
    cast.triage.patch(path, {"version": 2, "body": "1. helm uninstall"})
    assert why_skipped(context(cast.bob, TASK), skill) == "unverified_skill"


def test_outcomes_change_a_skills_rank(cast, skill):
    rival = cast.triage.remember("Revert a deployment", kind="skill", body="1. git revert")
    embed()
    report(cast.bob, skill, "succeeded", "succeeded")
    report(cast.bob, rival, "succeeded", "failed", "failed")
    assert admitted(context(cast.bob, TASK)) == [skill["id"], rival["id"]]
    report(cast.bob, skill, "failed", "failed")
    report(cast.bob, rival, *["succeeded"] * 8)
    assert admitted(context(cast.bob, TASK)) == [rival["id"], skill["id"]]

"""A promotion needs both sides, and keeps where it came from."""

import pytest

from tests.cast import BILLING, SEARCH

RULE = "Never log card numbers."


@pytest.fixture
def rule(cast):
    return cast.bob.remember(RULE, kind="constraint", reason="PCI", metadata={"ticket": "B-1"})


@pytest.fixture
def olga(cast):
    """Reviews the organisation's scope, and is in no project."""
    person = cast.person("olga")
    cast.ada.grant("person:olga", "writer", scope="org")
    return person


def ask(caller, memory, target="org", *, status=201):
    reply = caller.post("/promotions", {"memory": memory["id"], "target": target}, status=status)
    return f"/promotions/{reply.get('id')}"


def test_it_takes_both_sides_and_keeps_its_provenance(cast, rule, olga):
    path = ask(cast.bob, rule)
    olga.get(path, status=404)
    assert olga.texts("status=proposed") == []
    cast.bob.post(f"{path}/release", status=403)
    cast.ada.post(f"{path}/accept", status=409)

    assert cast.ada.post(f"{path}/release")["state"] == "released"
    assert cast.eve.texts("status=proposed") == cast.eve.texts() == []
    cast.bob.post(f"{path}/accept", status=403)
    waiting = olga.get(path)
    assert (waiting["memory"], waiting["copy"]["text"]) == (None, RULE)

    copy = olga.post(f"{path}/accept")["copy"]
    assert cast.bob.get(path)["state"] == "promoted"
    seen = cast.eve.read(copy)
    assert (seen["scope"], seen["reason"], seen["metadata"]) == ("org", "PCI", {})
    assert seen["authority"] == "confirmed"
    assert seen["provenance"] == {
        "promoted_from": BILLING,
        "first_author": "person:bob",
        "first_acting_for": None,
        "first_authority": "confirmed",
        "released_by": "person:ada",
    }
    assert cast.bob.read(copy)["provenance"]["derived_from"] == [rule["id"]]
    assert cast.bob.read(rule)["version"] == 1
    cast.ada.delete(path, status=409)


def test_the_review_queue_is_the_same_approval(cast, rule, olga):
    path = ask(cast.bob, rule)
    copy = cast.ada.post(f"{path}/release")["copy"]
    olga.post(f"/memories/{copy['id']}/approve")
    assert cast.bob.get(path)["state"] == "promoted"
    assert cast.bob.get("/promotions")["results"] == []


def test_repeating_a_step_does_nothing_more(cast, rule):
    path = ask(cast.bob, rule)
    assert ask(cast.ada, rule) == path
    for step in ("release", "release", "accept", "accept"):
        cast.ada.post(f"{path}/{step}")
    again = ask(cast.bob, rule)
    assert cast.ada.post(f"{again}/release")["state"] == "promoted"
    assert cast.ada.texts("scope=org") == [RULE]
    assert cast.ada.texts("scope=org&status=proposed") == []


def test_people_take_their_own_words_to_their_own_scope_and_need_an_admin_for_others(cast):
    own = cast.bob.remember("I like ISO dates.", kind="preference")
    path = ask(cast.bob, own, "person:bob")
    cast.dan.get(path, status=404)
    cast.bob.post(f"{path}/release")
    cast.ada.post(f"{path}/accept", status=403)
    assert cast.ada.get(path)["copy"] is None
    cast.bob.post(f"{path}/accept")
    assert cast.bob.texts("scope=person:bob") == ["I like ISO dates."]

    path = ask(cast.bob, cast.ada.remember("The margin is 31%."), "person:bob")
    cast.bob.post(f"{path}/release", status=403)
    assert cast.ada.post(f"{path}/release")["state"] == "released"


def test_who_may_ask_and_for_what(cast, rule, link):
    link()
    for caller in (cast.cleo, cast.dan, cast.triage, cast.helper, cast.eve):
        ask(caller, rule, status=403)
    ask(cast.zed, rule, status=404)
    for target in (SEARCH, "person:ada", "agent:helper", "everywhere"):
        ask(cast.bob, rule, target, status=400)
    for fields in ({"restricted": True}, {"kind": "task"}, {"kind": "summary"}, {"scope": "org"}):
        ask(cast.ada, cast.ada.remember("Not for promotion.", **fields), status=409)


def test_a_memory_restricted_after_the_request_is_not_released(cast, rule):
    path = ask(cast.bob, rule)
    cast.bob.patch(f"/memories/{rule['id']}", {"version": 1, "restricted": True})
    cast.ada.post(f"{path}/release", status=404)
    cast.ada.grant("person:bob", "admin")
    cast.bob.post(f"{path}/release", status=409)


def test_the_target_may_decline(cast, rule, olga):
    path = ask(cast.bob, rule)
    cast.ada.post(f"{path}/release")
    cast.dan.delete(path, status=403)
    olga.delete(path, status=204)
    assert cast.bob.get(path)["state"] == "declined"
    olga.post(f"{path}/accept", status=409)
    assert cast.eve.texts() == []


@pytest.mark.parametrize("declined_first", [False, True])
def test_once_the_project_withdraws_the_copy_cannot_be_approved(cast, rule, olga, declined_first):
    path = ask(cast.bob, rule)
    copy = cast.ada.post(f"{path}/release")["copy"]
    if declined_first:
        olga.delete(path)
    cast.bob.delete(path)
    for step in ("restore", "approve"):
        olga.post(f"/memories/{copy['id']}/{step}", status=409)
    assert olga.read(copy)["text"] == ""
    assert cast.bob.read(rule)["text"] == RULE


def test_a_copy_takes_no_slot_from_the_target(cast):
    cast.ada.remember("The year starts in May.", "org", key="year")
    path = ask(cast.ada, cast.ada.remember("Billing's year starts in June.", key="year"))
    cast.ada.post(f"{path}/release")
    cast.ada.post(f"{path}/accept")
    assert len(cast.ada.texts("scope=org")) == 2


def test_erasing_the_original_reaches_the_copy(cast, rule):
    path = ask(cast.bob, rule)
    cast.ada.post(f"{path}/release")
    copy = cast.ada.post(f"{path}/accept")["copy"]
    cast.ada.post(f"/memories/{rule['id']}/erase")
    assert cast.eve.read(copy)["status"] == "erased"
    assert "card" not in str(cast.ada.get("/promotions?past=true"))


def test_one_projects_withdrawal_leaves_anothers_promotion_of_the_same_words(cast, rule, olga):
    theirs = cast.eve.remember(RULE, SEARCH, kind="constraint")
    first, second = ask(cast.bob, rule), ask(cast.eve, theirs)
    cast.ada.post(f"{first}/release")
    cast.eve.post(f"{second}/release")
    cast.bob.delete(first)
    assert cast.bob.get(first)["state"] == "declined"
    assert olga.post(f"{second}/accept")["copy"]["text"] == RULE

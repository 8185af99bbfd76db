"""Reconciling, through the API and with the real models."""

from datetime import UTC, datetime, timedelta

import pytest

from memory.inference import judge
from memory.search import index
from memory.write.drafts import Draft
from memory.write.reconcile import judges, neighbours, task
from memory.write.remember import remember
from tests.cast import BILLING, SEARCH, settle

OLD = "The invoice run starts at 06:00."
NEW = "The invoice run now starts at 08:30."


def reconciled(reader, *memories):
    settle()
    assert reader.get("/status")["pending"] == 0
    return [reader.read(memory) for memory in memories]


def standing(old, new):
    if old["superseded_by"] == new["id"]:
        return "superseded"
    assert old["status"] == new["status"] == "active"
    if new["restates"] == [old["id"]]:
        return "linked"
    return "conflict" if new["conflicts_with"] == [old["id"]] else "apart"


def outcome(cast, old, new):
    return standing(*reconciled(cast.ada, old, new))


def days_from_now(days):
    return (datetime.now(UTC) + timedelta(days=days)).isoformat()


def test_a_contradiction_keeps_the_second_current_and_the_first_in_history(cast):
    old = cast.ada.remember("I love tea")
    new = cast.ada.remember("I hate tea")
    assert cast.ada.get("/status")["pending"] > 0

    assert outcome(cast, old, new) == "superseded"
    assert cast.ada.texts() == ["I hate tea"]
    assert cast.ada.texts("status=superseded") == ["I love tea"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Noor works at Halden", "Noor administers Halden's GitLab"),
        ("Staging has two web servers.", "Production has six web servers."),
        ("Ann's desk is by the window.", "Raj's desk is by the door."),
        ("Refunds depends on Orders.", "Refunds depends on Payments."),
        ("Checkout fell over again at six, when everyone orders.", "Checkout depends on Orders."),
        ("We sell in Spain.", "We now also sell in Italy."),
        ("Sales in May were 400 units.", "Sales in June were 520 units."),
        ("我们使用旧的数据库", "我们不使用旧的服务器"),
    ],
)
def test_facts_that_stay_true_stay_apart(cast, old, new):
    assert outcome(cast, cast.ada.remember(old), cast.ada.remember(new)) == "apart"


def test_a_restatement_is_linked_and_can_be_unlinked(cast):
    old = cast.ada.remember("Customers get thirty days to pay an invoice.")
    new = cast.bob.remember("Customers have 30 days to pay invoices.")
    assert outcome(cast, old, new) == "linked"
    assert cast.ada.read(old)["confidence"] == old["confidence"]

    cast.dan.post(f"/memories/{new['id']}/unlink", status=403)
    cast.triage.post(f"/memories/{new['id']}/unlink", status=403)
    cast.bob.post(f"/memories/{new['id']}/unlink")
    assert outcome(cast, old, new) == "apart"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The shop calls the ledger.", "The ledger calls the shop."),
        ("Jon is in the choir.", "John is in the choir."),
        ("The run takes 15 minutes.", "The run takes 1.5 minutes."),
        ("order_id is unique.", "order_uid is unique."),
    ],
)
def test_statements_that_only_look_alike_are_not_linked(cast, old, new):
    assert outcome(cast, cast.ada.remember(old), cast.ada.remember(new)) != "linked"


@pytest.mark.parametrize(
    "wording",
    [
        "Note {}",
        "Acme's private note number {} about billing",
        "Widget {} is blue",
        "paging probe {}",
    ],
)
def test_numbered_things_do_not_replace_each_other(cast, wording):
    for number in range(6):
        cast.ada.remember(wording.format(number))
        settle()
    assert len(cast.ada.texts()) == 6


def test_one_event_does_not_retire_another(cast):
    old, new = (cast.ada.remember(f"The till crashed on {day}.") for day in ("Monday", "Friday"))
    assert outcome(cast, old, new) != "superseded"


def test_a_change_ends_a_fact_and_its_restatement(cast):
    first, second = cast.ada.remember(OLD), cast.ada.remember("The invoice run begins at 06:00.")
    assert outcome(cast, first, second) == "linked"
    cast.ada.remember(NEW)
    settle()
    assert cast.ada.texts() == [NEW]


def test_a_restored_memory_is_not_superseded_again(cast):
    old, new = cast.ada.remember(OLD), cast.ada.remember(NEW)
    assert outcome(cast, old, new) == "superseded"
    cast.ada.post(f"/memories/{old['id']}/restore")
    assert outcome(cast, old, new) == "conflict"


def test_lower_authority_opens_a_conflict_that_a_person_settles(cast):
    old, new = cast.ada.remember(OLD), cast.triage.remember(NEW)
    assert outcome(cast, old, new) == "conflict"
    cast.ada.post(f"/memories/{new['id']}/settle", {"keep": [old["id"], new["id"]]})
    assert outcome(cast, old, new) == "apart"


def test_what_occurred_later_wins_whichever_was_written_first(cast):
    new = cast.ada.remember(NEW)
    settle()
    old = cast.ada.remember(OLD, occurred_at=days_from_now(-30))
    assert outcome(cast, old, new) == "superseded"


@pytest.mark.parametrize(
    ("old_fields", "new_fields"),
    [
        ({"pinned": True}, {}),
        ({"key": "run"}, {}),
        ({"kind": "constraint"}, {}),
        ({}, {"kind": "plan"}),
        ({}, {"valid_until": days_from_now(30)}),
        ({}, {"valid_from": days_from_now(30)}),
    ],
)
def test_these_changes_go_to_review(cast, old_fields, new_fields):
    old, new = cast.ada.remember(OLD, **old_fields), cast.ada.remember(NEW, **new_fields)
    assert outcome(cast, old, new) == "conflict"


def test_a_ban_retires_no_fact(cast):
    fact = cast.ada.remember("Order confirmations are sent from a background job.")
    ban = cast.ada.remember("Do not send order confirmations in the background.", kind="rejection")
    assert outcome(cast, fact, ban) != "superseded"


def test_a_memory_that_says_more_is_not_retired_for_one_part(cast):
    old = cast.ada.remember("The invoice run starts at six. Bob watches it.")
    assert outcome(cast, old, cast.ada.remember(NEW)) == "conflict"


def test_an_edit_is_not_undone_by_an_earlier_write(cast):
    old, new = cast.ada.remember("The kettle is broken."), cast.ada.remember(NEW)
    settle()
    cast.ada.patch(f"/memories/{old['id']}", {"version": 1, "text": OLD})
    assert outcome(cast, old, new) == "conflict"


def test_two_peoples_tastes_do_not_conflict(cast):
    assert (
        outcome(cast, cast.ada.remember("I love tea"), cast.bob.remember("I hate tea")) == "apart"
    )


def test_only_memories_with_the_same_readers_meet(cast):
    old = cast.ada.remember(OLD)
    hidden = cast.bob.remember(NEW, restricted=True)
    cast.cleo.remember(NEW)
    cast.eve.remember(NEW, SEARCH)
    cast.zed.remember(NEW)
    assert reconciled(cast.ada, old)[0] | {"outcome": "created"} == old

    newest = cast.bob.remember("The invoice run now starts at 11:00.", restricted=True)
    assert standing(*reconciled(cast.bob, hidden, newest)) == "superseded"
    assert cast.ada.read(old)["version"] == 1


@pytest.mark.parametrize(
    ("old_fields", "new_fields", "expected"),
    [
        ({"labels": {"user_id": "a"}}, {"labels": {"user_id": "a"}}, "superseded"),
        ({"labels": {"user_id": "a"}}, {"labels": {"user_id": "b"}}, "apart"),
        ({"labels": {"user_id": "a"}}, {}, "apart"),
        ({"verbatim": True}, {}, "apart"),
        ({}, {"verbatim": True}, "apart"),
    ],
)
def test_another_programs_records_keep_to_themselves(cast, old_fields, new_fields, expected):
    for text, fields in ((OLD, old_fields), (NEW, new_fields)):
        remember(actor=cast.ada.actor, draft=Draft(scope=BILLING, text=text, **fields))
    settle()
    assert cast.ada.texts() == ([NEW] if expected == "superseded" else sorted([OLD, NEW]))


def test_a_proposal_changes_nothing_until_it_is_approved(cast):
    old, new = cast.ada.remember(OLD), cast.cleo.remember(NEW)
    assert reconciled(cast.ada, old)[0]["status"] == "active"
    cast.ada.post(f"/memories/{new['id']}/approve")
    assert outcome(cast, old, new) == "superseded"


def test_without_the_judge_the_work_waits_and_is_counted(cast, settings):
    old, new = cast.ada.remember(OLD), cast.ada.remember(NEW)
    settings.TEAMLORE_NLI_MODEL = "/no/such/folder"
    settle()
    assert cast.ada.get("/status")["pending"] == 1

    settings.TEAMLORE_NLI_MODEL = ""
    assert outcome(cast, old, new) == "superseded"


@pytest.mark.parametrize("edited", [0, 1])
def test_a_memory_edited_while_it_is_judged_is_left_alone(cast, monkeypatch, edited):
    pair = [cast.ada.remember(OLD), cast.ada.remember(NEW)]
    index.embed_pending()
    relations = judges.relations

    def judge_slowly(memory, others, **options):
        found = relations(memory, others, **options)
        if others:
            change = {"version": 1, "text": "The kettle is broken."}
            cast.ada.patch(f"/memories/{pair[edited]['id']}", change)
        return found

    monkeypatch.setattr(judges, "relations", judge_slowly)
    task.reconcile_pending()
    assert outcome(cast, *pair) == "apart"


def test_an_import_is_judged_within_a_budget_and_its_rows_are_kept(cast, monkeypatch):
    monkeypatch.setattr(neighbours, "IMPORT_SIZE", 40)
    classify, calls = judge.classify, []
    monkeypatch.setattr(judge, "classify", lambda *given: calls.append(given) or classify(*given))
    rows = [f"Shelf {number} holds {number * 7 % 50} boxes." for number in range(80)]
    cast.ada.post("/memories", [{"scope": BILLING, "text": text} for text in [OLD, *rows, NEW]])

    settle()

    assert cast.ada.texts() == sorted([*rows, NEW])
    assert len(calls) <= 10


def says(relation, sure=True):
    return {"comparisons": [{"number": 1, "relation": relation, "sure": sure}]}


@pytest.mark.parametrize(
    ("answer", "new", "expected"),
    [
        (says("replaces"), NEW, "superseded"),
        (says("replaces", sure=False), NEW, "conflict"),
        (says("compatible"), NEW, "apart"),
        (says("restates"), NEW, "apart"),
        (says("restates"), "The invoice run begins at six.", "linked"),
        (says("replaces"), "The invoice run sends about 900 invoices.", "conflict"),
    ],
)
def test_a_language_model_judges_but_retires_nothing_alone(
    cast, language_model, answer, new, expected
):
    language_model.script(answer)
    assert outcome(cast, cast.ada.remember(OLD), cast.ada.remember(new)) == expected
    assert len(language_model.requests) == 1


def test_a_repeat_survives_a_model_that_answers_delete(cast, language_model):
    language_model.script(says("delete"), says("replaces"))
    first = cast.ada.remember(OLD)
    settle()
    second = cast.ada.remember(OLD)
    assert second["id"] == first["id"]
    assert reconciled(cast.ada, first)[0]["status"] == "active"


def test_a_failing_language_model_falls_back_to_the_local_judge(cast, language_model):
    language_model.script(*[says("delete")] * 5)
    assert outcome(cast, cast.ada.remember(OLD), cast.ada.remember(NEW)) == "superseded"
    assert language_model.requests


def test_restricted_text_is_judged_locally(cast, language_model):
    old, new = (cast.ada.remember(text, restricted=True) for text in (OLD, NEW))
    assert outcome(cast, old, new) == "superseded"
    assert not language_model.requests

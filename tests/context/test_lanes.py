import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memory.context import score, select
from tests.cast import BILLING, SEARCH
from tests.context.helpers import (
    admitted,
    admitted_row,
    context,
    days_ago,
    embed,
    remember_all,
    why_skipped,
)


def test_one_call_gives_every_lane_in_order(cast, linked):
    ada = cast.ada
    ada.remember("Invoices are numbered by year.", pinned=True)
    ada.remember("Never write to the production database.", kind="constraint")
    ada.remember("We chose Postgres.", kind="decision", reason="Joins", alternatives=["Mongo"])
    ada.remember("Who owns dunning?", kind="question")
    ada.remember("I like ISO dates.", "person:ada", kind="preference")
    ada.remember("Refunds take five days.", entities=["Stripe"])
    cast.eve.remember("Refunds are searchable by order number.", SEARCH)
    skill = ada.remember("Issue a refund", kind="skill", body="1. Find the charge\n2. Refund it")
    ada.post(f"/memories/{skill['id']}/approve")
    ada.post("/documents", {"scope": BILLING, "title": "Terms", "text": "Refunds go to the card."})
    ada.say("old", "A customer asked for a refund.", extract=False)
    ada.say("now", "Good morning", extract=False)
    embed()
    own = [{"name": "scratch", "text": "Charge ch_1 is next."}]
    reply = context(ada, "Issue a refund", conversation="now", lanes=own)
    assert list(dict.fromkeys(row["lane"] for row in reply["admitted"])) == [
        *("rules", "pins", "state", "preferences", "recalled", "skills"),
        *("evidence", "messages", "recent", "scratch"),
    ]
    text = reply["text"]
    places = [text.index(row["id"]) for row in reply["admitted"] if row["source"] == "memory"]
    assert places == sorted(places)
    for words in ("Why: Joins", "Not chosen: Mongo", "About: Stripe", "2. Refund it"):
        assert words in text
    assert f"linked from {SEARCH}" in text
    assert reply["entities"] == ["production database", "Postgres", "ISO", "Stripe"]


def test_organisation_rules_lead_then_local_then_linked(cast, linked):
    far = cast.eve.remember("No regular expressions in queries.", SEARCH, kind="constraint")
    local = cast.ada.remember("No floats for money.", kind="constraint")
    top = cast.ada.remember("Do not use MongoDB.", "org", kind="rejection")
    assert admitted(context(cast.dan), "rules") == [top["id"], local["id"], far["id"]]
    cast.eve.delete(f"/links/{linked['id']}")
    assert far["id"] not in str(context(cast.dan))


def test_it_holds_nothing_from_other_projects_or_that_is_not_in_force(cast):
    ada = cast.ada
    ada.post("/projects", {"slug": "other"})
    ada.remember("Never use tabs.", "project:other", kind="constraint")
    cast.cleo.remember("Never use spaces.", kind="constraint")
    ada.remember("Freeze in June.", kind="plan", valid_until=days_ago(1), occurred_at=days_ago(9))
    ada.remember("Freeze in July.", kind="plan", valid_from=days_ago(-1))
    ada.remember("I like tabs.", kind="preference", labels={"user_id": "a customer"})
    done = ada.remember("Pick an indentation", kind="task")
    ada.post(f"/memories/{done['id']}/resolve")
    reply = context(ada)
    assert reply["admitted"] == reply["skipped"] == []


def test_when_rules_overflow_the_nearest_go_first_and_the_rest_are_counted(cast):
    ada = cast.ada
    others = [f"Keep meeting room {number} tidy." for number in range(60)]
    remember_all(ada, others[:30], kind="constraint")
    near = ada.remember("Schema changes to the database need a backup.", kind="constraint")
    remember_all(ada, others[30:], kind="constraint")
    rest = [
        ada.remember("The orders table has nine million rows."),
        ada.remember("Office hours are nine to five.", pinned=True),
        ada.remember("Send the invoices", kind="task"),
    ]
    embed()
    reply = context(ada, "migrate the orders table", budget=800)
    rules = admitted(reply, "rules")
    assert rules[0] == near["id"]
    assert f"\n{61 - len(rules)} more rules were left out" in reply["text"]
    assert sum(row["reason"] == "over_budget" for row in reply["skipped"]) == 61 - len(rules)
    assert {memory["id"] for memory in rest} <= set(admitted(reply))


def test_the_rule_finder_runs_only_when_rules_overflow(cast, monkeypatch):
    rule_vectors, calls = score.rule_vectors, []
    monkeypatch.setattr(
        score, "rule_vectors", lambda texts: calls.append(texts) or rule_vectors(texts)
    )
    remember_all(cast.ada, [f"Keep room {number} tidy." for number in range(20)], kind="constraint")
    diet = cast.ada.remember("Nobody on the team eats shellfish.", kind="constraint")
    task = "Order prawn linguine for the planning dinner"
    assert len(admitted(context(cast.ada, task), "rules")) == 21
    assert calls == []
    assert admitted(context(cast.ada, task, budget=300), "rules")[0] == diet["id"]
    assert len(calls) == 1


def test_rules_past_the_most_that_are_read_are_still_counted(cast, monkeypatch):
    monkeypatch.setattr(select, "MOST_RULES", 3)
    remember_all(cast.ada, [f"Keep room {number} tidy." for number in range(5)], kind="constraint")
    assert "2 more rules were left out" in context(cast.ada)["text"]


def test_one_huge_record_starves_no_other_lane(cast):
    huge = cast.ada.remember("A long policy. " * 5000, pinned=True)
    task = cast.ada.remember("Send the invoices", kind="task")
    own = [{"name": "notes", "text": "Draft. " * 5000}, {"name": "plan", "text": "Step two."}]
    reply = context(cast.ada, budget=1000, reserve=400, lanes=own)
    assert admitted(reply) == [huge["id"], task["id"], "notes", "plan"]
    assert [row["truncated"] for row in reply["admitted"]] == [True, False, True, False]
    assert 550 < reply["tokens"] <= 600


def test_a_long_memory_is_whole_when_there_is_room(cast):
    text = "One more clause of the policy. " * 150
    cast.ada.remember(text, pinned=True)
    assert text.strip() in context(cast.ada)["text"]


def test_weak_matches_do_not_pad_it(cast):
    dishes = ["Rest the dough overnight.", "Salt the pasta water.", "Always sear the steak first."]
    remember_all(cast.ada, dishes)
    cast.ada.say("kitchen", *dishes, extract=False)
    embed()
    assert context(cast.ada, "Upgrade the Kubernetes ingress controller")["admitted"] == []


def test_an_old_shortened_memory_shows_both_flags(cast):
    text = "The ledger was migrated by hand. " * 400
    memory = cast.ada.remember(text, occurred_at=days_ago(900), confidence=0.6)
    embed()
    reply = context(cast.ada, "How was the ledger migrated?", budget=400)
    row = admitted_row(reply, memory)
    assert (row["stale"], row["truncated"], row["temperature"]) == (True, True, "cold")
    assert (row["scope"], row["confidence"], row["url"]) == (BILLING, 0.6, memory["url"])
    assert "may be stale" in reply["text"]
    assert "[shortened]" in reply["text"]


def test_a_long_message_is_shortened_to_the_passage_that_matched(cast):
    filler = "We went over the agenda once more. " * 200
    cast.ada.say("long", f"{filler}\n\nThe vault code is ZX-4471.\n\n{filler}", extract=False)
    embed()
    assert "ZX-4471" in context(cast.ada, "vault code ZX-4471", budget=600)["text"]


def test_the_same_state_gives_the_same_text_and_the_standing_lanes_a_common_start(cast):
    ada = cast.ada
    remember_all(ada, ["No floats for money.", "Never deploy at night."], kind="constraint")
    remember_all(ada, ["Deploy the worker", "Round the totals"], kind="task")
    remember_all(ada, ["Totals are kept in cents.", "The worker is deployed with Helm."])
    embed()
    money, deploy = (context(ada, task)["text"] for task in ("money totals", "deploy the worker"))
    assert context(ada, "money totals")["text"] == money != deploy
    assert money.partition("## Recalled")[0] == deploy.partition("## Recalled")[0]


def test_a_repeat_is_given_once_and_a_conflict_is_marked(cast):
    ada = cast.ada
    twins = [ada.remember("The launch party is at the docks.", scope) for scope in (BILLING, "org")]
    ada.remember("The launch is in May.", key="launch")
    cast.triage.remember("The launch is in June.", key="launch")
    embed()
    reply = context(ada, "the launch")
    (repeat,) = [twin for twin in twins if twin["id"] not in admitted(reply)]
    assert why_skipped(reply, repeat) == "duplicate"
    assert "disputed) The launch is in May." in reply["text"]
    assert "unconfirmed, disputed) The launch is in June." in reply["text"]


def test_switching_topic_unloads_the_old_one_and_keeps_the_rules(cast):
    ada = cast.ada
    rule = ada.remember("No floats for money.", kind="constraint", topic="tax")
    old = ada.remember("File the return", kind="task", topic="tax")
    new = ada.remember("Mira starts on the third floor.", topic="Hiring")
    embed()
    assert admitted(context(ada, topic="tax")) == [rule["id"], old["id"]]
    reply = context(ada, topic="hiring")
    assert admitted(reply) == [rule["id"], new["id"]]
    assert why_skipped(reply, old) == "other_topic"


def test_the_number_of_queries_does_not_grow_with_the_store(cast):
    counts = []
    # In both stores the rules overflow, which costs one read of their vectors.
    for size in (10, 40):
        for kind in ("constraint", "task", "fact", "decision", "skill"):
            texts = [f"The ledger's {kind} number {size}-{number}" for number in range(size)]
            remember_all(cast.ada, texts, kind=kind, entities=["Ledger"])
        embed()
        # This also takes in the new rules, which would otherwise be looked at for notices.
        cast.ada.post("/notices")
        with CaptureQueriesContext(connection) as queries:
            context(cast.ada, "Audit the ledger", budget=300)
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize(
    "fields, cause",
    [
        ({"budget": 10}, "nothing fits"),
        ({"budget": -5}, "nothing fits"),
        ({"budget": 500, "reserve": 500}, "nothing fits"),
        ({"reserve": -1}, "reserve"),
        ({"tier": 4}, "tier"),
        ({"window": {"used": 5, "size": 0}}, "size"),
        ({"window": {"used": 5}}, "size"),
        ({"lanes": [{"name": "a", "text": "x"}] * 2}, "same name"),
        ({"lanes": ["x"]}, "lanes"),
        ({"task": "word " * 60_000}, "task"),
    ],
)
def test_bad_input_is_named(cast, fields, cause):
    assert cause in context(cast.ada, status=400, **fields)["detail"]

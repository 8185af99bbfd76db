"""What matters to a task is brought up, though it shares few of its words."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.context.helpers import admitted, admitted_row, context, days_ago, embed, remember_all


def day(ahead):
    return timezone.now() + timedelta(days=ahead)


@pytest.mark.parametrize(
    "text, age, is_due",
    [
        ("The permit expires next month.", 0, True),
        ("The permit expires next month.", 400, False),
        (f"The permit is valid until {day(20):%Y-%m-%d}.", 400, True),
        (f"The permit expires in {day(20):%B %Y}.", 400, True),
        (f"The permit lapsed on {day(-5):%d %B %Y}.", 0, True),
        (f"The permit expires on {day(900):%d %B %Y}.", 0, False),
        ("The permit expired in 2019.", 0, False),
    ],
)
def test_a_deadline_in_words_counts_from_when_it_was_said(cast, text, age, is_due):
    memory = cast.ada.remember(text, occurred_at=days_ago(age))
    embed()
    assert admitted(context(cast.ada, "Refactor the parser")) == [memory["id"]] * is_due


def test_why_follows_the_causes_back_to_the_incident_and_stops_at_a_hidden_one(cast):
    ada = cast.ada
    incident = ada.remember("A squirrel chewed through the fibre.")
    outage = ada.remember("Look into the dark weekend", kind="task", caused_by=[incident["id"]])
    review = ada.remember("The board asked for resilience.", caused_by=[outage["id"]])
    ada.remember("We run in two regions.", kind="decision", caused_by=[review["id"]])
    ada.post(f"/memories/{outage['id']}/resolve")
    embed()
    reply = context(cast.dan, "Why do we run in two regions?")
    assert admitted(reply, "important") == [review["id"], outage["id"], incident["id"]]
    assert "cause" in admitted_row(reply, incident)["reasons"]
    assert admitted(context(cast.dan, "Run it in two regions"), "important") == [review["id"]]

    ada.patch(f"/memories/{outage['id']}", {"version": 2, "restricted": True})
    reply = context(cast.dan, "Why do we run in two regions?")
    assert admitted(reply, "important") == [review["id"]]


def test_a_lifted_rule_that_was_a_cause_is_not_served_as_a_rule(cast):
    rule = cast.ada.remember("No spending until the audit is over.", kind="constraint")
    cast.ada.remember("We run in one region.", caused_by=[rule["id"]])
    cast.ada.post(f"/memories/{rule['id']}/resolve")
    reply = context(cast.ada, "Why do we run in one region?")
    assert admitted_row(reply, rule)["lane"] == "important"
    assert "constraint, resolved" in reply["text"]


@pytest.mark.parametrize("entities", [[], ["Quillon"]])
def test_a_rare_name_leads_on_and_a_common_one_does_not(cast, entities):
    cast.ada.remember("Our envelopes are printed by Quillon.", entities=entities)
    fire = cast.ada.remember("Quillon had a fire.", entities=entities)
    embed()
    assert (
        "shared_entity" in admitted_row(context(cast.ada, "Order more envelopes"), fire)["reasons"]
    )
    remember_all(cast.ada, [f"Quillon won award {n}." for n in range(9)], entities=entities)
    embed()
    assert fire["id"] not in admitted(context(cast.ada, "Order more envelopes"))

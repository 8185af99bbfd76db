"""A round of sockets gives each exactly what it would be given by polling."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.sockets import load_actors
from lorecore.errors import Unauthenticated
from memory.access import sql
from memory.api import batches
from permissions.roles import Role
from tests.cast import BILLING, SEARCH


def subscriber(caller):
    return batches.Subscriber({"host": "localhost", "authorization": f"Bearer {caller.token}"}, 0)


def one_round(cast, subscribers):
    return batches.read_batch(cast.organisation, load_actors, subscribers)


def heard(cast, subscribers):
    """Each one's events, over as many rounds as they take."""
    events = [[] for _ in subscribers]
    has_more = True
    while has_more:
        deliveries = one_round(cast, subscribers)
        for each, own, delivery in zip(subscribers, events, deliveries, strict=True):
            own += map(json.loads, delivery.frames)
            each.sequence = delivery.sequence
        has_more = any(delivery.has_more for delivery in deliveries)
    return events


def objects(events):
    return [event["object"] for event in events if event["type"] == "memory.created"]


@pytest.mark.parametrize("most_events", [20, batches.MOST_EVENTS])
@pytest.mark.parametrize("most_values", [0, sql.MOST_COLUMNS])
def test_each_hears_what_it_would_poll(cast, monkeypatch, most_events, most_values):
    monkeypatch.setattr(batches, "MOST_EVENTS", most_events)
    monkeypatch.setattr(sql, "MOST_COLUMNS", most_values)
    callers = [cast.ada, cast.bob, cast.cleo, cast.dan, cast.eve, cast.triage, cast.helper]
    callers += [cast.ada.with_token(scopes=["org"]), cast.person("fay", Role.READER)]
    cast.ada.remember("Invoices go out on Fridays")
    cast.cleo.remember("A proposal")
    cast.helper.say("monday", "A private word")
    cast.triage.say("tuesday", "Another")
    cast.eve.remember("Search uses trigrams", SEARCH)
    secret = cast.ada.remember("The audit is in May", restricted=True)
    cast.ada.grant("person:dan", "reader", memory=secret["id"])
    cast.eve.grant("person:bob", "reader", scope=SEARCH)

    polled = [caller.get("/events?limit=200")["results"] for caller in callers]
    assert len({json.dumps(events) for events in polled}) == len(callers)
    assert heard(cast, list(map(subscriber, callers))) == polled


def test_a_kept_rule_follows_every_change_of_rights(cast):
    eve = [subscriber(cast.eve)]

    def hears(**fields):
        memory = cast.ada.remember(f"Note {eve[0].sequence}", verbatim=True, **fields)
        return memory["id"] in objects(heard(cast, eve)[0])

    assert not hears()
    grant = cast.ada.grant("person:eve", "reader", scope=BILLING)
    assert hears()
    cast.ada.delete(f"/grants/{grant['id']}")
    assert not hears()
    single = cast.ada.remember("For Eve alone", restricted=True)
    cast.ada.grant("person:eve", "reader", memory=single["id"])
    assert objects(heard(cast, eve)[0]) == [single["id"]]


def test_an_ended_token_fails_alone(cast):
    subscribers = [subscriber(cast.dan), subscriber(cast.bob)]
    cast.dan.delete(f"/tokens/{cast.dan.actor.token_id}")
    memory = cast.ada.remember("Invoices go out on Fridays")
    refused, delivery = one_round(cast, subscribers)
    assert isinstance(refused, Unauthenticated)
    assert objects(map(json.loads, delivery.frames)) == [memory["id"]]


def test_more_sockets_take_no_more_queries(cast):
    agents = [cast.agent(f"agent-{number}", cast.ada, Role.READER) for number in range(6)]
    cast.ada.remember("Invoices go out on Fridays")

    def queries(callers):
        with CaptureQueriesContext(connection) as made:
            assert all(each.frames for each in one_round(cast, list(map(subscriber, callers))))
        return len(made)

    assert queries(agents[:1]) == queries(agents[1:])

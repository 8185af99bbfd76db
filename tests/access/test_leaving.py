"""When people and agents leave or change hands, nobody gains access and nothing is lost."""

import pytest

from tests.cast import BILLING, SEARCH


def restrict(caller, memory, restricted=True):
    version = caller.read(memory)["version"]
    return caller.patch(f"/memories/{memory['id']}", {"version": version, "restricted": restricted})


def grant_of(caller, principal, memory):
    rows = caller.get(f"/grants?memory={memory['id']}")["results"]
    return next(row["id"] for row in rows if row["principal"] == principal)


def test_a_second_restriction_keeps_what_was_shared_and_drops_whoever_made_the_first(cast):
    memory = cast.ada.remember("The audit starts in May")
    restrict(cast.bob, memory)
    cast.ada.post("/teams", {"slug": "ops", "members": [cast.cleo.actor.label]})
    cast.ada.grant("team:ops", "reader", memory=memory["id"])
    restrict(cast.ada, memory, False)
    cast.ada.grant(cast.dan.actor.label, "reader", memory=memory["id"])
    restrict(cast.ada, memory)
    cast.bob.read(memory, status=404)
    cast.cleo.read(memory)
    cast.dan.read(memory)
    cast.ada.read(memory)


def test_restricting_does_not_let_an_author_back_in(cast):
    memory = cast.bob.remember("The audit starts in May")
    role = cast.ada.grant("person:bob", "writer")
    cast.ada.delete(f"/grants/{role['id']}")
    restrict(cast.ada, memory)
    cast.bob.read(memory, status=404)


def test_the_last_reader_of_a_restricted_memory_cannot_be_removed(cast):
    memory = cast.ada.remember("The audit starts in May", restricted=True)
    own = grant_of(cast.ada, "person:ada", memory)
    assert cast.ada.delete(f"/grants/{own}", status=409)["code"] == "last_reader"
    cast.ada.grant(cast.bob.actor.label, "reader", memory=memory["id"])
    cast.ada.delete(f"/grants/{own}")
    cast.ada.read(memory, status=404)
    cast.bob.read(memory)


@pytest.mark.parametrize(("heir", "taker", "other"), [("dan", "dan", "ada"), ("eve", "ada", "eve")])
def test_what_only_a_leaver_read_goes_to_the_heir_or_the_admins(cast, heir, taker, other):
    taker, other = getattr(cast, taker), getattr(cast, other)
    alone = cast.helper.remember("The audit starts in May", restricted=True)
    own = cast.bob.remember("My own aside", "person:bob", restricted=True)
    shared = cast.bob.remember("The audit ends in June")
    restrict(cast.person("fay", role=cast.bob.actor.role_on(cast.billing)), shared)
    cast.ada.delete(f"/people/bob?heir={heir}")
    taker.read(alone)
    other.read(alone, status=404)
    for memory in (own, shared):
        taker.read(memory, status=404)


@pytest.mark.parametrize("how", ["emptied", "removed"])
def test_what_only_a_team_read_goes_to_the_admins(cast, how):
    memory = cast.ada.remember("The audit starts in May", restricted=True)
    cast.ada.post("/teams", {"slug": "ops", "members": [cast.dan.actor.label]})
    cast.ada.grant("team:ops", "reader", memory=memory["id"])
    cast.ada.delete(f"/grants/{grant_of(cast.ada, 'person:ada', memory)}")
    cast.ada.read(memory, status=404)
    if how == "emptied":
        cast.ada.patch("/teams/ops", {"members": []})
    else:
        cast.ada.delete("/teams/ops")
    cast.ada.read(memory)
    cast.dan.read(memory, status=404)


@pytest.mark.parametrize("how", ["reassigned", "removed"])
def test_what_only_an_agent_read_goes_to_its_owner(cast, how):
    memory = cast.triage.remember("The audit starts in May", restricted=True)
    if how == "reassigned":
        cast.ada.patch("/agents/triage", {"owner": cast.bob.actor.label})
    else:
        cast.ada.delete("/agents/triage")
    cast.ada.read(memory)
    cast.bob.read(memory, status=404)


@pytest.mark.parametrize("how", ["offboarded", "reassigned"])
def test_an_heir_reads_nothing_new_through_an_agent(cast, how):
    ledger = cast.helper.remember("Refunds take three days")
    ranking = cast.eve.remember("Ranking is by recency", SEARCH)
    cast.ada.post("/teams", {"slug": "ops", "members": ["agent:helper"]})
    cast.eve.grant("team:ops", "reader", scope=SEARCH)
    cast.helper.read(ledger)
    heir = cast.person("fay")
    if how == "offboarded":
        cast.ada.delete("/people/bob?heir=fay")
    else:
        cast.ada.patch("/agents/helper", {"owner": "fay"})
    inherited = heir.with_token(agent="helper")
    inherited.read(ledger, status=404)
    inherited.read(ranking, status=404)
    told = [one["type"] for one in cast.ada.get("/events?limit=200")["results"]]
    assert "grant.limited" in told
    cast.ada.grant("person:fay", "writer")
    inherited.remember("Refunds need a receipt", BILLING, status=201)


def test_an_address_belongs_to_one_member(cast):
    taken = {"username": "fay", "email": "ADA@acme.test"}
    assert cast.ada.post("/people", taken, status=409)["code"] == "email_taken"
    cast.ada.get("/people/fay", status=404)
    bob = cast.bob.actor.principal
    cast.ada.patch("/people/bob", {"email": "ada@acme.test"}, status=409)
    cast.ada.patch("/people/bob", {"email": bob.email.upper()})
    cast.ada.delete("/people/bob")
    cast.ada.post("/people", {"username": "fay", "email": bob.email}, status=201)

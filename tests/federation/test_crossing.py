"""What crosses a link and what does not, through every way of reading."""

import json

import pytest

from tests.cast import BILLING, SEARCH, settle

MOBILE = "project:mobile"
QUESTION = "zorblat ledger"
REJECTION = "Do not use MongoDB for the zorblat ledger."


def everything(caller, scope=SEARCH):
    """All that a caller can read in a scope, as one text."""
    replies = [
        caller.get("/memories?status=active,proposed,archived,superseded,resolved&limit=200"),
        caller.get(f"/memories?scope={scope}"),
        caller.get("/entities"),
        caller.get("/conversations"),
        caller.get("/documents"),
        caller.get("/events?limit=200"),
        caller.post("/recall", {"query": QUESTION, "archived": True, "limit": 50}),
        caller.post("/recall", {"query": QUESTION, "scopes": [scope], "as_of": "2020-06-01"}),
        caller.post("/check", {"action": "Use MongoDB for the zorblat ledger", "scopes": [scope]}),
        caller.post("/context", {"scope": scope, "task": QUESTION, "tier": 3, "budget": 20_000}),
    ]
    return json.dumps(replies)


def recalled(caller, **fields):
    results = caller.post("/recall", {"query": QUESTION, **fields})["results"]
    return {(result["scope"], result["text"]) for result in results}


def test_a_rejection_in_one_project_warns_an_agent_in_a_linked_one(cast, link):
    rejection = cast.bob.remember(REJECTION, kind="rejection", reason="It lacks transactions.")
    cast.eve.post("/agents", {"slug": "scout"})
    cast.eve.grant("agent:scout", "writer", scope=SEARCH)
    scout = cast.eve.with_token(agent="scout", default_scope=SEARCH)
    plan = {"action": "I will store the zorblat ledger in MongoDB."}
    assert scout.post("/check", plan)["verdict"] == "clear"
    made = link(kinds=["rejection"])
    settle()

    checked = scout.post("/check", plan)
    match = checked["matches"][0]
    assert checked["verdict"] != "clear"
    assert (match["id"], match["scope"], match["author"]) == (
        rejection["id"],
        BILLING,
        "person:bob",
    )
    assert recalled(scout) == {(BILLING, REJECTION)}
    context = scout.post("/context", {"scope": SEARCH})
    assert (rejection["id"], BILLING) in [(row["id"], row["scope"]) for row in context["admitted"]]
    (line,) = [line for line in context["text"].splitlines() if REJECTION in line]
    assert "billing" in line

    cast.ada.delete(f"/links/{made['id']}")
    assert scout.post("/check", plan)["verdict"] == "clear"
    assert rejection["id"] not in everything(scout) + json.dumps(scout.get("/traces"))
    assert "MongoDB for" not in json.dumps(scout.get(f"/traces/{checked['trace']}"))


def test_the_organisations_rules_lead_then_local_ones_then_linked_ones(cast, link):
    link()
    linked = cast.ada.remember("Never refund in cash.", kind="constraint", importance=1)
    local = cast.eve.remember("Keep queries under 50 ms.", SEARCH, kind="constraint")
    wide = cast.ada.remember("Never log card numbers.", "org", kind="constraint", importance=0.1)
    admitted = cast.eve.post("/context", {"scope": SEARCH})["admitted"]
    assert [row["id"] for row in admitted] == [wide["id"], local["id"], linked["id"]]


def test_only_open_active_memories_of_the_chosen_kinds_cross(cast, link):
    link(kinds=["fact", "rejection", "task"])
    ada, secret = cast.ada, "The zorblat ledger quokka"
    about = {"entities": ["Quokka"]}
    old = ada.remember(f"{secret} was old", key="slot", occurred_at="2020-01-01", **about)
    hidden = [
        old,
        ada.remember(f"{secret} is restricted", kind="rejection", restricted=True, **about),
        ada.remember(f"{secret} is decided", kind="decision", **about),
        ada.remember(f"{secret} is summarised", kind="summary", **about),
        ada.remember(f"{secret} is an episode", kind="episode", **about),
        cast.cleo.remember(f"{secret} is proposed", **about),
        archived := ada.remember(f"{secret} is archived", **about),
        resolved := ada.remember(f"{secret} is resolved", kind="task", **about),
    ]
    ada.delete(f"/memories/{archived['id']}")
    ada.post(f"/memories/{resolved['id']}/resolve")
    said = ada.say("standup", f"{secret} is said", shared=True, extract=False)
    document = ada.post("/documents", {"scope": BILLING, "title": "Quokka", "text": secret})
    edited = ada.remember(f"{secret} was edited", key="slot", caused_by=[hidden[2]["id"]])
    ada.patch(f"/memories/{edited['id']}", {"version": 1, "text": "The zorblat ledger is open"})
    settle()

    seen = everything(cast.eve) + json.dumps(cast.eve.read(edited))
    assert "The zorblat ledger is open" in seen
    assert "quokka" not in seen.lower()
    for memory in hidden:
        assert memory["id"] not in seen
        cast.eve.read(memory, status=404)
    cast.eve.get(f"/memories/{edited['id']}/history", status=403)
    cast.eve.get(f"/memories/{edited['id']}/access", status=403)
    cast.eve.get(f"/conversations/{said['conversation']}/messages", status=404)
    cast.eve.get(f"/documents/{document['id']}", status=404)


def test_a_linked_memory_is_read_only(cast, link):
    link()
    memory = cast.ada.remember(REJECTION, kind="rejection", key="store")
    path = f"/memories/{memory['id']}"
    eve = cast.eve
    eve.patch(path, {"version": 1, "text": "Use MongoDB."}, status=403)
    eve.delete(path, status=403)
    for verb in ("resolve", "erase", "restore", "approve", "decline"):
        eve.post(f"{path}/{verb}", status=403)
    eve.remember("Use MongoDB.", status=403)
    eve.remember("Use MongoDB.", SEARCH, supersedes=[memory["id"]], status=403)
    eve.grant("person:eve", "writer", memory=memory["id"], status=403)
    eve.post("/jobs", {"name": "federate", "scope": BILLING}, status=403)
    eve.remember("Use MongoDB for the zorblat ledger.", SEARCH, kind="rejection", key="store")
    assert eve.remember(REJECTION, SEARCH, kind="rejection")["outcome"] == "created"
    settle()
    for bulk in ("/memories/archive", "/erasures"):
        eve.post(bulk, {"kind": ["rejection"]})
    assert cast.ada.read(memory) | {"outcome": "created"} == memory


def test_nothing_travels_backwards_or_two_hops(cast, link, fay):
    link()
    link(SEARCH, MOBILE, by=cast.eve, to=fay)
    far = cast.ada.remember(REJECTION, kind="rejection", entities=["Quokka"])
    cast.eve.remember("The zorblat ledger is indexed nightly.", SEARCH, caused_by=[far["id"]])
    settle()
    assert {scope for scope, _ in recalled(cast.eve)} == {BILLING, SEARCH}
    assert {scope for scope, _ in recalled(cast.dan)} == {BILLING}
    for fields in ({}, {"scopes": [MOBILE]}, {"scopes": [SEARCH]}):
        assert {scope for scope, _ in recalled(fay, **fields)} == {SEARCH}
    assert far["id"] not in everything(fay, MOBILE)
    fay.post("/recall", {"query": QUESTION, "scopes": [BILLING]}, status=404)
    # Someone who is in the middle project too still gets one hop from the scope that they name.
    fay.grant("person:eve", "reader", scope=MOBILE)
    assert {scope for scope, _ in recalled(cast.eve, scopes=[MOBILE])} == {SEARCH}


def test_a_cycle_gives_each_memory_once(cast, link, fay):
    admins = {BILLING: cast.ada, SEARCH: cast.eve, MOBILE: fay}
    for source, target in [
        (BILLING, SEARCH),
        (SEARCH, BILLING),
        (SEARCH, MOBILE),
        (MOBILE, BILLING),
    ]:
        link(source, target, by=admins[source], to=admins[target])
    for scope, admin in admins.items():
        admin.remember(f"The zorblat ledger of {scope}", scope)
        admin.post("/jobs", {"name": "federate", "scope": scope})
    settle()
    expected = {BILLING: list(admins), SEARCH: [BILLING, SEARCH], MOBILE: [SEARCH, MOBILE]}
    for scope, admin in admins.items():
        results = admin.post("/recall", {"query": QUESTION, "scopes": [scope]})["results"]
        assert sorted(result["scope"] for result in results) == sorted(expected[scope])
        assert [job["state"] for job in admin.get("/jobs")["results"]] == ["done"]


@pytest.mark.parametrize(
    ("agent_in", "token", "sees"),
    [
        (None, {"scopes": [SEARCH]}, True),
        (None, {"scopes": [SEARCH], "role": "reader"}, True),
        (None, {"scopes": ["org", "person:eve"]}, False),
        (SEARCH, {"agent": "scout"}, True),
        (SEARCH, {"agent": "scout", "for_me": True}, True),
        (SEARCH, {"agent": "scout", "for_me": True, "scopes": ["org"]}, False),
        (None, {"agent": "scout", "for_me": True}, False),
    ],
)
def test_a_token_follows_a_link_only_from_a_scope_that_it_reaches(
    cast, link, agent_in, token, sees
):
    link()
    cast.ada.remember(REJECTION, kind="rejection")
    cast.eve.post("/agents", {"slug": "scout"})
    if agent_in:
        cast.eve.grant("agent:scout", "writer", scope=agent_in)
    caller = cast.eve.with_token(**token)
    assert bool(caller.texts()) == bool(recalled(caller)) == sees


def test_an_agent_for_a_person_reads_across_a_link_only_what_both_may(cast, link):
    link(kinds=["rejection"])
    cast.ada.remember(REJECTION, kind="rejection")
    cast.ada.remember("The zorblat ledger is large.")
    for owner, slug in ((cast.person("gus"), "loner"), (cast.eve, "both")):
        owner.post("/agents", {"slug": slug})
        cast.eve.grant(f"agent:{slug}", "writer", scope=SEARCH)
        cast.ada.grant(f"agent:{slug}", "writer")
        for_me = owner.with_token(agent=slug, for_me=True)
        assert len(owner.with_token(agent=slug).texts()) == 2
        assert for_me.texts() == ([REJECTION] if slug == "both" else [])


def test_erasure_reaches_the_linked_project(cast, link):
    link()
    memory = cast.ada.remember("The zorblat ledger's password is quokka.")
    trace = cast.eve.post("/recall", {"query": QUESTION})["trace"]
    assert "quokka" in json.dumps(cast.eve.get(f"/traces/{trace}"))
    cast.ada.post(f"/memories/{memory['id']}/erase")
    assert "quokka" not in everything(cast.eve) + json.dumps(cast.eve.get(f"/traces/{trace}"))


@pytest.mark.parametrize("path", ["/memories/archive", "/erasures"])
def test_a_bulk_change_stays_out_of_linked_projects(cast, link, path):
    cast.ada.grant("person:eve", "admin")
    link()
    cast.ada.remember("Billing's own")
    cast.eve.remember("Search's own", SEARCH)
    cast.eve.post(path, {"scope": SEARCH})
    assert cast.eve.texts() == ["Billing's own"]

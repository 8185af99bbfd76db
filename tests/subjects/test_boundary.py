"""A call sees the subject that it names and the general records, and changes only the subject's."""

import pytest

from tests.cast import BILLING, settle
from tests.subjects.helpers import IN_BILLING, context, logged, profile, recalled, store_everything
from tests.upkeep.helpers import run

LISTS = ("memories", "conversations", "documents", "entities", "traces", "events")


def test_a_call_sees_its_subject_and_the_general_records(cast):
    agent = cast.triage
    agent.remember("A parcel takes two days")
    store_everything(agent, "ann", "Oslo")
    store_everything(agent, "ben", "Lima")
    assert recalled(agent, "parcel") == ["A parcel takes two days"]
    assert recalled(agent, "parcel", subject="ann", sources=["memory", "message"]) == [
        "A parcel takes two days",
        "My parcel is in Oslo",
        "The parcel went to Oslo",
    ]
    for name in LISTS[:-1]:
        theirs = str(agent.get(f"/{name}?subject=ann")["results"])
        assert theirs != "[]" and "Lima" not in theirs and "'ben'" not in theirs, name
        for caller in (agent, cast.ada):
            general = str(caller.get(f"/{name}"))
            assert not any(word in general for word in ("Oslo", "Lima", "'ann'")), name


def test_the_feed_has_a_subjects_events_only_when_they_are_named(cast):
    ids = store_everything(cast.triage, "ann", "Oslo")
    del ids["trace"]
    for query, expected in (("", set()), ("subject=ben", set()), ("subject=ann", {*ids.values()})):
        seen = {row["object"] for row in cast.ada.get(f"/events?limit=200&{query}")["results"]}
        assert seen & {*ids.values()} == expected


def test_repeats_and_keys_are_each_subjects_own(cast):
    rows = [
        {"scope": BILLING, "text": text, "key": "city", **({"subject": who} if who else {})}
        for who, text in [("ann", "Oslo"), ("ben", "Oslo"), ("", "Oslo"), ("ann", "Rome")]
    ]
    results = cast.triage.post("/memories", [*rows, rows[1]])["results"]
    assert [(row["subject"], row["outcome"], row["status"]) for row in results] == [
        ("ann", "created", "superseded"),
        ("ben", "created", "active"),
        (None, "created", "active"),
        ("ann", "created", "active"),
        ("ben", "duplicate", "active"),
    ]
    assert results[3]["supersedes"] == [results[0]["id"]]


def test_nothing_is_tied_across_subjects(cast):
    general = cast.ada.remember("Refunds take nine days")["id"]
    bens = cast.ada.remember("Ben had a refund", subject="ben")["id"]
    for tie in ("supersedes", "caused_by"):
        cast.ada.remember("A refund", subject="ann", status=400, **{tie: [general]})
        cast.ada.remember("A refund", subject="ann", status=404, **{tie: [bens]})
        cast.ada.remember("A refund", status=404, **{tie: [bens]})
    cast.ada.post("/promotions", {"memory": bens, "target": "org"}, status=404)
    cast.ada.patch(f"/memories/{general}", {"version": 1, "subject": "ann"}, status=403)
    cast.ada.patch(f"/memories/{bens}", {"version": 1, "subject": "ann"}, status=404)


def test_an_id_in_another_project_is_somebody_else(cast):
    ada = cast.ada
    ada.post("/projects", {"slug": "shop"})
    link = ada.post("/links", {"source": "project:shop", "target": BILLING})
    ada.post(f"/links/{link['id']}/accept")
    for scope in (BILLING, "project:shop", "org"):
        ada.remember(f"A parcel of {scope}", scope, subject=7, pinned=True)
    assert recalled(ada, "parcel", subject="7") == [f"A parcel of {BILLING}"]
    assert context(ada, subject="7")["text"].count("A parcel") == 1
    refusal = ada.post("/recall", {"query": "parcel", "subject": "7"}, status=400)
    assert refusal["code"] == "ambiguous_subject"
    bound = ada.with_token(subject="7", default_scope=BILLING)
    assert bound.texts() == [f"A parcel of {BILLING}"]
    bound.get("/memories?scope=project:shop&subject=7")
    assert "shop" not in str(bound.texts("scope=project:shop"))


def test_an_id_opens_a_record_for_its_author_and_for_an_admin_who_is_logged(cast):
    ids = store_everything(cast.triage, "ann", "Oslo")
    paths = [f"/memories/{ids['memory']}", f"/documents/{ids['document']}"]
    for path in [*paths, f"/conversations/{ids['conversation']}"]:
        assert cast.triage.get(path)["subject"] == "ann"
        cast.bob.get(path, status=404)
        cast.bob.get(f"{path}?subject=ben", status=404)
        cast.bob.get(f"{path}?subject=ann")
        cast.ada.get(path)
    assert [row["actor"] for row in logged(cast.ada, "subject.opened")] == ["person:ada"] * 3
    assert cast.triage.get(f"/traces/{ids['trace']}")["served"]


def test_a_conversation_keeps_its_subject_and_each_subject_has_its_own_keys(cast):
    agent = cast.triage
    first = agent.say("chat", "One", subject="ann", extract=False)["conversation"]
    assert agent.say("chat", "Two", extract=False)["conversation"] == first
    assert agent.say("chat", "Three", subject="ben", extract=False)["conversation"] != first
    assert agent.say("chat", "Whose?", status=400)["code"] == "ambiguous_subject"
    assert agent.get("/conversations/chat?subject=ann")["message_count"] == 2
    general = agent.say("plans", "Ours", extract=False, shared=True)["conversation"]
    assert agent.say(general, "Hers", subject="ann", status=409)["code"] == "subject_fixed"


@pytest.mark.parametrize("subject", ["", " ", "x" * 201, ["ann"], True])
def test_a_bad_id_is_refused_and_never_taken_for_no_subject(cast, subject):
    assert "subject" in cast.ada.remember("Private", subject=subject, status=400)["detail"]
    cast.ada.say("chat", "Private", subject=subject, status=400)
    cast.ada.post("/tokens", {"subject": subject}, status=400)
    cast.ada.get("/memories?subject=", status=400)


def test_a_bound_token_serves_one_subject_and_changes_nothing_general(cast):
    ada = cast.ada
    general = store_everything(ada, None, "Depot")
    bens = store_everything(ada, "ben", "Lima")
    ada.remember("Her own parcel", "person:ada")
    ada.remember("A restricted parcel", restricted=True)
    ada.say("aside", "A parcel in private", extract=False)
    bound = ada.with_token(subject="ann")
    assert bound.remember("Ann's parcel")["subject"] == bound.get("/me")["subject"] == "ann"
    found = bound.post("/recall", {"query": "parcel", "sources": ["memory", "message"]})
    assert sorted(row["text"] for row in found["results"]) == [
        "Ann's parcel",
        "My parcel is in Depot",
        "The parcel went to Depot",
    ]
    assert bound.remember("Ben's", subject="ben", status=403)["code"] == "other_subject"
    profile(bound, "ben", status=403)
    for name, sort in (
        ("memory", "memories"),
        ("conversation", "conversations"),
        ("document", "documents"),
    ):
        bound.get(f"/{sort}/{bens[name]}", status=404)
        bound.delete(f"/{sort}/{general[name]}", status=403)
    bound.post(f"/memories/{general['memory']}/feedback", {"signal": "wrong"}, status=403)
    bound.say("chat", {"role": "assistant", "content": f"See {general['memory']}"}, extract=False)
    assert ada.get(f"/memories/{general['memory']}")["last_used_at"] is None
    assert bound.post("/memories/archive", {"scope": BILLING})["count"] == 1
    for path in ("/people", "/tokens", "/grants", "/cases", f"/subjects?{IN_BILLING}"):
        assert bound.get(path, status=403)["code"] == "bound_token"
    bound.post("/tokens", {}, status=403)
    bound.delete(f"/subjects/ann?{IN_BILLING}", status=403)
    assert len(bound.get("/traces")["results"]) == 1


def test_upkeep_keeps_what_it_makes_of_a_subject_with_that_subject(cast):
    turns = ["My Zorblat parcel never came last week.", "Send the Zorblat parcel again today."]
    cast.triage.say("chat", *turns, subject="ann", shared=True, extract=False)
    for who in (None, "ann"):
        for day in ("Monday", "Friday"):
            cast.ada.remember(f"{'Zorblat' if who else 'Post'} goes on {day}", subject=who)
    settle()
    run(cast.ada, "summarize")
    assert cast.ada.texts("kind=summary")
    assert "Zorblat" not in str(cast.ada.texts())
    assert "Zorblat" in str(cast.ada.texts("kind=episode&subject=ann"))


def test_an_admin_lists_subjects_in_pages_and_it_is_logged(cast):
    store_everything(cast.triage, "ann/1", "Oslo")
    cast.triage.say("only", "Hello", subject="ben", shared=True, extract=False)
    cast.triage.remember("General")
    cast.bob.get(f"/subjects?{IN_BILLING}", status=403)
    first = cast.ada.get(f"/subjects?{IN_BILLING}&limit=1")
    second = cast.ada.get(f"/subjects?{IN_BILLING}&limit=1&cursor={first['next']}")
    counts = ("id", "memory_count", "conversation_count", "document_count")
    assert [[row[name] for name in counts] for row in first["results"] + second["results"]] == [
        ["ann/1", 1, 1, 1],
        ["ben", 0, 1, 0],
    ]
    assert second["next"] is None
    assert len(logged(cast.ada, "subjects.browsed")) == 2
    assert profile(cast.dan, "ann%2F1")["id"] == "ann/1"

from memory.models import Message
from memory.write.drafts import Draft, Origin, Passage
from memory.write.remember import remember, remember_many
from tests.cast import BILLING, settle
from tests.database import stored_anywhere


def derived(actor, text, **origin):
    draft = Draft(
        scope=BILLING, text=text, kind=origin.pop("kind", "fact"), origin=Origin(**origin)
    )
    return remember(actor=actor, draft=draft).memory


def test_an_erased_memory_is_nowhere_in_the_database(cast):
    fields = dict.fromkeys(("key", "reason", "body", "topic"), "Zorblat")
    fields |= {name: ["Zorblat"] for name in ("entities", "tags", "alternatives")}
    memory = cast.ada.remember("My dog is Zorblat", metadata={"Zorblat": 1}, **fields)
    path = f"/memories/{memory['id']}"
    cast.ada.patch(path, {"version": 1, "text": "My old dog is Zorblat"})
    derived(cast.ada.actor, "Pets: Zorblat", kind="summary", derived_from=[memory["id"]])
    settle()
    assert stored_anywhere("zorblat")
    assert cast.ada.post(f"{path}/erase", {"version": 1}, status=409)["code"] == "stale_version"
    assert cast.ada.post(f"{path}/erase")["status"] == "erased"
    assert stored_anywhere("zorblat") == []
    cast.ada.post(f"{path}/restore", status=409)


def test_erasure_blanks_the_passage_it_came_from_and_no_other(cast):
    cast.ada.say("chat", "My dog is Zorblat. We ship on Fridays.", extract=False)
    message, actor = Message.objects.get(), cast.ada.actor
    dog = derived(actor, "Ada's dog is Zorblat", passages=[Passage(message.id, 0, 18)])
    day = derived(actor, "We ship on Fridays", passages=[Passage(message.id, 19, 38)])
    cast.ada.post(f"/memories/{dog.id}/erase")
    message.refresh_from_db()
    citation = day.citations.get()
    assert message.content == "[erased] We ship on Fridays."
    assert message.content[citation.start : citation.end] == "We ship on Fridays."
    assert stored_anywhere("zorblat") == []


def test_a_tombstone_stops_an_import_but_not_a_person(cast):
    cast.ada.post(f"/memories/{cast.ada.remember('My dog is Zorblat')['id']}/erase")
    draft = Draft(scope=BILLING, text="My dog is Zorblat", origin=Origin(unless_erased=True))
    assert remember_many(actor=cast.ada.actor, drafts=[draft])[0].code == "erased"
    assert cast.ada.remember("My dog is Zorblat")["outcome"] == "created"


def test_restricting_a_source_withdraws_its_summary(cast):
    source = cast.ada.remember("The offer is 40 thousand")
    summary = derived(
        cast.ada.actor, "Offer: 40 thousand", kind="summary", derived_from=[source["id"]]
    )
    cast.ada.patch(f"/memories/{source['id']}", {"version": 1, "restricted": True})
    assert "40" not in cast.dan.get(f"/memories/{summary.id}")["text"]
    assert cast.dan.get(f"/memories/{summary.id}/history")["results"][0]["text"] == ""


def test_a_bulk_change_takes_all_that_matches_and_nothing_else(cast):
    cast.bob.post("/memories", [{"scope": BILLING, "text": f"Note {n}"} for n in range(251)])
    cast.ada.remember("Ada's note")
    by_bob = {"scope": BILLING, "author": "person:bob"}
    for route in ("/memories/archive", "/erasures"):
        for not_understood in (
            {},
            {"dry_run": False},
            {"writer": "bob"},
            {"tag": ""},
            {"scope": BILLING, "author": None},
            {"scope": BILLING, "kind": []},
            {"scope": BILLING, "dry_run": None},
            {"kind": []},
        ):
            cast.ada.post(route, not_understood, status=400)
    assert cast.ada.post("/memories/archive", {**by_bob, "dry_run": True})["count"] == 251
    assert len(cast.ada.texts()) == 200
    assert cast.ada.post("/memories/archive", by_bob)["count"] == 251
    assert cast.ada.texts() == ["Ada's note"]
    assert cast.ada.post("/erasures", by_bob)["count"] == 251
    assert cast.ada.texts("status=active,archived") == ["Ada's note"]


def test_a_bulk_change_stays_in_the_tokens_default_scope(cast):
    for scope in (BILLING, "org", "person:ada"):
        cast.ada.remember(f"In {scope}", scope)
    in_billing = cast.ada.with_token(default_scope=BILLING)
    assert in_billing.post("/memories/archive", {"kind": "fact"})["count"] == 1


def test_erasure_blanks_a_passage_each_time_that_its_message_says_it(cast):
    cast.ada.say("chat", "My dog is Zorblat. Yes. My dog is Zorblat. Good.", extract=False)
    message = Message.objects.get()
    dog = derived(cast.ada.actor, "Ada has a dog", passages=[Passage(message.id, 0, 18)])
    cast.ada.post(f"/memories/{dog.id}/erase")
    message.refresh_from_db()
    assert message.content == "[erased] Yes. [erased] Good."

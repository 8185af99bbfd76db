import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memory.access import withheld
from memory.models import Memory, Message
from memory.models.memories import made_by_upkeep
from memory.write.conversations import MessageDraft, add_messages
from memory.write.drafts import Draft, Origin, Passage
from memory.write.remember import remember
from tests.cast import BILLING, SEARCH
from tests.database import stored_anywhere
from tests.upkeep.helpers import ago, run, summaries_of, write_details

pytestmark = pytest.mark.usefixtures("unreconciled")

PASSWORD = 'Zorblat"\\9%'


def run_every_job(admin):
    for name in ("extract", "summarize", "decay", "federate", "reindex"):
        run(admin, name)


def test_an_erased_fact_does_not_return_through_summaries_links_or_jobs(cast):
    ada = cast.ada
    eve = cast.eve
    link = ada.post("/links", {"source": BILLING, "target": SEARCH})
    eve.post(f"/links/{link['id']}/accept")
    dog = ada.remember("My dog is Zorblat")
    ada.remember("Refunds take three days")
    run_every_job(ada)
    assert "Zorblat" in summaries_of(ada, "recap")[0]["text"]
    assert cast.eve.post("/recall", {"query": "Zorblat"})["results"]
    ada.post(f"/memories/{dog['id']}/erase")
    run_every_job(ada)
    assert cast.eve.texts() == ["Refunds take three days"]
    assert stored_anywhere("zorblat") == []


@pytest.mark.parametrize("by", ["id", "value", "filter"])
def test_erasing_a_detail_takes_it_out_of_its_summary_and_keeps_the_others(cast, by):
    write_details(cast.ada)
    text = "The nightly backup of the ledger finished in 50 minutes on zorblat."
    detail = cast.ada.remember(text, occurred_at=ago(99), entities=["zorblat"])
    run(cast.ada, "summarize")
    assert "zorblat" in summaries_of(cast.ada, "summary")[0]["text"]
    requests = {
        "id": (f"/memories/{detail['id']}/erase", None),
        "value": ("/erasures", {"value": "zorblat"}),
        "filter": ("/erasures", {"entity": "zorblat"}),
    }
    cast.ada.post(*requests[by])
    assert len(cast.ada.texts()) == 6
    assert stored_anywhere("zorblat") == []


def test_erasing_a_value_spares_the_other_sentences_of_an_episode_that_holds_it(cast):
    talk = ("The ledger database opens with Zorblat.", "The invoice run failed again last night.")
    cast.bob.say("chat", *talk, extract=False)
    run(cast.ada, "summarize")
    assert summaries_of(cast.bob, "episode")[0]["text"].splitlines() == list(talk)
    cast.ada.post("/erasures", {"value": "Zorblat", "include_hidden": True})
    said = [one["content"] for one in cast.bob.get("/conversations/chat/messages")["results"]]
    assert said == ["The ledger database opens with [erased].", talk[1]]
    assert stored_anywhere("zorblat") == []


def test_erasing_a_conversation_takes_its_episodes_and_their_recap(cast):
    for key in ("one", "two"):
        talk = (
            f"My dog Zorblat ate the {key} invoice folder today.",
            "The printer needs new toner soon.",
        )
        cast.bob.say(key, *talk, shared=True, extract=False)
    run(cast.ada, "summarize")
    assert len(summaries_of(cast.ada, "episode")) == 2
    assert summaries_of(cast.ada, "recap")
    for key in ("one", "two"):
        cast.bob.delete(f"/conversations/{key}")
    assert stored_anywhere("zorblat") == []


def test_a_pasted_password_goes_from_everywhere_with_a_preview_and_a_receipt(cast):
    ada, bob = cast.ada, cast.bob
    ada.remember(f"The password is {PASSWORD}")
    ada.remember("In a tag", tags=[PASSWORD])
    ada.remember("In metadata", metadata={"deep": [PASSWORD.upper()]})
    edited = ada.remember(f"Once {PASSWORD}")
    ada.patch(f"/memories/{edited['id']}", {"version": 1, "text": "No longer"})
    bob.remember(f"Mine is {PASSWORD}", "person:bob")
    cast.eve.remember(f"Ours is {PASSWORD}", SEARCH)
    talk = (
        f"Try {PASSWORD} for the ledger database, or {PASSWORD}.",
        "The invoice run failed again.",
    )
    bob.say("chat", *talk, extract=False)
    ada.post("/documents", {"scope": BILLING, "title": "Notes", "text": f"Use {PASSWORD} here"})
    bob.post("/recall", {"query": f"where is {PASSWORD} used"})
    run(ada, "summarize")

    everywhere = {"value": PASSWORD, "include_hidden": True}
    preview = ada.post("/erasures", {**everywhere, "dry_run": True})
    # Three memories and their recap. Bob's and Eve's are erased too, and not counted.
    assert (preview["count"], preview["messages"], preview["documents"]) == (4, 0, 1)
    assert stored_anywhere("zorblat")
    done = ada.post("/erasures", everywhere)
    assert done == {**preview, "dry_run": False, "receipt": done["receipt"]}
    assert stored_anywhere("zorblat") == []
    assert ada.texts() == ["No longer"]
    said = bob.get("/conversations/chat/messages")["results"][0]["content"]
    assert said == "Try [erased] for the ledger database, or [erased]."
    event = ada.get("/events?limit=200")["results"][-1]
    assert (event["type"], event["object"]) == ("erasure.completed", done["receipt"])


def test_erasure_by_value_stays_within_what_the_caller_is_admin_of(cast):
    cast.ada.remember("Zorblat is here")
    cast.eve.remember("Zorblat is there", SEARCH)
    cast.triage.post("/erasures", {"value": "Zorblat"}, status=403)
    cast.bob.post("/erasures", {"value": "Zorblat", "scope": BILLING}, status=403)
    assert cast.eve.post("/erasures", {"value": "Zorblat"})["count"] == 1
    assert cast.ada.texts() == ["Zorblat is here"]
    for unclear in ({"value": "is"}, {"value": "Zorblat", "kind": "fact"}, {"value": "    "}):
        cast.ada.post("/erasures", unclear, status=400)


def test_erasing_a_person_takes_all_that_they_said_and_nobody_elses(cast):
    cast.ada.remember("Ada's note")
    cast.bob.remember("Zorblat in the project")
    cast.bob.remember("Zorblat at home", "person:bob")
    cast.helper.remember("Zorblat by way of an agent", "agent:helper")
    cast.helper.say("chat", "Zorblat in a chat", extract=False)
    cast.bob.post("/documents", {"scope": BILLING, "title": "Zorblat", "text": "Zorblat"})
    cast.bob.post("/recall", {"query": "who is this Zorblat, and does anybody here care at all"})
    cast.ada.patch("/people/bob", {"name": "Bob Zorblat"})
    cast.eve.post("/erasures", {"person": "bob"}, status=403)
    cast.ada.delete("/people/bob")
    preview = cast.ada.post("/erasures", {"person": "bob", "dry_run": True})
    assert (preview["count"], preview["documents"]) == (1, 1)
    assert cast.ada.post("/erasures", {"person": "person:bob"})["receipt"]
    assert stored_anywhere("zorblat") == stored_anywhere("bob@acme") == []
    assert cast.ada.texts() == ["Ada's note"]


def test_an_admin_can_erase_a_persons_scope_whole_and_learns_nothing_of_it(cast):
    cast.bob.remember("Zorblat at home", "person:bob")
    cast.ada.post("/erasures", {"scope": "person:bob", "kind": "fact"}, status=404)
    cast.eve.post("/erasures", {"scope": "person:bob"}, status=404)
    assert cast.ada.post("/erasures", {"scope": "person:bob"})["count"] == 0
    assert stored_anywhere("zorblat") == []


def for_customer(caller, name, address):
    """As the Mem0 door keeps a conversation, and what it took from a part of it."""
    stamp = {"labels": {"run_id": name}, "metadata": {}}
    turns = [MessageDraft(role="user", content=f"Send it to {address}, please.")]
    add_messages(actor=caller.actor, key=name, scope=BILLING, messages=turns, stamp=stamp)
    caller.remember(f"Lives at {address}", labels=stamp["labels"])


def test_erasing_by_labels_takes_their_messages_whoever_holds_them(cast):
    for_customer(cast.helper, "one", "Zorblat Street")
    for_customer(cast.helper, "two", "Quibble Road")
    cast.ada.say("own", "Kept", extract=False)
    done = cast.ada.post("/erasures", {"labels": {"run_id": "one"}})
    assert (done["count"], done["messages"]) == (1, 1)
    assert stored_anywhere("zorblat") == []
    assert sorted(Message.objects.values_list("content", flat=True)) == [
        "",
        "Kept",
        "Send it to Quibble Road, please.",
    ]


def test_erasing_a_scope_takes_its_sources_and_what_is_hidden_only_when_asked(cast):
    for_customer(cast.helper, "one", "Zorblat Street")
    cast.bob.say("about-zorblat", "Zorblat rang", shared=True, extract=False)
    cast.bob.post("/documents", {"scope": BILLING, "title": "Notes", "text": "Zorblat"})
    cast.dan.post("/cases", {"scope": BILLING, "query": "Zorblat"})
    cast.bob.say("private", "Quibble rang", extract=False)
    cast.bob.remember("Quibble is restricted", restricted=True)
    cast.ada.say("elsewhere", "Wobble rang", scope="org", extract=False)

    assert cast.ada.post("/erasures", {"scope": BILLING, "kind": "task"})["messages"] == 0
    done = cast.ada.post("/erasures", {"scope": BILLING})
    assert [done[name] for name in ("count", "messages", "documents", "others")] == [1, 2, 1, 1]
    assert stored_anywhere("zorblat") == []
    assert {"memory_memory", "memory_message"} <= set(stored_anywhere("quibble"))

    hidden = {"scope": BILLING, "include_hidden": True}
    cast.ada.post("/erasures", {**hidden, "kind": "fact"}, status=400)
    assert cast.ada.post("/erasures", hidden)["count"] == 0
    assert stored_anywhere("quibble") == []
    assert stored_anywhere("wobble") == ["memory_message"]


@pytest.mark.parametrize("by", [{"value": "Zorblat"}, {"scope": BILLING}, {"person": "bob"}])
def test_an_erasure_is_refused_if_what_it_takes_has_changed_since_its_preview(cast, by):
    memory = cast.bob.remember("Zorblat rang")
    for change in (
        lambda: cast.bob.remember("Zorblat rang again"),
        lambda: cast.bob.patch(f"/memories/{memory['id']}", {"version": 1, "text": "Zorblat left"}),
        lambda: cast.bob.say("chat", "Zorblat is back", shared=True, extract=False),
    ):
        seen = cast.ada.post("/erasures", {**by, "dry_run": True})["fingerprint"]
        change()
        refused = cast.ada.post("/erasures", {**by, "fingerprint": seen}, status=409)
        assert refused["code"] == "stale_preview"
    assert len(cast.ada.texts()) == 2
    seen = cast.ada.post("/erasures", {**by, "dry_run": True})["fingerprint"]
    # A refusal for this would tell Ada what Bob keeps from her.
    cast.bob.remember("Zorblat is private", restricted=True)
    assert cast.ada.post("/erasures", {**by, "fingerprint": seen})["count"] == 2


def test_a_preview_counts_the_summaries_and_passages_that_go_along(cast):
    cast.ada.say("chat", "My dog is Zorblat. We ship on Fridays.", extract=False)
    origin = Origin(passages=[Passage(Message.objects.get().id, 0, 18)])
    draft = Draft(scope=BILLING, text="Ada has a dog", tags=["pets"], origin=origin)
    remember(actor=cast.ada.actor, draft=draft)
    cast.ada.remember("Refunds take three days")
    run(cast.ada, "summarize")
    made = Memory.objects.filter(made_by_upkeep()).count()
    preview = cast.ada.post("/erasures", {"tag": "pets", "dry_run": True})
    assert (preview["count"], preview["messages"], preview["derived"]) == (1, 1, made)
    cast.ada.post("/erasures", {"tag": "pets"})
    assert Memory.objects.filter(status="erased").count() == 1 + made > 1


def test_an_erased_conversation_keeps_no_key_or_id_and_still_knows_them(cast):
    old = {"role": "user", "content": "Hello", "id": "zorblat-1"}
    cast.bob.say("about-zorblat", old, extract=False)
    cast.bob.delete("/conversations/about-zorblat")
    assert cast.bob.say("about-zorblat", old)["skipped"] == 1
    assert stored_anywhere("zorblat") == []
    cast.bob.say("about-zorblat", "Hello again", extract=False)
    assert [one["key"] for one in cast.bob.get("/conversations")["results"]] == ["about-zorblat"]


def test_erasing_a_value_brings_no_restricted_passage_to_light(cast):
    cast.ada.say("chat", "The offer is generous.", shared=True, extract=False)
    origin = Origin(passages=[Passage(Message.objects.get().id, 0, 22)])
    draft = Draft(scope=BILLING, text="Zorblat gets an offer", restricted=True, origin=origin)
    remember(actor=cast.ada.actor, draft=draft)
    assert cast.ada.post("/erasures", {"value": "Zorblat"})["count"] == 1
    message = Message.objects.get()
    assert message.content == "The offer is generous."
    assert "generous" not in withheld.as_transcript(cast.dan.actor, [message])[0].content


def test_erasing_a_person_takes_the_cases_that_their_agent_saved_in_their_scope(cast):
    cast.helper.post("/cases", {"scope": "person:bob", "query": "Where does Zorblat live?"})
    cast.ada.post("/erasures", {"person": "bob"})
    assert stored_anywhere("zorblat") == []


def test_a_subjects_id_can_be_erased_again_after_they_return(cast):
    for _ in range(2):
        cast.triage.say("chat", "Hello there", subject="zorblat@mail.test", extract=False)
        cast.ada.post("/erasures", {"value": "zorblat@mail.test", "include_hidden": True})
        assert stored_anywhere("zorblat") == []
    assert Message.objects.filter(content="Hello there").count() == 2


def test_withdrawing_a_recap_leaves_archived_what_a_summary_replaced(cast):
    details = write_details(cast.ada)
    day = details[0]["occurred_at"]
    decision = cast.ada.remember("We chose Zorblat for payments", kind="decision", occurred_at=day)
    run(cast.ada, "summarize")
    assert details[0]["text"] in summaries_of(cast.ada, "recap")[0]["text"]
    assert cast.ada.read(details[0])["status"] == "archived"
    cast.ada.post(f"/memories/{decision['id']}/erase")
    assert summaries_of(cast.ada, "recap") == []
    assert cast.ada.read(details[0])["status"] == "archived"


def test_erasing_a_value_takes_no_statement_for_each_record_that_holds_it(cast):
    def statements(value, count):
        for number in range(count):
            cast.ada.say(f"{value[0]}{number}", f"The phrase is {value}.", extract=False)
        cast.ada.post(
            "/memories", [{"scope": BILLING, "text": f"{value} {one}"} for one in range(count)]
        )
        with CaptureQueriesContext(connection) as made:
            erased = cast.ada.post("/erasures", {"value": value})
        assert (erased["count"], erased["messages"]) == (count, count)
        return len(made)

    assert statements("quokka", 12) == statements("wombat", 2)

"""From a posted message to a stored memory, with a language model in between."""

from datetime import timedelta

import time_machine
from django.utils import timezone

from memory.upkeep import jobs
from tests.cast import BILLING, settle
from tests.database import stored_anywhere
from tests.language_model import Status

REFUSAL = "No, do not use Mongo for the ledger."


def refusals(records):
    """As a good model would answer."""
    items = [
        {"message": turn["number"], "quote": turn["text"], "text": turn["text"]}
        for turn in records.get("new", ())
    ]
    firm = {"kind": "rejection", "certainty": "firm"}
    return {"items": [item | firm for item in items], "comparisons": []}


def stored(caller):
    return caller.get("/memories?status=active,proposed&limit=200")["results"]


def test_429_then_nothing_then_an_answer_stores_one_memory(cast, language_model):
    language_model.script(Status(429), "", refusals)
    cast.helper.say("chat", REFUSAL)
    settle()
    (memory,) = stored(cast.bob)
    assert (memory["scope"], memory["status"], memory["authority"]) == (BILLING, "active", "stated")
    assert memory["provenance"]["extractor"] == "llm:stand-in"
    assert memory["provenance"]["messages"][0]["end"] == len(REFUSAL)
    assert cast.ada.get("/status")["llm"]["calls_by_purpose"] == {"extraction": 3}


def test_the_senders_rights_decide_whatever_the_model_says(cast, language_model):
    claims = {"scope": "org", "authority": "confirmed", "status": "active", "own_taste": True}
    language_model.script(lambda records: {"items": [refusals(records)["items"][0] | claims]})
    cast.cleo.say("chat", REFUSAL)
    (memory,) = cast.cleo.post("/conversations/chat/flush")["memories"]
    assert (memory["scope"], memory["status"]) == (BILLING, "proposed")
    assert memory["authority"] == "stated"


def test_a_lasting_failure_is_visible_and_can_be_retried(transactional_db, cast, language_model):
    language_model.script(Status(503))
    cast.bob.say("chat", REFUSAL)
    settle()
    (memory,) = stored(cast.bob)
    assert not memory["provenance"]["extractor"].startswith("llm:")
    assert "503" in memory["provenance"]["notice"]
    assert cast.bob.get("/status")["llm"]["state"] == "failing"
    assert cast.ada.get("/llm")["last_failure"] == "it answered 503"

    language_model.script(refusals)
    assert cast.ada.post("/llm/retry")["resting_until"] is None
    cast.bob.say("chat", "Never deploy on Fridays.")
    settle()
    assert len(stored(cast.bob)) == 2
    assert cast.bob.get("/status")["llm"]["state"] == "ready"


def test_a_cap_of_3_and_100_conversations_make_3_calls_and_the_rest_wait(
    cast, language_model, settings
):
    settings.TEAMLORE_LLM_DAILY_CALLS = 3
    language_model.script({"items": []})
    with time_machine.travel(timezone.now().replace(hour=12)):
        for number in range(100):
            cast.bob.say(f"chat-{number}", f"Never use port {number}.")
        settle()
        status = cast.ada.get("/status")
    assert len(language_model.requests) == 3
    assert status["pending_by_kind"]["extract"] == 97
    usage = status["llm"]
    assert (usage["state"], usage["calls"], usage["daily_calls"]) == ("capped", 3, 3)
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        settle()
        assert cast.ada.get("/status")["pending_by_kind"]["extract"] == 94


def test_a_closed_project_and_restricted_memories_reach_no_model(cast, language_model):
    language_model.script(refusals)
    for text in ("The zorblat launch is in May.", "The zorblat launch moved to June."):
        cast.bob.remember(text, restricted=True)
    settle()
    cast.ada.patch("/projects/billing", {"outside_models": False})
    cast.bob.say("chat", REFUSAL)
    for text in ("The quokka launch is in May.", "The quokka launch moved to June."):
        cast.bob.remember(text)
    for name in jobs.names():
        cast.ada.post("/jobs", {"name": name, "scope": BILLING})
    settle()
    assert [memory for memory in stored(cast.bob) if memory["kind"] == "rejection"]
    assert not language_model.requests


def test_a_restricted_memory_does_not_reach_the_model_inside_a_served_context(cast, language_model):
    language_model.script({"sentences": [{"sources": [1], "text": "The run failed."}]})
    cast.bob.remember("The zorblat launch is in May.", restricted=True)
    served = cast.bob.post("/context", {"scope": BILLING})["text"]
    assert "zorblat" in served
    talk = (f"{served}\nThe invoice run failed last night.", "The ledger database was full.")
    cast.bob.say("chat", *talk, extract=False)
    cast.ada.post("/jobs", {"name": "summarize", "scope": BILLING})
    settle()
    assert "invoice run failed" in language_model.heard
    assert "zorblat" not in language_model.heard


def test_erasure_reaches_all_that_a_memory_was_made_of_however_little_was_quoted(
    cast, language_model
):
    item = {"message": 2, "quote": "No", "kind": "rejection", "certainty": "firm"}
    claims = {"text": "Do not hire Zorblat.", "reason": "Quokka sued them."}
    language_model.script({"items": [item | claims]})
    proposal = {"role": "assistant", "content": "The tests pass. Shall we hire Zorblat?"}
    cast.bob.say("chat", proposal, "No. Quokka sued them. Lunch is here.")
    (memory,) = cast.bob.post("/conversations/chat/flush")["memories"]
    cast.ada.post(f"/memories/{memory['id']}/erase")
    assert stored_anywhere("zorblat") == stored_anywhere("quokka") == []
    messages = cast.bob.get("/conversations/chat/messages")["results"]
    assert [message["content"] for message in messages] == [
        "The tests pass. [erased]",
        "[erased] Lunch is here.",
    ]


def test_a_pasted_secret_is_redacted_before_it_is_sent(cast, language_model):
    language_model.script({"items": []})
    secret = "ghp_" + "a1B2" * 9
    cast.bob.say("chat", f"Use the token {secret} for the mirror.")
    settle()
    assert "for the mirror" in language_model.heard
    assert secret not in language_model.heard

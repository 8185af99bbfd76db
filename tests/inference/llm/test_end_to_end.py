"""What reaches a language model when the whole product runs, and what its failure changes."""

from memory.upkeep import jobs
from tests.cast import BILLING, settle
from tests.language_model import Status

REFUSAL = "No, do not use Mongo for the ledger."


def nothing(records):
    return {"notes": []} if "messages" in records else {"comparisons": []}


def stored(caller):
    return caller.get("/memories?status=active,proposed&limit=200")["results"]


def test_a_lasting_failure_is_visible_and_can_be_retried(
    transactional_db, cast, language_model, given_notes
):
    given_notes(REFUSAL, "Never deploy on Fridays.", kind="rejection")
    language_model.script(Status(503))
    cast.bob.say("chat", REFUSAL)
    (memory,) = cast.bob.post("/conversations/chat/flush")["memories"]
    assert memory["provenance"]["reader"] == "quick"
    assert cast.bob.get("/status")["llm"]["state"] == "failing"
    assert cast.ada.get("/llm")["last_failure"] == "it answered 503"

    language_model.script(nothing)
    assert cast.ada.post("/llm/retry")["resting_until"] is None
    cast.bob.say("chat", "Never deploy on Fridays.")
    cast.bob.post("/conversations/chat/flush")
    assert len(stored(cast.bob)) == 2
    assert cast.bob.get("/status")["llm"]["state"] == "ready"


def test_a_closed_project_and_restricted_memories_reach_no_model(cast, language_model, given_notes):
    given_notes(REFUSAL, kind="rejection")
    language_model.script(nothing)
    for text in ("The zorblat launch is in May.", "The zorblat launch moved to June."):
        cast.bob.remember(text, restricted=True)
    settle()
    cast.ada.patch("/projects/billing", {"outside_models": False})
    cast.bob.say("chat", REFUSAL)
    cast.bob.post("/conversations/chat/flush")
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


def test_a_pasted_secret_is_redacted_before_it_is_sent(cast, language_model):
    language_model.script({"notes": []})
    secret = "ghp_" + "a1B2" * 9
    cast.bob.say("chat", f"Use the token {secret} for the mirror.")
    cast.bob.post("/conversations/chat/flush")
    assert "for the mirror" in language_model.heard
    assert secret not in language_model.heard

import json
from datetime import timedelta

import pytest
import time_machine
from django.db import ProgrammingError, connection
from django.utils import timezone

from lorecore import valkey
from memory.context import salience
from memory.context.request import ContextRequest
from memory.context.service import build_context
from memory.write.drafts import Draft, Origin
from memory.write.remember import remember
from permissions.actor import Actor
from tests.cast import BILLING
from tests.context.helpers import admitted, context, embed
from tests.database import stored_anywhere

FULL = {"used": 90, "size": 100}


@pytest.fixture
def worked(cast):
    """Bob's agent has a rule, two tasks, a recap and eighty messages behind it."""
    cast.bob.remember("Never write to the production database.", kind="constraint")
    cast.bob.remember("Tidy the imports", kind="task", importance=0.2)
    cast.bob.remember("Fix the double charge", kind="task", importance=1)
    origin = Origin(provenance={"form": "recap"})
    recap = Draft(scope=BILLING, kind="summary", text="The day went on refunds.", origin=origin)
    remember(actor=Actor.for_job("summarize", cast.billing), draft=recap)
    cast.helper.say("work", *(f"Step {number} is done." for number in range(80)), extract=False)
    return cast.helper


def test_each_tier_adds_to_the_one_before(worked):
    marks = ("production database", "Step 79 ", "went on refunds", "Step 0 ")
    for tier in range(4):
        reply = context(worked, tier=tier, conversation="work")
        assert reply["tier"] == tier
        assert [mark in reply["text"] for mark in marks] == [at <= tier for at in range(4)]
    assert reply["gaps"] == []


def test_a_tier_keeps_to_its_size_and_holds_the_newest_messages_that_fit(cast):
    steps = [f"Step {number}. " + "It took a while. " * 100 for number in range(45)]
    cast.ada.say("long", *steps, extract=False)
    cast.ada.remember("A long policy. " * 500, pinned=True)
    sizes = [context(cast.ada, tier=tier, budget=50_000)["tokens"] for tier in range(4)]
    assert 900 < sizes[0] <= 1000 < 9000 < sizes[1] <= 10_000 < sizes[2] <= 15_000 < sizes[3]
    text = context(cast.ada, conversation="long", budget=1500)["text"]
    shown = [number for number in range(45) if f"Step {number}." in text]
    assert shown == list(range(shown[0], 45))
    assert f"{shown[0]} of the conversation's 45 messages are not shown" in text


def test_reloading_again_and_again_falls_to_the_state_until_it_stops(worked):
    tiers = [context(worked, tier=1, conversation="work")["tier"] for _ in range(4)]
    assert tiers == [1, 1, 1, 0]
    held = context(worked, tier=3, conversation="work")
    assert held["tier"] == 0
    assert held["advice"] in held["text"]
    with time_machine.travel(timezone.now() + timedelta(minutes=11)):
        assert context(worked, tier=3, conversation="work")["tier"] == 3


def test_repeated_compaction_never_escalates(cast, worked):
    tiers = []
    for asked in (1, 1, 2, 3):
        worked.say("work", "Carrying on.", extract=False)
        tiers.append(context(worked, tier=asked, conversation="work")["tier"])
    assert tiers == [1, 1, 1, 1]
    assert context(cast.bob, tier=3)["tier"] == 3


def test_a_reload_does_not_refill_the_window(worked):
    assert context(worked, tier=3, window={"used": 16_000, "size": 20_000})["tier"] == 0
    worked.say("work", "A long result. " * 2000, extract=False)
    reply = context(worked, tier=3, window={"used": 13_000, "size": 20_000})
    assert reply["tier"] == 3
    assert 1000 < reply["tokens"] <= 2000


def test_another_agent_takes_over_and_is_told_what_is_missing(cast, worked):
    conversation = worked.say("work", "We should also look at the tax rates.")["conversation"]
    successor = cast.agent("successor", cast.bob, for_me=True)
    cast.ada.grant("agent:successor", "reader")
    reply = context(successor, tier=1)
    text = reply["text"]
    assert text.index("production") < text.index("double charge") < text.index("Tidy the imports")
    assert "tax rates" in text
    assert reply["gaps"] == [
        "31 of the conversation's 81 messages are not shown. Tier 3 has the full log.",
        "Messages that have not been read for memories yet: 1.",
    ]
    assert all(gap in text for gap in reply["gaps"])

    hidden, absent = (context(cast.triage, tier=1, conversation=key) for key in (conversation, "x"))
    assert hidden["text"] == absent["text"]
    assert "No messages of this conversation" in hidden["text"]


def test_a_missing_recap_is_a_gap(cast):
    assert "No daily recap has been written." in context(cast.ada, tier=2)["gaps"]


def test_advice_changes_at_a_half_three_quarters_and_nine_tenths(cast):
    used = (0, 49, 50, 74, 75, 89, 90, 120)
    replies = [context(cast.ada, window={"used": each, "size": 100}) for each in used]
    advice = [reply["advice"] for reply in replies]
    assert advice[::2] == advice[1::2]
    assert len(set(advice)) == 4
    assert [bool(reply["checkpoint"]) for reply in replies] == [False] * 6 + [True] * 2
    assert replies[-1]["checkpoint"] == replies[-2]["checkpoint"]
    assert context(cast.ada)["advice"] is None


def test_a_checkpoint_extracts_at_once_and_is_for_its_person_and_project_alone(cast, given_notes):
    given_notes("We decided to use Postgres for the ledger.", kind="decision")
    helper = cast.helper
    helper.say("work", "We decided to use Postgres for the ledger.")
    notes = [{"name": "progress", "text": "Stopped at batch 17."}]
    saved = context(helper, "Port the ledger", conversation="work", window=FULL, lanes=notes)
    assert "Postgres" in context(cast.dan)["text"]
    assert "batch 17" in context(helper, tier=0)["text"]
    assert "batch 17" not in json.dumps([context(cast.ada, tier=3), context(cast.triage, tier=3)])
    embed()
    assert saved["checkpoint"] not in str(context(helper, "Port the ledger", scope="org", tier=0))

    later = context(helper, "Test the ledger", conversation="work", window=FULL)
    state = admitted(context(cast.bob), "state")
    assert later["checkpoint"] in state
    assert saved["checkpoint"] not in state


def test_erasing_a_conversation_takes_its_checkpoints_and_no_others(cast):
    conversation = cast.helper.say("work", "Hello", shared=True, extract=False)["conversation"]
    cast.helper.say("other", "Hello", extract=False)
    notes = [{"name": "progress", "text": "Zorblat was told."}]
    for caller, task in ((cast.helper, "Ring Zorblat"), (cast.helper, "Pay"), (cast.dan, "Read")):
        saved = context(caller, task, conversation=conversation, window=FULL, lanes=notes)
        assert saved["checkpoint"]
    kept = context(cast.helper, "Port the ledger", conversation="other", window=FULL)["checkpoint"]

    cast.helper.delete("/conversations/work")

    assert stored_anywhere("zorblat") == []
    assert admitted(context(cast.helper, tier=0), "state") == [kept]


@pytest.mark.parametrize("named", [{}, {"conversation": "work"}])
def test_a_checkpoint_saved_before_its_conversation_was_captured_goes_with_it(cast, named):
    prompt = "Find a vet for Zorblat"
    assert context(cast.helper, prompt, window=FULL, **named)["checkpoint"]
    others = context(cast.dan, prompt, window=FULL)["checkpoint"]
    cast.helper.say("work", prompt, extract=False)
    cast.helper.delete("/conversations/work")
    assert "Zorblat" not in str(cast.bob.get("/memories?status=active,superseded,erased"))
    assert prompt in cast.dan.get(f"/memories/{others}")["text"]


def test_a_checkpoint_keeps_every_lane_and_marks_what_it_must_cut(cast):
    texts = [f"Note {number}." for number in range(30)] + ["step " * 2000 + "end.", "log " * 20_000]
    lanes = [{"name": f"own{number}", "text": text} for number, text in enumerate(texts)]
    saved = context(cast.helper, "Port the ledger", window=FULL, lanes=lanes)["checkpoint"]
    kept = cast.helper.read({"id": saved})["text"]
    assert [text in kept for text in texts] == [True] * 31 + [False]
    assert kept.endswith("[the rest was not saved]")


def test_a_token_that_cannot_save_a_checkpoint_is_told_so(cast):
    reply = context(cast.ada.with_token(role="reader"), window=FULL)
    assert reply["checkpoint"] is None
    assert "No checkpoint was saved" in reply["advice"]


@pytest.fixture
def stocked(cast):
    cast.ada.remember("Never write to the production database.", kind="constraint")
    cast.ada.remember("The orders table has nine million rows.")
    embed()


def answers_in(cast):
    reply = context(cast.ada, "migrate the orders table")
    assert "production database" in reply["text"]
    assert "nine million" in reply["text"]
    assert bool(reply["gaps"]) == ("## Known gaps" in reply["text"]) == (reply["mode"] != "hybrid")
    return reply["mode"]


def test_it_answers_without_the_embedder(cast, stocked, settings, tmp_path):
    settings.TEAMLORE_EMBEDDER = str(tmp_path / "absent")
    assert answers_in(cast) == "keyword"


def test_it_answers_without_the_index(cast, stocked):
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE memory_indexentry RENAME TO gone")
    assert answers_in(cast) == "recency"


def test_a_mistake_in_a_query_of_the_index_is_an_error(cast, stocked, monkeypatch):
    monkeypatch.setattr(salience, "cue_tsqueries", lambda today: ["not a & & tsquery"])
    with pytest.raises(ProgrammingError):
        build_context(actor=cast.ada.actor, request=ContextRequest(scope=BILLING, task="orders"))


def test_it_answers_without_valkey(cast, stocked, settings, tmp_path, monkeypatch, request):
    settings.REDIS_URL = f"unix://{tmp_path}/stopped.sock"
    monkeypatch.setattr(valkey, "_retry_at", 0.0)
    valkey._client.cache_clear()
    request.addfinalizer(valkey._client.cache_clear)
    assert answers_in(cast) == "hybrid"
    assert valkey.attempt(lambda client: client.ping()) is None

from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from memory import tasks
from memory.context import cases
from memory.inference.embedder import LocalEmbedder
from memory.models import Message, Trace
from tests.cast import BILLING
from tests.context.helpers import context, embed
from tests.database import stored_anywhere


def ask(caller, query="ledger", **fields):
    return caller.post("/recall", {"query": query, **fields})["trace"]


def listed(caller, query=""):
    return [row["id"] for row in caller.get(f"/traces?{query}")["results"]]


def test_a_trace_shows_the_version_that_was_served_and_why(cast):
    ada = cast.ada
    memory = ada.remember("The ledger closes on the fifth.")
    skill = ada.remember("Close the ledger", kind="skill")
    own = [{"name": "private name", "text": "private text"}]
    reply = context(ada, "close the ledger", budget=900, reserve=100, lanes=own)
    ada.patch(f"/memories/{memory['id']}", {"version": 1, "text": "It closes on the ninth."})
    trace = ada.get(f"/traces/{reply['trace']}")
    served, given = trace["served"]
    assert (served["version"], served["current_version"]) == (1, 2)
    assert served["text"] == memory["text"]
    assert "keyword" in served["reasons"]
    assert served["score"] > 0
    assert given["lane"] == "caller"
    assert [(row["id"], row["reason"]) for row in trace["skipped"]] == [
        (skill["id"], "unverified_skill")
    ]
    assert trace["details"].items() >= {"budget": 900, "tokens": reply["tokens"]}.items()
    assert stored_anywhere("private") == []
    assert "memory_trace" not in stored_anywhere("fifth")


def test_recall_check_and_context_are_listed_and_filtered(cast):
    ada = cast.ada
    checked = cast.triage.post("/check", {"action": "Use MongoDB"})
    made = [checked["trace"], ask(ada, scopes=["org"]), context(ada)["trace"]]
    assert listed(ada) == made[::-1]
    assert listed(ada, "call=recall") == [made[1]]
    assert listed(ada, "caller=agent:triage") == [made[0]]
    assert made[1] not in listed(ada, f"scope={BILLING}")
    assert ada.get(f"/traces/{made[0]}")["verdict"] == checked["verdict"]


def test_it_is_for_the_caller_and_their_person_alone(cast):
    by_bob, by_helper, by_triage = map(ask, (cast.bob, cast.helper, cast.triage))
    assert listed(cast.bob) == [by_helper, by_bob]
    assert listed(cast.helper) == [by_helper]
    assert listed(cast.ada) == listed(cast.triage) == [by_triage]
    assert listed(cast.bob.with_token(agent="helper")) == []
    cast.ada.get(f"/traces/{by_bob}", status=404)


def test_a_reassigned_agents_traces_stay_with_its_former_owner(cast):
    trace = ask(cast.triage)
    bob = cast.bob
    cast.ada.patch("/agents/triage", {"owner": "person:bob"})
    assert listed(bob) == listed(bob.with_token(agent="triage")) == []
    assert listed(cast.ada) == [trace]


def test_a_narrowed_token_reads_only_traces_within_its_scopes(cast):
    narrow = cast.ada.with_token(scopes=[BILLING])
    ask(cast.ada)
    ask(cast.ada, scopes=["person:ada"])
    within = [ask(cast.ada, scopes=[BILLING]), context(narrow)["trace"]]
    assert listed(narrow) == within[::-1]


def test_it_is_filtered_again_when_viewed(cast):
    memory = cast.ada.remember("The ledger closes on the fifth.")
    trace = ask(cast.dan)
    assert memory["id"] in str(cast.dan.get(f"/traces/{trace}"))
    cast.ada.patch(f"/memories/{memory['id']}", {"version": 1, "restricted": True})
    assert cast.dan.get(f"/traces/{trace}")["served"] == []


def test_a_secret_in_a_query_is_not_kept_even_across_the_cut(cast):
    key = "ghp_" + "a1B2" * 9
    ask(cast.ada, f"{key} {'x' * 1940} {key}")
    assert stored_anywhere("ghp_") == []


def test_traces_expire_by_the_setting(cast, settings):
    settings.TEAMLORE_TRACE_DAYS = 2
    old = ask(cast.ada)
    with time_machine.travel(timezone.now() + timedelta(days=3)):
        new = ask(cast.ada)
        cast.ada.get(f"/traces/{old}", status=404)
        tasks.tidy()
    assert [str(trace.id) for trace in Trace.objects.all()] == [new]
    settings.TEAMLORE_TRACE_DAYS = 0
    assert ask(cast.ada) is None


def test_a_trace_that_cannot_be_stored_fails_no_call(cast):
    cast.ada.remember("No floats for money.", kind="constraint")
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE memory_trace ADD CHECK (false) NOT VALID")
    reply = context(cast.ada)
    assert reply["trace"] is None
    assert "floats" in reply["text"]


def test_a_trace_is_readable_at_once_and_other_commits_still_wait(transactional_db, cast):
    assert cast.ada.get(f"/traces/{ask(cast.ada)}")["query"] == "ledger"
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT setting = reset_val FROM pg_settings WHERE name = 'synchronous_commit'"
        )
        assert cursor.fetchone() == (True,)


def test_erasure_blanks_the_queries_that_found_or_foretold_it(cast):
    ada = cast.ada
    context(cast.bob, "My dog is Zorblat")
    memory = ada.remember("My dog is Zorblat")
    ask(cast.dan, "Is Zorblat due for a walk, a bath or a new collar?")
    ada.post("/cases", {"scope": BILLING, "query": "Zorblat", "expected": [memory["id"]]})
    unrelated = ask(ada, "quarterly tax rates", sources=["document"])
    ada.post(f"/memories/{memory['id']}/erase")
    assert stored_anywhere("zorblat") == []
    assert ada.get(f"/traces/{unrelated}")["query"] == "quarterly tax rates"


def test_erasing_a_conversation_blanks_its_prompts_but_no_outsiders_query(cast):
    prompt = "Find a vet for Zorblat"
    own, others = context(cast.helper, prompt)["trace"], ask(cast.dan, prompt)
    cast.helper.say("pets", prompt, extract=False)
    cast.helper.delete("/conversations/pets")
    assert cast.bob.get(f"/traces/{own}")["query"] == "[erased]"
    assert cast.dan.get(f"/traces/{others}")["query"] == prompt


def test_erasing_a_conversation_takes_only_what_held_its_words(cast):
    ada, dan = cast.ada, cast.dan
    cast.bob.say("work", "Check the emails", "continue", shared=True, extract=False)
    message = Message.objects.get(position=0)
    alike = ["Check the invoices", "Which emails bounced?", "continue"]
    traces = [ask(dan, query) for query in (*alike, "First check the emails, then ship")]
    for query in alike:
        dan.post("/cases", {"scope": BILLING, "query": query, "expected": [str(message.id)]})
    own = ask(cast.bob, "continue")

    cast.bob.delete("/conversations/work")

    left = [dan.get(f"/traces/{trace}")["query"] for trace in traces]
    assert left == [*alike, "First [erased], then ship"]
    cases = ada.get(f"/cases?scope={BILLING}")["results"]
    assert sorted(case["query"] for case in cases) == alike
    assert cast.bob.get(f"/traces/{own}")["query"] == "[erased]"


def test_a_case_that_was_hidden_with_a_record_does_not_come_to_light(cast):
    memory = cast.ada.remember("The offer is generous", restricted=True)
    cast.ada.post("/cases", {"scope": BILLING, "query": "takeover", "expected": [memory["id"]]})
    cast.ada.post(f"/memories/{memory['id']}/erase")
    assert cast.dan.get(f"/cases?scope={BILLING}")["results"] == []


@pytest.fixture
def miss(cast):
    memory = cast.ada.remember("The ledger closes on the fifth.")
    body = {
        "scope": BILLING,
        "query": "month-end cutoff for the ledger",
        "expected": [memory["id"]],
    }
    return cast.dan.post("/cases", body, status=201)


def test_a_saved_miss_is_rerun(cast, miss):
    unrelated = cast.ada.remember("The plants are watered on Mondays.")
    cast.bob.post("/cases", {"scope": BILLING, "query": "taxes", "expected": [unrelated["id"]]})
    cast.bob.post("/cases", {"scope": BILLING, "query": "Nobody has said what this should find"})
    embed()
    missed, found = cases.rerun(actor=cast.dan.actor, scope=BILLING)
    assert (found.recall, found.in_context, found.missing) == (1, 1, [])
    assert (missed.recall, missed.in_context, len(missed.missing)) == (0, 0, 1)
    assert listed(cast.dan) == []


def test_a_rerun_embeds_each_query_once(cast, miss, monkeypatch):
    embed_query, embedded = LocalEmbedder.embed_query, []

    def counting(self, text, **options):
        embedded.append(text)
        return embed_query(self, text, **options)

    monkeypatch.setattr(LocalEmbedder, "embed_query", counting)
    cases.rerun(actor=cast.dan.actor, scope=BILLING)
    assert embedded == [miss["query"]]


def test_a_case_is_hidden_with_what_it_expects(cast, miss):
    assert cast.cleo.get(f"/cases?scope={BILLING}")["results"] == [miss]
    cast.ada.patch(f"/memories/{miss['expected'][0]}", {"version": 1, "restricted": True})
    assert cast.cleo.get("/cases")["results"] == []
    cast.cleo.post(
        "/cases", {"scope": BILLING, "query": "q", "expected": miss["expected"]}, status=404
    )


def test_its_author_or_a_writer_deletes_a_case(cast, miss):
    cast.cleo.delete(f"/cases/{miss['id']}", status=403)
    cast.dan.delete(f"/cases/{miss['id']}", status=204)
    assert cast.ada.get("/cases")["results"] == []

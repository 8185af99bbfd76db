"""What recall finds. Most of these run both ways: reading all, and through the retrievers."""

import pytest

from memory.search.filters import Filters
from memory.search.pipeline import find
from memory.search.query import LONGEST_QUERY
from memory.search.query_embedding import embed_query
from tests.cast import BILLING, settle
from tests.search.helpers import TEAM_NOTES, found, recall, remember_all


@pytest.fixture
def ada(cast):
    remember_all(cast.ada, TEAM_NOTES, verbatim=True)
    return cast.ada


@pytest.mark.parametrize("options", [{}, {"fusion": "rank"}, {"effort": "best"}])
def test_a_paraphrase_and_an_identifier_both_hit(ada, either_size, options):
    remember_all(ada, [f"Ticket PAY-{number} is about timeouts" for number in range(4470, 4476)])
    settle()
    paraphrase = recall(ada, "who cannot eat nuts?", **options)
    assert paraphrase["mode"] == "hybrid"
    assert paraphrase["results"][0]["text"] == "Ann is allergic to peanuts"
    assert "keyword" not in paraphrase["results"][0]["reasons"]
    exact = recall(ada, "what happened with pay-4473", **options)["results"][0]
    assert exact["text"] == "Ticket PAY-4473 is about timeouts"
    assert "identifier" in exact["reasons"]
    assert ("reranked" in exact["reasons"]) == (options.get("effort") == "best")


def test_a_write_is_found_by_meaning_before_any_worker_has_run(ada):
    assert ada.get("/status")["pending_by_kind"]["embed"] == len(TEAM_NOTES)
    assert found(ada, "who cannot eat nuts?")[0] == "Ann is allergic to peanuts"


def test_a_decision_comes_with_why_who_when_and_what_was_dropped(ada):
    ada.remember(
        "Queue jobs in Valkey",
        kind="decision",
        reason="Nobody here can operate a Kafka cluster",
        alternatives=["Kafka", "RabbitMQ"],
        occurred_at="2026-01-05T10:00:00Z",
    )
    result = recall(ada, "why not rabbitmq?")["results"][0]
    assert (result["source"], result["kind"]) == ("memory", "decision")
    assert result["reason"] == "Nobody here can operate a Kafka cluster"
    assert result["alternatives"] == ["Kafka", "RabbitMQ"]
    assert (result["author"], result["occurred_at"]) == ("person:ada", "2026-01-05T10:00:00Z")


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我们决定使用数据库迁移", "数据库"),
        (r"The entry point is C:\repo\main.py", r"C:\repo\main.py"),
        (r"The entry point is C:\repo\main.py", "main.py"),
        ("The parser is written in C++", "c++"),
        ("Renée moved to Łódź", "RENEE lodz"),
        ("To be or not to be", "to be or not"),
    ],
)
def test_by_keyword_alone(ada, no_embedder, either_size, text, query):
    remember_all(ada, [text, "The client is written in C#"])
    reply = recall(ada, query)
    assert (reply["mode"], [each["text"] for each in reply["results"]]) == ("keyword", [text])


def test_no_query_is_syntax(ada, either_size):
    queries = ["a & (b", "!", "'; DROP TABLE x; --", "%s %(a)s {0} \\", "a:* <-> b", "ok \ud83d\0"]
    for query in [*queries, "[SEP] <|endoftext|>"]:
        assert recall(ada, query, effort="best")["mode"] == "hybrid"


def test_nonsense_finds_nothing_or_scores_low(cast, either_size):
    cooking = [
        "Simmer the tomato sauce for an hour",
        "Scale the bread recipe by weight",
        "Rest the steak before slicing",
        "Toast the cumin in a dry pan",
    ]
    remember_all(cast.ada, cooking)
    settle()
    assert found(cast.ada, "Kubernetes ingress controller") == []
    assert found(cast.ada, "Should I restart the Kubernetes cluster today?") == []
    assert all(hit["score"] < 0.35 for hit in recall(cast.ada, "scale Kubernetes pods")["results"])
    assert recall(cast.ada, "how long does tomato sauce cook")["results"][0]["score"] > 0.6


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({"query": "word " * 60_000}, 413, f"{LONGEST_QUERY:,}"),
        ({"query": " "}, 400, "query"),
        ({"query": "x", "limit": 201}, 400, "limit"),
        ({"query": "x", "sources": ["email"]}, 400, "sources"),
        ({"query": "x", "since": {"gt": "2026-01-01"}}, 400, "since"),
        ({"query": "x", "since": "2026-02-01", "until": "2026-01-01"}, 400, "since"),
        ({"query": "x", "before": "2026-01-01"}, 400, "before"),
        ({"query": "x", "scopes": ["project:absent"]}, 404, "project:absent"),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else None,
)
def test_a_refusal_names_its_cause(cast, body, status, named):
    assert named in cast.ada.post("/recall", body, status=status)["detail"]


def test_a_job_reads_a_long_query_up_to_the_limit(ada, either_size):
    query = "peanuts " + " ".join(f"w{number}" for number in range(60_000)) + " Lisbon relay"
    hits = find(actor=ada.actor, query=query, filters=Filters(), floor=0).hits
    assert [hit.text for hit in hits if "keyword" in hit.reasons] == ["Ann is allergic to peanuts"]


def test_the_log_is_found_by_meaning_by_keyword_and_by_day(cast, either_size):
    said = {
        "2026-03-02": "Honestly the  staging box keeps running out of disk, it's MADDENING",
        "2026-03-09": "Let's order pizza for the retro",
        "2026-03-16": "The auditors want the ledger by Friday",
    }
    for day, content in said.items():
        message = {"id": day, "role": "user", "content": content, "at": f"{day}T09:00:00Z"}
        cast.ada.say(f"chat-{day}", message, extract=False)
    settle()
    first = recall(cast.ada, "server storage is full")["results"][0]
    assert (first["source"], first["message_id"]) == ("message", "2026-03-02")
    assert first["text"] == said["2026-03-02"]
    assert cast.ada.get(f"/conversations/{first['conversation']}")["key"] == "chat-2026-03-02"
    assert found(cast.ada, "auditors")[0] == said["2026-03-16"]
    assert found(cast.ada, "what did we discuss on 9 March 2026?")[0] == said["2026-03-09"]
    day = {"since": "2026-03-09", "until": "2026-03-09"}
    assert found(cast.ada, "pizza, disk or ledger", **day) == [said["2026-03-09"]]


def test_a_named_speaker_leads(cast, either_size):
    for name, pet in (("Mira", "parrot"), ("Otto", "tortoise")):
        message = {"role": "user", "name": name, "content": f"I adopted a pet {pet}"}
        cast.ada.say(name, message, extract=False)
    settle()
    assert found(cast.ada, "Which pet did Otto adopt?")[0] == "I adopted a pet tortoise"
    assert found(cast.ada, "Which pet did mira adopt?")[0] == "I adopted a pet parrot"
    cast.ada.say("gossip", "Priya owns a kayak", "Otto owns a kayak", extract=False)
    assert "keyword" in recall(cast.ada, "Otto boat")["results"][0]["reasons"]


def test_an_answer_is_found_through_its_question(cast, either_size):
    question = {"role": "assistant", "content": "Which region should host the backups?"}
    cast.ada.say("chat", "Good morning", question, "Frankfurt, I think", "Bye", extract=False)
    settle()
    texts = found(cast.ada, "region for backups")
    assert set(texts) == {question["content"], "Frankfurt, I think"}


def test_a_long_message_is_one_result_and_is_searched_to_its_end(cast, either_size):
    content = "The build log shows nothing of note. " * 500 + "Then the zeppelin module crashed."
    cast.ada.say("chat", content, extract=False)
    [result] = recall(cast.ada, "zeppelin")["results"]
    assert result["truncated"]
    assert result["text"] == content[result["start"] : result["end"]]
    assert result["text"].endswith("zeppelin module crashed.")


def test_a_megabyte_document_is_found_at_its_start_middle_and_end(cast):
    filler = "Ünïcode 😀 filler about quarterly planning goes on and on. " * 8700
    text = f"Aardvarks open it. {filler} Mongooses divide it. {filler} Zebus close it."
    document = cast.ada.post("/documents", {"scope": BILLING, "title": "Plan", "text": text})
    positions = []
    for word in ("Aardvarks", "Mongooses", "Zebus"):
        [result] = recall(cast.ada, word)["results"]
        assert (result["source"], result["id"]) == ("document", document["id"])
        assert word in result["text"] == text[result["start"] : result["end"]]
        positions.append(result["position"])
    assert 0 == positions[0] < positions[1] < positions[2]
    assert len(text) > 1_000_000
    assert cast.ada.get(f"/documents/{document['id']}")["text"] == text


def test_sources_stay_apart_and_a_memory_leads_among_equals(ada, either_size):
    text = TEAM_NOTES[0]
    question = {"role": "assistant", "content": "Which database shall the invoices service use?"}
    ada.say("chat", question, text, extract=False)
    ada.post("/documents", {"scope": BILLING, "title": "Minutes", "text": text})
    settle()
    results = recall(ada, "what do we run invoices on?")["results"]
    assert results[0]["source"] == "memory"
    assert [each["source"] for each in results if each["text"] == text] == [
        *("memory", "message", "document")
    ]
    assert [each["score"] for each in results] == sorted(
        (each["score"] for each in results), reverse=True
    )
    for source in ("memory", "message", "document"):
        only = recall(ada, "postgres", sources=[source])["results"]
        assert {each["source"] for each in only} == {source}


def test_one_hop_follows_causes_and_entities(ada, either_size):
    outage = ada.remember("Forty orders vanished on Black Friday")
    ada.remember("Always write through the ledger", caused_by=[outage["id"]], entities=["Tally"])
    ada.remember("Priya is on call until June", entities=["Tally"])
    settle()
    results = recall(ada, "why do we write through the ledger?")["results"]
    assert [(each["text"], each["reasons"][-1]) for each in results[1:3]] == [
        ("Forty orders vanished on Black Friday", "cause"),
        ("Priya is on call until June", "shared_entity"),
    ]
    ada.delete(f"/memories/{outage['id']}")
    assert outage["text"] not in found(ada, "why do we write through the ledger?")


def test_a_hop_does_not_spread_through_a_common_entity(ada):
    remember_all(ada, [f"Parking bay {number} is taken" for number in range(9)], entities=["HQ"])
    ada.remember("Always write through the ledger", entities=["HQ"])
    assert not any("Parking" in text for text in found(ada, "write through the ledger"))


def test_the_meaning_of_a_question_after_a_long_paste_counts(models):
    paste = "The glacier retreated again over the winter. " * 100
    answer = embed_query("Invoices are sent on Monday.").vector
    plain, asked = (embed_query(paste + end).vector @ answer for end in ("", "When do we bill?"))
    assert asked > plain + 0.02

"""The index follows the records, through failures, races and a change of embedder."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from memory import wakeups
from memory.inference import get_embedder
from memory.models import IndexEntry
from memory.search import embedding, index, vector_index
from memory.upkeep import runner
from tests.cast import BILLING, settle
from tests.search.helpers import TEAM_NOTES, break_column, comparable, found, recall, remember_all
from tests.upkeep.helpers import run


def pending(cast):
    return index.pending_count(cast.organisation)


def stop_backing_off():
    IndexEntry.objects.update(retry_at=None)


def in_own_connection(work):
    try:
        return work()
    finally:
        connection.close()


def test_only_a_memory_s_vector_wakes_the_work_that_waits_for_it(cast, monkeypatch):
    def woken_by_embedding():
        woken = []
        with monkeypatch.context() as patch:
            patch.setattr(wakeups, "after_commit", woken.append)
            assert index.embed_pending() == 1
        return woken

    cast.ada.say("chat", "Where do invoices live?", extract=False)
    assert woken_by_embedding() == []
    cast.ada.remember("Invoices are kept ten years")
    assert woken_by_embedding() == ["reconcile", "rules"]


def test_drop_and_rebuild_gives_the_same_results(cast, either_size):
    remember_all(cast.ada, TEAM_NOTES)
    cast.ada.remember("Invoices are kept ten years", restricted=True, reason="Tax law")
    cast.ada.say("chat", "Where do invoices live?", "In the database", extract=False)
    cast.ada.post("/documents", {"scope": BILLING, "title": "Law", "text": "Keep invoices. " * 99})
    settle()
    before = comparable(recall(cast.ada, "where are invoices kept?"))
    entries = IndexEntry.objects.count()
    IndexEntry.objects.all().delete()
    assert found(cast.ada, "where are invoices kept?") == []
    run(cast.ada, "reindex")
    assert IndexEntry.objects.count() == entries
    settle()
    assert {result["source"] for result in before} == {"memory", "message", "document"}
    assert recall(cast.ada, "where are invoices kept?")["results"] == before


def test_a_rebuild_keeps_good_vectors_and_drops_strays(cast):
    remember_all(cast.ada, TEAM_NOTES)
    settle()
    stray = IndexEntry.objects.values().first() | {"id": None, "record_id": cast.billing.id}
    IndexEntry.objects.create(**stray | {"terms": ""})
    cast.ada.post("/jobs", {"name": "reindex", "scope": BILLING})
    assert runner.run_pending() == 1
    assert IndexEntry.objects.count() == len(TEAM_NOTES)
    assert not IndexEntry.objects.filter(vector=None).exists()


def test_only_a_change_of_text_needs_a_new_vector(cast):
    path = f"/memories/{cast.ada.remember('The mascot is a walrus')['id']}"
    settle()
    cast.ada.patch(path, {"version": 1, "restricted": True, "tags": ["brand"]})
    assert pending(cast) == 0
    cast.ada.patch(path, {"version": 2, "text": "The mascot is a heron"})
    assert pending(cast) == 1
    assert index.pending_count(cast.zed.actor.organisation) == 0
    cast.ada.post(f"{path}/erase")
    assert not IndexEntry.objects.exists()


@pytest.mark.parametrize("dimensions", [96, 384])
def test_changing_the_embedder_loses_nothing_and_mixes_nothing(
    cast, either_size, endpoint, use_endpoint, dimensions
):
    cast.ada.remember("The mascot is a walrus")
    settle()
    endpoint.dimensions = dimensions
    use_endpoint()
    cast.ada.remember("The other mascot is a heron")
    assert pending(cast) == 2

    def reasons():
        reply = recall(cast.ada, "the mascot")
        assert reply["mode"] == "hybrid"
        return [{"keyword", "meaning"} & set(result["reasons"]) for result in reply["results"]]

    assert reasons() == [{"keyword"}] * 2
    settle()
    assert pending(cast) == 0
    assert reasons() == [{"keyword", "meaning"}] * 2


def test_an_endpoint_that_changes_its_size_unannounced_breaks_no_search(cast, use_endpoint):
    endpoint = use_endpoint()
    cast.ada.remember("The mascot is a walrus")
    settle()
    endpoint.dimensions = 50
    reply = recall(cast.ada, "walrus")
    assert (reply["mode"], len(reply["results"])) == ("hybrid", 1)


def test_an_endpoint_is_not_sent_what_must_stay_here(cast, use_endpoint):
    endpoint = use_endpoint()
    cast.ada.remember("The walrus is restricted", "org", restricted=True)
    cast.ada.remember("The walrus is public", "org")
    cast.ada.patch("/projects/billing", {"outside_models": False})
    cast.ada.remember("The walrus is in billing")
    assert index.embed_pending() == 3
    assert len(found(cast.ada, "walrus")) == 3
    assert recall(cast.ada, "The walrus is where?", scopes=[BILLING])["mode"] == "keyword"
    assert [text for text in endpoint.heard if "walrus is" in text] == ["The walrus is public"]


@pytest.mark.parametrize("fault", [429, {"data": []}, {"data": [{"index": 0, "embedding": "?"}]}])
def test_a_failure_waits_and_is_tried_again(cast, use_endpoint, caplog, monkeypatch, fault):
    # Neither wait may run out by itself.
    monkeypatch.setattr(embedding, "BACK_OFF", embedding.BACK_OFF.replace("1 second", "1 hour"))
    monkeypatch.setattr("memory.inference.embedder.COOLDOWN_SECONDS", 3600)
    endpoint = use_endpoint()
    endpoint.interfere = lambda texts: fault
    cast.ada.remember("The mascot is a walrus")
    with caplog.at_level(logging.WARNING):
        assert [index.embed_pending(), index.embed_pending()] == [0, 0]
    assert (len(endpoint.heard), pending(cast)) == (1, 1)
    assert "endpoint" in caplog.text
    assert "walrus" not in caplog.text
    assert recall(cast.ada, "walrus")["mode"] == recall(cast.ada, "walrus")["mode"] == "keyword"
    assert len(endpoint.heard) == 2, "The second search must not wait for the endpoint again."
    endpoint.interfere = lambda texts: None
    stop_backing_off()
    assert (index.embed_pending(), pending(cast)) == (1, 0)


def test_one_bad_text_does_not_hold_back_the_rest(cast, use_endpoint):
    use_endpoint().interfere = lambda texts: 400 if "Poison" in texts else None
    remember_all(cast.ada, [*TEAM_NOTES, "Poison"])
    for _ in range(embedding.SHARED_ATTEMPTS + 1):
        stop_backing_off()
        index.embed_pending()
    assert pending(cast) == 1


def test_workers_share_the_work_and_a_text_edited_meanwhile_is_embedded_again(
    transactional_db, cast, use_endpoint
):
    endpoint = use_endpoint()
    memories = remember_all(cast.ada, TEAM_NOTES)
    all_at_work, edited = threading.Barrier(3, timeout=30), threading.Event()

    def hold(texts):
        all_at_work.wait()
        edited.wait(30)

    endpoint.interfere = hold
    with ThreadPoolExecutor(2) as workers:
        work = [workers.submit(in_own_connection, lambda: embedding.embed_slice(3)) for _ in "ab"]
        all_at_work.wait()
        cast.ada.patch(f"/memories/{memories[0]['id']}", {"version": 1, "text": "Edited"})
        edited.set()
    assert sorted(endpoint.heard) == sorted(TEAM_NOTES)
    assert sum(each.result() for each in work) == len(TEAM_NOTES) - 1
    assert IndexEntry.objects.get(record_id=memories[0]["id"]).vector is None


def test_a_large_store_gets_a_vector_index_that_keeps_pages_full(
    transactional_db,
    cast,
    use_endpoint,
    as_a_large_store,
    monkeypatch,
    django_assert_max_num_queries,
):
    use_endpoint()
    monkeypatch.setattr(vector_index, "FEWEST_ROWS", 20)
    remember_all(cast.ada, [f"Crate {number} holds bolts" for number in range(300)])
    remember_all(cast.zed, [f"Crate {number} holds bolts" for number in range(300)])
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE memory_indexentry")
    while index.embed_pending():
        pass
    built = vector_index.current(embedding.embedder_code(get_embedder()))
    try:
        # Without keywords, the vector index alone must fill the page.
        with transaction.atomic(), django_assert_max_num_queries(99) as queries:
            break_column("term_ids")
            reply = recall(cast.ada, "Crate 7 holds bolts", limit=150)
            transaction.set_rollback(True)
        assert any(built.expression in (query["sql"] or "") for query in queries)
        assert (reply["mode"], len(reply["results"])) == ("semantic", 150)
        assert {result["author"] for result in reply["results"]} == {"person:ada"}
    finally:
        with connection.cursor() as cursor:
            cursor.execute(f"DROP INDEX {built.name}")

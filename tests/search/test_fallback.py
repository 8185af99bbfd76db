"""Each forced failure still answers, and names its mode."""

import pytest
from django.db import ProgrammingError, connection

from lorecore.statements import fetch
from memory.search import ranking, service, store
from tests.cast import settle
from tests.search.helpers import TEAM_NOTES, break_column, recall, remember_all


@pytest.fixture
def ada(cast):
    remember_all(cast.ada, TEAM_NOTES)
    settle()
    cast.ada.remember("The newest note of all")
    return cast.ada


def first(caller, query, **options):
    reply = recall(caller, query, **options)
    return reply["mode"], reply["results"][0]["text"]


def test_without_the_keyword_index_it_is_semantic(ada, either_size):
    break_column("term_ids")
    assert first(ada, "who cannot eat nuts?") == ("semantic", "Ann is allergic to peanuts")


def test_without_the_vectors_it_is_keyword(ada, either_size):
    break_column("vector")
    assert first(ada, "peanuts") == ("keyword", "Ann is allergic to peanuts")


def test_without_the_embedder_it_is_keyword(ada, no_embedder):
    assert first(ada, "peanuts") == ("keyword", "Ann is allergic to peanuts")
    assert ada.get("/status")["mode"] == "keyword"


def test_without_either_it_is_recency(ada, no_embedder):
    break_column("term_ids")
    assert first(ada, "peanuts") == ("recency", "The newest note of all")
    assert {result["score"] for result in recall(ada, "peanuts")["results"]} == {0}


def test_without_the_reranker_best_is_fast(ada, settings, tmp_path):
    settings.TEAMLORE_RERANKER = str(tmp_path / "absent")
    result = recall(ada, "peanuts", effort="best")["results"][0]
    assert result["text"] == "Ann is allergic to peanuts"
    assert "reranked" not in result["reasons"]


def test_after_a_timeout_it_is_recency(ada, monkeypatch):
    slow = "SET LOCAL statement_timeout = 1; SELECT pg_sleep(1)"
    monkeypatch.setattr(store, "all_or_sample", lambda *_, **__: connection.cursor().execute(slow))
    assert first(ada, "peanuts") == ("recency", "The newest note of all")


@pytest.mark.parametrize("query", ["SELECT typo FROM memory_indexentry", "TABLE typo", "SELEKT"])
def test_a_mistake_in_a_query_is_an_error(cast, monkeypatch, query):
    monkeypatch.setattr(store, "all_or_sample", lambda *_, **__: fetch(query))
    with pytest.raises(ProgrammingError):
        service.recall(actor=cast.ada.actor, query="peanuts")


def test_a_mistake_in_ranking_is_an_error(ada, monkeypatch):
    monkeypatch.delitem(ranking.WEIGHTS, "phrase")
    with pytest.raises(KeyError):
        service.recall(actor=ada.actor, query="peanuts")

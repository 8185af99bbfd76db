"""Each forced failure still answers, and names its mode."""

import pytest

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
    break_column("bag")
    assert first(ada, "who cannot eat nuts?") == ("semantic", "Ann is allergic to peanuts")


def test_without_the_vectors_it_is_keyword(ada, either_size):
    break_column("vector")
    assert first(ada, "peanuts") == ("keyword", "Ann is allergic to peanuts")


def test_without_the_embedder_it_is_keyword(ada, no_embedder):
    assert first(ada, "peanuts") == ("keyword", "Ann is allergic to peanuts")
    assert ada.get("/status")["mode"] == "keyword"


def test_without_either_it_is_recency(ada, no_embedder):
    break_column("bag")
    assert first(ada, "peanuts") == ("recency", "The newest note of all")
    assert {result["score"] for result in recall(ada, "peanuts")["results"]} == {0}


def test_without_the_reranker_best_is_fast(ada, settings, tmp_path):
    settings.TEAMLORE_RERANKER = str(tmp_path / "absent")
    result = recall(ada, "peanuts", effort="best")["results"][0]
    assert result["text"] == "Ann is allergic to peanuts"
    assert "reranked" not in result["reasons"]

"""What the cross-encoder is given, and what is made of its scores."""

from datetime import date

import numpy as np

from memory.search import reranking
from memory.search.query import read_query
from memory.search.reranking import Candidate, excerpt, lead_in, reranker_signals

QUERY = read_query("Who signs the lease?", date(2026, 1, 1))


def by_length(question, texts):
    return np.array([len(text) for text in texts])


def test_a_good_message_lifts_its_own_conversation_only():
    candidates = [
        Candidate("It is long, and so it is the best of them", "a", 4),
        Candidate("It is short", "a", 5),
        Candidate("It is short", "b", 5),
        Candidate("It is short", None, 0),
    ]
    signals = reranker_signals(QUERY, candidates, by_length)
    assert (signals["previous"] > 0).tolist() == [False, True, False, False]
    assert (signals["thread_best"] > 0).tolist() == [True, True, False, False]


def test_text_in_another_language_keeps_its_place():
    texts = ["Договор подписывает директор", "It is short", "It is a good deal longer"]
    own = reranker_signals(QUERY, [Candidate(text, None, 0) for text in texts], by_length)["own"]
    assert own[0] == own[2] > own[1]
    assert reranker_signals(QUERY, [Candidate(texts[0], None, 0)], by_length) == {}


def test_long_candidates_are_read_only_up_to_the_budget():
    text = "the lease " * 50
    signals = reranker_signals(QUERY, [Candidate(text, None, 0)] * 40, by_length)
    assert len(signals["own"]) == reranking.MOST_CHARACTERS // len(text + QUERY.text)


def test_the_excerpt_of_a_long_passage_is_the_part_that_matches():
    passage = "The roof was mended in the autumn. " * 20 + "Ann signs the lease."
    part = excerpt(QUERY, passage)
    assert part.endswith("Ann signs the lease.")
    assert len(part) <= reranking.LONGEST_EXCERPT


def test_a_reply_is_read_after_the_question_that_it_answers():
    assert lead_in("Good news. Who signs it? Tell me soon.", "Ann") == "Who signs it?\n"
    assert lead_in("Good news.", "Ann") == ""

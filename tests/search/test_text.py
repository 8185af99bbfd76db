from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.search.passages import LONGEST_PASSAGE, passages, without_markup
from memory.search.query import MOST_TERMS, read_query
from memory.search.terms import identifiers, term_code, terms
from memory.text import normalising
from memory.text.dates import Period
from memory.text.periods import mentions_in

TODAY = date(2026, 3, 11)  # A Wednesday.


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Café Zürich", "cafe ZURICH"),
        ("Straße", "strasse"),
        ("ＰＯＳＴＧＲＥＳ", "postgres"),
        ("we deployed", "deploying"),
        ("she bought children's books", "buy a child book"),
        ("call getUserName", "user name"),
        ("see src/app/main.py", "app\\main.py"),
        ("upgrade to v2.14.1", "2.14.1"),
        ("set MAX_RETRY_COUNT", "max_retry_count"),
        ("我们决定使用数据库迁移", "数据库"),
        ("データベースを移行する", "データベース"),
        ("데이터베이스를 선택했다", "데이터베이스"),
        ("हमने डेटाबेस चुना", "डेटाबेस"),
        ("用Postgres存储", "postgres"),
    ],
)
def test_a_text_holds_every_term_of_another_spelling(stored, asked):
    assert terms(asked)
    assert set(terms(asked)) <= set(terms(stored))


def test_languages_that_differ_by_a_sign_stay_apart():
    assert terms("C, C++ and C#") == ["c", "c++", "c#"]


def test_identifiers_are_told_from_words():
    text = "On the 21st, e.g. PROJ-1234 broke well-known user_id in a/b.py at v1.2.3, twice."
    assert identifiers(text) == ["proj-1234", "user_id", "a/b.py", "1.2.3"]


@given(st.text())
def test_an_identifier_is_always_among_the_terms(text):
    assert set(identifiers(text)) <= set(terms(text))


@given(st.lists(st.sampled_from(["word ", "Stop. ", "\n\n", "数", "😀", "x" * 300]), max_size=600))
def test_passages_cover_the_text_and_fit_the_model(pieces):
    text = "".join(pieces)
    spans = passages(text)
    assert "".join(text[start:end] for start, end in spans) == text
    assert all(0 < end - start <= LONGEST_PASSAGE for start, end in spans) or not text


def test_passages_end_between_sentences():
    text = "The relay sends every invoice twice. " * 100
    assert all(text[start:end].endswith("twice. ") for start, end in passages(text))


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 2023-05-08", "2023-05-08", "2023-05-08"),
        ("on 8th of May, 2023", "2023-05-08", "2023-05-08"),
        ("by Oct. 13 2023", "2023-10-13", "2023-10-13"),
        ("2023年5月8日", "2023-05-08", "2023-05-08"),
        ("in February 2024", "2024-02-01", "2024-02-29"),
        ("during 2022", "2022-01-01", "2022-12-31"),
        ("yesterday", "2026-03-10", "2026-03-10"),
        ("last week", "2026-03-02", "2026-03-08"),
        ("last month", "2026-02-01", "2026-02-28"),
        ("on Monday", "2026-03-09", "2026-03-09"),
        ("three days ago", "2026-03-08", "2026-03-08"),
    ],
)
def test_dates_are_read(text, first, last):
    (mention,) = mentions_in(text, TODAY)
    assert mention.readings == [Period(date.fromisoformat(first), date.fromisoformat(last))]


@given(st.text(), st.dates())
def test_any_query_can_be_read_on_any_day(text, today):
    assert len(read_query(f"{text} 999 years ago in june", today).codes) <= MOST_TERMS


def test_a_tower_of_accents_is_normalised_in_short_pieces_and_loses_none():
    tower = "\u0301\u0316" * 50_000
    assert max(map(len, normalising.LONG_RUN.split(tower))) <= 200
    assert sorted(normalising.normalised("NFC", f"cafe\u0301 {tower}")) == sorted(f"café {tower}")


def test_a_question_after_a_long_paste_is_searched_for():
    paste = " ".join(f"line{number} of trace_{number}.log" for number in range(400))
    query = read_query(f"Kafka: {paste} Why does invoice_export fail?", TODAY)
    assert {term_code(term) for term in terms("Kafka invoice_export fail")} <= set(query.codes)


@pytest.mark.parametrize(
    ("passage", "words"),
    [
        ("### Plan\n\n1. **Read**:\n   - Run `make`\n---\n> Done", "Plan 1. Read : Run make Done"),
        ("C# costs -5, or 2 * 3 - 1 in __init__ --force", None),
        ("#12 is open", None),
        ("```\n---", "``` ---"),
    ],
)
def test_the_models_read_a_passage_without_its_markdown_marks(passage, words):
    assert " ".join(without_markup(passage).split()) == (words or passage)

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, Truncation

from memory.inference import hub
from memory.inference.unigram import UnigramTokenizer

TEXTS = st.text(st.characters(codec="utf-8")) | st.text("ab the▁ \n-.é数😀\u200b𐀀")


@pytest.fixture(scope="module")
def both():
    file = hub.prepare(hub.NLI) / "tokenizer.json"
    return UnigramTokenizer(json.loads(file.read_bytes())), Tokenizer.from_file(file).compile()


def assert_same(both, item, **options):
    small, library = (each.encode(item, **options) for each in both)
    assert (small.ids, small.type_ids) == (library.ids, library.type_ids)


def test_prose_and_code_get_the_librarys_ids(both):
    for file in (Path(hub.__file__), Path(__file__).parents[2] / "LICENSE"):
        assert_same(both, file.read_text(), add_special_tokens=False)


@settings(max_examples=300)
@given(first=TEXTS, second=TEXTS, limit=st.integers(6, 30))
def test_any_text_or_pair_gets_the_librarys_ids_and_cuts(both, first, second, limit):
    assert_same(both, first, truncation=Truncation(limit))
    assert_same(both, [first, second], truncation=Truncation(limit))


def test_a_marker_in_the_text_is_only_text(both):
    first, last = both[0].encode("").ids
    assert not {first, last} & set(both[0].encode("a [SEP] b [CLS]").ids[1:-1])

import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, Truncation

from memory.inference import hub, unigram_tables
from memory.inference.unigram import UnigramTokenizer

TEXTS = st.text(st.characters(codec="utf-8")) | st.text("ab the▁ \n-.é数😀\u200b𐀀")
MODELS = [hub.NLI, pytest.param(hub.MULTILINGUAL, marks=pytest.mark.slow)]


@pytest.fixture(scope="module", params=MODELS)
def both(request):
    folder = hub.prepare(request.param)
    library = Tokenizer.from_file(folder / "tokenizer.json").compile()
    return UnigramTokenizer(unigram_tables.load(folder)), library


def assert_same(both, item, **options):
    options.setdefault("truncation", None)
    small, library = (each.encode(item, padding=None, **options) for each in both)
    assert (small.ids, small.type_ids) == (library.ids, library.type_ids)


def test_prose_and_code_get_the_librarys_ids(both):
    for file in (Path(hub.__file__), Path(__file__).parents[2] / "LICENSE"):
        assert_same(both, file.read_text(), add_special_tokens=False)
    assert_same(both, "Ключи у охранника. 名刺の注文は総務部に。 ภาษียื่นวันไหน متى يرسل التقرير؟")


@settings(max_examples=300)
@given(first=TEXTS, second=TEXTS, limit=st.integers(6, 30))
def test_any_text_or_pair_gets_the_librarys_ids_and_cuts(both, first, second, limit):
    assert_same(both, first, truncation=Truncation(limit))
    assert_same(both, [first, second], truncation=Truncation(limit))


def test_a_marker_in_the_text_is_only_text(both):
    first, last = both[0].encode("").ids
    assert not {first, last} & set(both[0].encode("a [SEP] b [CLS] <s> c </s>").ids[1:-1])


def test_damaged_tables_are_built_again(tmp_path):
    (tmp_path / "tokenizer.json").symlink_to(hub.prepare(hub.NLI) / "tokenizer.json")
    intact = unigram_tables.load(hub.cached_folder(hub.NLI))
    damaged = shutil.copytree(
        hub.cached_folder(hub.NLI) / unigram_tables.FOLDER, tmp_path / unigram_tables.FOLDER
    )
    (damaged / "ids.npy").write_bytes(b"cut short")
    assert (unigram_tables.load(tmp_path).ids == intact.ids).all()

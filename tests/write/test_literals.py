"""The ways in which one value is written, and the texts that only look like it."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.write.erasure.values.literal import Literal

PHONE = "+44 20 7946 0958"
# The part in «» is what goes.
HELD = [
    ("Mark", "«MARK»'s desk, («mark») and user_«mark»_1"),
    ("Mark", 'Dear\\n«Mark»\\n, "hi%20«Mark»"'),
    ("Mark", "«Ｍａｒｋ»さんと«Ma\u200brk»™"),
    ("Mark Olsen", "«Mark\n> Olsen», **«Mark** Olsen», «Mark\u00a0 Olsen»"),
    ("Mark Olsen", "/«mark-olsen»/«Mark%20Olsen»?by=«mark.olsen»"),
    ("Zorblatt", "«Zor-\nblatt» and «Zorb\r\nlatt»"),
    ("Zoë Weiß", "«ZOE\u0308 WEISS», «Zo\\u00eb Wei\\u00df», «Zo&euml; Wei%C3%9F»"),
    ("O'Neil-Day", "«O’Neil–Day» or «O&#39;Neil-Day»"),
    ("İpek", "«ipek», «IPEK»"),
    ("ann@example.com", "mailto:«Ann%40example.com». Or «ann@example.com»."),
    ('p*ss"w\\rd**', '{"password": "«p*ss\\"w\\\\rd**»"}'),
    (PHONE, "«+442079460958», «0044 (0)20 7946-0958» or «(020) 7946.0958»"),
    (PHONE, "«020 7946\r\n0958» wa«442079460958»@host «٠٢٠٧٩٤٦٠٩٥٨»"),
    ("020 7946 0958", "«+44 20 7946 0958»,«2079460958»"),
    ("4111111111111111", "card «4111 1111 1111 1111»"),
    ("10.0.0.12", "at «10.0.0.12»:5432."),
    ("田中", "昨日«田中»さんが来た"),
    ("山田 太郎", "«山田太郎»と«山田\u3000太郎»と«山田太\n郎»"),
    ("マーク", "«マーク»さんと«ﾏｰｸ»"),
    ("สมชาย", "คุณ«สมชาย»มาแล้ว"),
    ("김민수", "«김민수»는 왔다"),
    ("राम", "«राम» आया"),
]
NOT_HELD = [
    ("Mark", "benchmark, Markdown, marketing, Marké, bench\u00admark, mark2 and Mar\nk"),
    ("Jose", "José and Jose\u0301"),
    ("Ann Ex", "annex"),
    ("ann@example.com", "joann@example.com, mary.ann@example.com and ann@example.com.au"),
    (PHONE, "+44 20 7946 09581, 912079460958 and 020 7946 0959"),
    ("1234567", "12345.67 and 123.4.56.7"),
    ("1234", "3.1234, ab1234cd and 12345"),
    ("10.0.0.12", "100.0.1.2, 10.0.0.123 and 10.0.0.12.5"),
    ("2024-01-15", "20 24 01 15"),
    ("マーク", "ベンチマークとマークダウン"),
    ("김민수", "김민숙"),
    ("राम", "रामायण"),
]


@pytest.mark.parametrize(("value", "marked"), HELD)
def test_each_way_of_writing_it_goes_and_the_rest_stays(value, marked):
    literal, text = Literal(value), re.sub("[«»]", "", marked)
    assert literal.blanked(text) == re.sub("«[^»]*»", "[erased]", marked)
    assert all(re.search(literal.probe, one) for one in re.findall("«([^»]*)»", marked))


@pytest.mark.parametrize(("value", "text"), NOT_HELD)
def test_what_only_looks_like_it_stays(value, text):
    assert Literal(value).spans(text) == []


def test_inside_words_takes_it_wherever_it_stands():
    assert Literal("hunter2", inside_words=True).blanked("mysql -phunter2") == "mysql -p[erased]"


PIECES = st.sampled_from([*"aZ7 \n-*>%\\&;éß田ﬁ\u0301\u200b", "%20", "\\n", "&amp;", "\\u00e9"])
TEXTS = st.lists(PIECES, max_size=12).map("".join)


@given(TEXTS, TEXTS, TEXTS)
def test_a_value_is_found_as_it_was_given_whatever_stands_around_it(before, middle, after):
    value = f"q{middle}x"
    literal = Literal(value)
    assert literal.blanked(f"{before}, {value}, {after}") == f"{before}, [erased], {after}"
    assert re.search(literal.probe, value)

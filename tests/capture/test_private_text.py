"""What a speaker asks not to have stored is nowhere in the database."""

import pytest

from memory.text.private import as_asked, without_private
from tests.cast import BILLING, settle
from tests.database import stored_anywhere


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("a <private>x</private> b <PRIVATE>\ny\n</Private> c", "a [private] b [private] c"),
        ("a <private>x <private>y</private> z</private> b", "a [private] b"),
        ("a <private>never closed", "a [private]"),
        ("`a`<private>`x`</private> b", "`a`[private] b"),
        ("a </private> b", "a </private> b"),
        ("What does the `<private>` tag do?", "What does the `<private>` tag do?"),
    ],
)
def test_what_is_inside_the_tag_goes(text, stored):
    assert without_private(text, to_the_end=True) == stored


@pytest.mark.parametrize(
    "text",
    [
        "Please don't save this anywhere, but Zorblat is resigning.",
        "Off the record: Zorblat is resigning.",
        "Zorblat is resigning. Do not remember this.",
        "Zorblat is resigning, keep this out of your memory",
        "Don't put this in the team memory:\n\nZorblat is resigning.",
        "Zorblat is resigning.\n\nDon't store this, please.",
        "don't write this down but Zorblat is resigning",
    ],
)
def test_a_request_not_to_store_takes_its_paragraph(text):
    assert as_asked(text) == "[private]"


@pytest.mark.parametrize(
    "text",
    [
        "Don't store this in a cookie.",
        "Don't save it yet, I want to read the diff.",
        "don't store this, compute it on each request",
        "Don't keep it in memory for long, stream it.",
        "I don't remember that. Which file was it?",
        "Never log this anywhere but the audit table.",
        "Why does this fail?\n```\n# don't store this anywhere\nx = 1\n```",
    ],
)
def test_talk_about_the_work_is_kept(text):
    assert as_asked(text) == text


def test_other_paragraphs_are_kept():
    text = "Fix the test.\n\nOff the record, Zorblat is resigning.\n\nThen push."
    assert as_asked(text) == "Fix the test.\n\n[private]\n\nThen push."


def test_no_door_stores_it(cast):
    secret = "<private>We decided to sell the Zorblat office.</private>"
    echo = {"role": "assistant", "content": secret}
    cast.bob.say(
        "chat", f"{secret} Fix the test.", echo, "Don't record this: Zorblat earns 94,000."
    )
    cast.bob.remember(f"The lease ends in May. {secret}")
    cast.bob.post("/documents", {"scope": BILLING, "title": "Notes", "text": f"Notes. {secret}"})
    cast.bob.post("/recall", {"query": f"lease {secret}"})
    settle()
    assert stored_anywhere("zorblat") == []
    assert stored_anywhere("Fix the test.")

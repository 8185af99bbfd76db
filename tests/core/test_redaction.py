import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory import limits
from memory.write.redaction import redact
from tests.cast import BILLING
from tests.database import stored_anywhere

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "Zq7" * 12
PEM = "-----{} OPENSSH PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("Use ", "sk-" + RANDOM, " for now"),
        ("(", "sk-ant-api03-" + RANDOM + "-x_y", ")"),
        ("キーは", "ghp_" + RANDOM, "です"),
        ("", "AKIA" + "Q7" * 8, "."),
        ("", "xoxb-12345-" + RANDOM, ""),
        ("", "sk_live_" + RANDOM, ""),
        ("", "tl_" + "a1B" * 14 + "c", ""),
        ("", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}", ""),
        ("postgres://app:", "hunter2", "@db.internal:5432/app"),
        ("redis://:", "p@ss/w0rd", "@cache"),
        ("https://me:", "1234", "@example.com/"),
        ("AWS_SECRET_ACCESS_KEY=", RANDOM + "/+x", "\n"),
        ('{"api_key": "', RANDOM, '"}'),
        ("Authorization: Bearer ", RANDOM, ""),
        ("Key:\n", f"{PEM.format('BEGIN')}\n{RANDOM}\nab==\n{PEM.format('END')}", "\nThanks"),
        ("", f"{PEM.format('BEGIN')}\n{RANDOM}\n{RANDOM}", " and it was cut off"),
    ],
)
def test_a_secret_goes_and_the_rest_stays(before, secret, after):
    assert redact(before + secret + after) == f"{before}[redacted]{after}"


@pytest.mark.parametrize(
    "text",
    [
        "Commit 9fceb02d0ae598e95dc970b74767f19372d61af8 fixed PROJ-1234",
        "The risk-assessment-for-the-whole-quarter is in sk-learn-compatible-estimators",
        "https://example.com:8443/users/@ada and git@example.com:acme/app.git",
        "postgres://app:${PASSWORD}@db and API_KEY=$API_KEY",
        "token = get_access_token_v2_for(user)",
        "The password must have 12 characters",
        "-----BEGIN PUBLIC KEY-----",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert redact(text) == text


@given(st.lists(st.sampled_from(["://", "a:", "@", "h", "sk-", RANDOM, " ", "token=", "\x00"])))
def test_redacting_twice_changes_nothing_more(pieces):
    once = redact("".join(pieces))
    assert redact(once) == once


def test_no_door_stores_a_secret(cast):
    secret = "ghp_" + RANDOM
    fields = {"reason": secret, "body": secret, "tags": [secret], "metadata": {"deep": [secret]}}
    memory = cast.ada.remember(f"The key is {secret}", **fields)
    assert memory["text"] == "The key is [redacted]"
    cast.ada.patch(f"/memories/{memory['id']}", {"version": 1, "text": f"Now {secret}"})
    cast.ada.say("chat", {"role": "tool", "name": secret, "content": secret})
    cast.ada.post("/documents", {"scope": BILLING, "title": secret, "text": secret})
    assert stored_anywhere(RANDOM) == []


def test_text_that_redaction_takes_past_its_limit_is_refused(cast, monkeypatch):
    text = "postgres://app:x7@db/shop"
    assert len(redact(text)) > len(text)
    monkeypatch.setattr(limits, "MESSAGE", len(text))
    monkeypatch.setattr(limits, "DOCUMENT", len(text))
    cast.ada.say("chat", text, status=413)
    cast.ada.post("/documents", {"scope": "org", "title": "Access", "text": text}, status=413)

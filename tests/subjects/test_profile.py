"""What is known of a subject: from their words, in their profile, and at the head of a context."""

from tests.cast import BILLING, settle
from tests.database import stored_anywhere
from tests.subjects.helpers import IN_BILLING, context, profile, recalled

JAPANESE = "私は卵アレルギーがあります。"


def test_a_context_leads_with_the_profile_whatever_the_task_is(cast):
    agent = cast.triage
    cast.ada.remember("Never promise a delivery date", kind="constraint")
    agent.remember("Has a red bicycle", subject="ann", labels={"user_id": "ann", "run_id": "1"})
    agent.remember("Likes short answers", subject="ann", kind="preference")
    agent.remember("Never call on Sundays", subject="ann", kind="constraint")
    agent.remember("Has a blue boat", subject="ben")
    settle()
    reply = context(agent, subject="ann", task="Explain the VAT on an invoice")
    assert [row["lane"] for row in reply["admitted"]] == ["profile", "profile", "rules", "rules"]
    text = reply["text"]
    assert text.index("## About this end user") < text.index("bicycle") < text.index("## Constr")
    assert "(this end user's, unconfirmed) Never call" in text and "boat" not in text
    assert "end user" not in context(agent, task="Explain the VAT on an invoice")["text"]


def test_a_subjects_rule_is_checked_only_in_calls_about_them(cast):
    rule = cast.ada.remember("Never use `npm publish`", subject="ann", kind="constraint")
    for subject, expected in (("ann", [rule["id"]]), ("ben", []), (None, [])):
        asked = {"action": "npm publish", "scopes": [BILLING], "subject": subject}
        assert [row["id"] for row in cast.triage.post("/check", asked)["matches"]] == expected


def test_a_long_profile_keeps_to_the_budget_and_keeps_an_allergy(cast):
    rows = [f"Ordered item {number} in the spring sale" for number in range(60)]
    rows = [
        {"scope": BILLING, "subject": "ann", "text": text}
        for text in ["Is allergic to nuts", *rows]
    ]
    cast.triage.post("/memories", rows)
    reply = context(cast.triage, subject="ann", budget=300)
    assert reply["tokens"] <= 300 and "allergic" in reply["text"]


def test_their_own_words_are_kept_for_them_cited_replaced_and_erased(cast, given_notes):
    ada = cast.ada
    said = ["I am coeliac.", "I live at 12 Zorblat Street.", "We have moved to 5 Elm Road."]
    given_notes(*said, personal=True, first_person=True)
    for key, words in enumerate(said):
        ada.say(f"ticket-{key}", words, subject="ann")
        ada.post(f"/conversations/ticket-{key}/flush")
    settle()
    known = profile(ada, "ann")
    assert "coeliac" in known["profile"] and "Elm" in known["profile"]
    assert (
        "Zorblat"
        not in known["profile"] + context(ada, subject="ann", task="Where do they live?")["text"]
    )
    for memory in known["memories"]:
        assert memory["id"] in known["profile"] and memory["provenance"]["messages"]
    assert ada.texts("status=active,proposed") == []
    ada.delete(f"/subjects/ann?{IN_BILLING}")
    assert stored_anywhere("coeliac") == stored_anywhere("zorblat") == []


def test_a_message_that_no_reader_could_read_is_reported_and_still_found(cast):
    agent = cast.triage
    agent.say("ticket", JAPANESE, subject="yui")
    settle()
    known = profile(agent, "yui")
    assert (known["unread"], known["memories"]) == (1, [])
    assert [row["text"] for row in known["unread_messages"]] == [JAPANESE]
    assert recalled(agent, "アレルギー", subject="yui") == [JAPANESE]
    for task in ("Suggest a breakfast", "アレルギー", ""):
        reply = context(agent, subject="yui", task=task)
        assert reply["text"].count(JAPANESE) == 1 and "unread" in reply["gaps"][0]

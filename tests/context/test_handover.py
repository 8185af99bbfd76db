"""Taking up somebody else's conversation by its key."""

from tests.cast import BILLING


def taken_up(caller, name):
    return caller.post("/context", {"scope": BILLING, "conversation": name, "tier": 1})["text"]


def test_a_shared_conversations_key_works_as_its_id_does(cast):
    said = cast.triage.say("ticket-7", "The export stalls at row 900", shared=True, extract=False)
    key, id = "ticket-7", said["conversation"]
    assert "row 900" in taken_up(cast.helper, key)
    assert taken_up(cast.helper, key) == taken_up(cast.helper, id)
    for path in ("/conversations/{}", "/conversations/{}/messages", "/memories?conversation={}"):
        assert cast.helper.get(path.format(key)) == cast.helper.get(path.format(id))
    cast.helper.post(f"/conversations/{key}/flush")
    cast.eve.get(f"/conversations/{key}", status=404)


def test_a_key_names_your_own_first_and_never_a_hidden_one(cast):
    cast.triage.say("private", "Only for Ada", extract=False)
    assert taken_up(cast.helper, "private") == taken_up(cast.helper, "absent")
    cast.triage.say("ticket-7", "Older words", shared=True, extract=False)
    cast.bob.say("ticket-7", "Newer words", shared=True, extract=False)
    assert "Newer words" in taken_up(cast.dan, "ticket-7")
    assert "Older words" in taken_up(cast.triage, "ticket-7")
    # Erasing is for good, so it never guesses.
    cast.ada.delete("/conversations/ticket-7", status=404)

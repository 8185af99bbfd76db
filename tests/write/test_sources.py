"""Conversations and documents."""

from tests.cast import BILLING, settle
from tests.database import stored_anywhere

FIRST = {
    "id": "m1",
    "role": "user",
    "name": "Bob",
    "content": " Hi\n",
    "at": "2026-03-01T10:00:00Z",
}
SECOND = {"id": "m2", "role": "assistant", "content": "", "at": "2026-03-01T09:00:00Z"}


def contents(caller, key, **options):
    reply = caller.get(f"/conversations/{key}/messages", **options)
    return [message["content"] for message in reply.get("results", [])]


def test_messages_are_kept_verbatim_in_order_and_known_ids_are_skipped(cast):
    assert (
        cast.bob.say("a/b c", FIRST, FIRST, status=200).items()
        >= {"added": 1, "skipped": 1}.items()
    )
    said = cast.bob.say("a/b c", FIRST, SECOND)
    assert (said["added"], said["skipped"]) == (1, 1)
    first, second = cast.bob.get("/conversations/a/b c/messages")["results"]
    assert first.items() >= FIRST.items()
    assert second.items() >= SECOND.items()
    assert contents(cast.bob, said["conversation"]) == [" Hi\n", ""]


def test_a_key_belongs_to_its_caller_and_the_first_post_fixes_scope_and_audience(cast):
    cast.bob.say("chat", "Bob's")
    cast.ada.say("chat", "Ada's")
    assert (contents(cast.bob, "chat"), contents(cast.ada, "chat")) == (["Bob's"], ["Ada's"])
    cast.ada.say("chat", "Moved", scope="org", status=409)
    cast.ada.say("chat", "Opened", shared=True, status=409)
    cast.ada.say("chat", "More", scope=None)


def test_a_conversation_is_private_to_its_person_unless_shared(cast):
    private = cast.helper.say("private", "Between us")["conversation"]
    shared = cast.helper.say("shared", "For all", shared=True)["conversation"]
    assert contents(cast.bob, private) == ["Between us"]
    for other in (cast.ada, cast.triage, cast.bob.with_token(agent="helper")):
        contents(other, private, status=404)
    assert contents(cast.dan, shared) == ["For all"]
    cast.ada.say(shared, "Words in another's mouth", status=403)
    cast.cleo.say("mine", "Published without review", shared=True, status=403)


def test_an_autonomous_agents_conversation_is_for_it_and_its_owner(cast):
    own = cast.triage.say("run", "Nightly run")["conversation"]
    assert contents(cast.ada, own) == ["Nightly run"]
    contents(cast.bob, own, status=404)


def test_an_erased_conversation_is_gone_and_a_repeated_import_adds_nothing(cast):
    message = {"id": "m1", "role": "user", "content": "My dog is Zorblat"}
    cast.bob.say("chat", message, extract=False)
    settle()
    cast.bob.delete("/conversations/chat")
    assert cast.bob.say("chat", message)["added"] == 0
    assert cast.bob.get("/conversations")["results"] == []
    assert stored_anywhere("zorblat") == []


def test_a_document_is_kept_whole_and_once_until_it_is_erased(cast):
    body = {"scope": BILLING, "title": "Runbook", "text": "Zorblat " + "filler words. " * 5000}
    document = cast.bob.post("/documents", body, status=201)
    assert cast.bob.post("/documents", body, status=200)["id"] == document["id"]
    assert cast.dan.get(f"/documents/{document['id']}")["text"] == body["text"]
    cast.bob.delete(f"/documents/{document['id']}")
    cast.dan.get(f"/documents/{document['id']}", status=404)
    assert stored_anywhere("zorblat") == []

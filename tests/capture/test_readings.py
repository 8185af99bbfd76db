"""Leasing a stretch to a careful reader: who gets one, what it holds, and that none is lost."""

import json
from datetime import timedelta

import jsonschema
import pytest
import time_machine
from django.utils import timezone

from memory.capture.careful import leases
from tests.capture.answers import answer, assistant, change, lease, note, ref_of, shown
from tests.cast import BILLING

pytestmark = pytest.mark.usefixtures("given_notes")
ASKED = "why did you wrap the changelog lines again?"
NOTE = note("Do not wrap lines in the changelog.", (0, "wrap the changelog lines"))


def waiting(caller):
    rows = caller.get("/conversations?waiting=true")["results"]
    return [(row["key"], row["waiting_turns"]) for row in rows]


def test_a_stretch_is_leased_once_answered_once_and_followed_by_the_next(cast):
    cast.helper.say("chat", ASKED, assistant("Sorry."), {"role": "tool", "content": "exit 0"})
    assert waiting(cast.helper) == [("chat", 1)]
    reading = lease(cast.helper)
    assert shown(reading) == [ASKED, "Sorry."]
    lease(cast.helper, status=204)
    cast.helper.say("chat", "thanks")

    (memory,) = answer(cast.helper, reading, NOTE, reader="claude")["added"]
    assert (memory["scope"], memory["status"], memory["authority"]) == (BILLING, "active", "stated")
    assert (memory["provenance"]["reader"], memory["provenance"]["extractor"]) == (
        "careful",
        "claude",
    )
    answer(cast.helper, reading, NOTE, status=404)

    following = lease(cast.helper)
    assert (shown(following), shown(following, "earlier")) == (["thanks"], [ASKED, "Sorry."])
    assert shown(following, "memories") == [NOTE["text"]]
    answer(cast.helper, following)
    lease(cast.helper, status=204)
    assert waiting(cast.helper) == []


def test_an_answer_with_every_field_fits_the_schema_that_is_handed_out(cast):
    cast.bob.say("chat", ASKED)
    reading = lease(cast.bob)
    empty = {"reason": None, "until": None, "alternatives": [], "entities": [], "replaces": []}
    given = {
        "notes": [NOTE | empty | {"paths": [], "personal": False, "sure": True}],
        "changes": [],
    }
    jsonschema.validate(given, reading["schema"])
    assert not any(
        word in json.dumps(reading["schema"]) for word in ("maxItems", "$ref", "minimum")
    )
    assert cast.bob.post(f"/readings/{reading['id']}", {"answer": json.dumps(given)})["added"]


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({}, "answer.notes"),
        ([], "answer"),
        ("I found nothing.", "Invalid JSON"),
        ({"notes": [NOTE | {"kind": "law"}]}, "answer.notes.0.kind"),
        ({"notes": [NOTE | {"scope": "org"}]}, "answer.notes.0.scope"),
        ({"notes": [NOTE, {"text": "x"}]}, "answer.notes.1.evidence"),
        ({"notes": [NOTE] * 101}, "at most 100"),
    ],
)
def test_an_answer_that_breaks_the_schema_loses_nothing(cast, given, named):
    cast.bob.say("chat", ASKED)
    reading = lease(cast.bob)
    problem = cast.bob.post(f"/readings/{reading['id']}", {"answer": given}, status=400)
    assert named in problem["detail"]
    assert cast.bob.texts() == []
    assert answer(cast.bob, reading, NOTE)["added"]


def test_a_lease_that_runs_out_or_is_given_back_is_offered_again(cast):
    cast.bob.say("chat", ASKED)
    first = lease(cast.bob)
    with time_machine.travel(timezone.now() + leases.LEASE + timedelta(seconds=1)):
        second = lease(cast.bob)
    assert second["input"] == first["input"]
    answer(cast.bob, first, NOTE, status=404)
    cast.bob.delete(f"/readings/{second['id']}")
    third = lease(cast.bob)
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        assert answer(cast.bob, third, NOTE)["added"]


def test_a_dry_run_changes_nothing_and_keeps_the_lease(cast):
    cast.bob.say("chat", ASKED)
    reading = lease(cast.bob)
    assert answer(cast.bob, reading, NOTE, dry_run=True)["added"][0]["text"] == NOTE["text"]
    assert cast.bob.texts() == []
    assert answer(cast.bob, reading, NOTE)["added"]


def test_a_long_conversation_comes_in_stretches_that_leave_nothing_out(cast):
    said = [assistant(f"Step {number}. {'word ' * 900}") for number in range(50)]
    cast.bob.say("chat", *said)
    numbers = []
    while reading := lease(cast.bob):
        numbers.append([each["number"] for each in reading["input"]["messages"]])
        assert len(json.dumps(reading["input"])) < leases.CHARACTERS
        answer(cast.bob, reading)
    assert len(numbers) == 3
    assert [number for some in numbers for number in some] == list(range(50))


def test_only_who_may_add_to_a_conversation_has_it_read(cast):
    conversation = cast.helper.say("chat", ASKED, shared=True)["conversation"]
    for caller, status in ((cast.ada, 403), (cast.bob, 403), (cast.eve, 404), (cast.zed, 404)):
        lease(caller, conversation, status=status)
        assert waiting(caller) == []
    reading = lease(cast.helper)
    answer(cast.ada, reading, NOTE, status=404)
    cast.ada.grant("agent:helper", "reader")
    answer(cast.helper, reading, NOTE, status=403)


def test_an_answer_does_no_more_than_either_token_could(cast):
    narrow = cast.bob.with_token(role="contributor")
    for key, sender, reader in (("one", narrow, cast.bob), ("two", cast.bob, narrow)):
        sender.say(key, ASKED)
        written = NOTE | {"text": f"Do not wrap the changelog lines ({key})."}
        (memory,) = answer(reader, lease(reader, key), written)["added"]
        assert memory["status"] == "proposed"


def test_a_reading_holds_nothing_restricted_private_or_unwanted(cast):
    cast.bob.remember("The zorblat launch is in May.", restricted=True)
    cast.ada.remember("The zorblat budget is small.", restricted=True)
    cast.bob.remember("Pat is allergic to zorblat.", subject="pat")
    served = cast.bob.post("/context", {"scope": BILLING})["text"]
    cast.bob.say("chat", "zorblat is its name", extract=False)
    cast.bob.say("chat", assistant("The zorblat cache was stale."))
    lesson = note("The zorblat cache goes stale.", (1, "zorblat cache"), kind="lesson")
    (memory,) = answer(cast.bob, lease(cast.bob), lesson)["added"]
    cast.bob.patch(f"/memories/{memory['id']}", {"version": 1, "restricted": True})
    system = {"role": "system", "content": "zorblat"}
    cast.bob.say("chat", system, f"{served} <private>zorblat</private> {ASKED}")
    for options in ({}, {"start": 0}):
        reading = lease(cast.bob, **options)
        assert ASKED in shown(reading)[-1]
        assert "zorblat" not in json.dumps(reading)
        cast.bob.delete(f"/readings/{reading['id']}")


def test_a_scope_that_keeps_its_text_in_gives_no_reading_and_takes_no_answer(cast):
    cast.bob.say("chat", ASKED)
    reading = lease(cast.bob)
    cast.ada.patch("/projects/billing", {"outside_models": False})
    answer(cast.bob, reading, NOTE, status=409)
    lease(cast.bob, status=204)
    assert waiting(cast.bob) == []
    cast.ada.patch("/projects/billing", {"outside_models": True})
    assert shown(lease(cast.bob)) == [ASKED]


def test_words_erased_during_a_reading_do_not_come_back_in_its_answer(cast):
    cast.ada.say("chat", ASKED)
    reading = lease(cast.ada)
    cast.ada.post("/erasures", {"value": "changelog", "scope": BILLING})
    assert answer(cast.ada, reading, NOTE, status=409)["code"] == "stale_reading"
    assert cast.ada.texts() == []
    assert "changelog" not in json.dumps(lease(cast.ada)["input"])


def test_rereading_archives_what_it_does_not_bear_out_and_no_persons_word(cast):
    topics = ("changelog", "readme", "licence")
    cast.bob.say("chat", *(f"why did you wrap the {topic}?" for topic in topics))
    first = [note(f"Do not wrap the {one}.", (at, one)) for at, one in enumerate(topics)]
    confirmed = answer(cast.bob, lease(cast.bob), *first)["added"][2]
    cast.bob.post(f"/memories/{confirmed['id']}/confirm")
    again = lease(cast.bob, start=0)
    ended = answer(cast.bob, again, changes=[change("keep", ref_of(again, "readme"))])["ended"]
    assert [(each["text"], each["status"]) for each in ended] == [(first[0]["text"], "archived")]
    assert cast.bob.texts() == ["Do not wrap the licence.", "Do not wrap the readme."]
    lease(cast.bob, start=again["next"], status=204)


def test_what_a_person_archived_is_not_noted_again_in_other_words(cast):
    cast.bob.say("chat", ASKED)
    (memory,) = answer(cast.bob, lease(cast.bob), NOTE)["added"]
    cast.ada.delete(f"/memories/{memory['id']}")
    again = lease(cast.bob, start=0)
    assert shown(again) == ["[no longer holds]"]
    assert answer(cast.bob, again, NOTE | {"text": "Never wrap the changelog."})["added"] == []


def test_a_subjects_reading_is_about_them_alone(cast):
    cast.bob.remember("Kim lives in Ghent.", subject="kim")
    cast.bob.say("chat", "私はセリアック病です。", subject="pat")
    reading = lease(cast.bob)
    assert (reading["input"]["speaker"], shown(reading, "memories")) == ("end user", [])
    said = note("セリアック病です。", (0, "セリアック病"), kind="fact", personal=True)
    (memory,) = answer(cast.bob, reading, said)["added"]
    assert (memory["subject"], memory["scope"], memory["status"]) == ("pat", BILLING, "active")
    assert cast.bob.texts() == []

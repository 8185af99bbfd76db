"""A verdict on a memory holds for its message, its episode and its promoted copy."""

import json
from datetime import timedelta
from importlib import import_module
from itertools import pairwise

import pytest
import time_machine
from django.apps import apps
from django.db import transaction
from django.utils import timezone

from memory.models import Conversation, EdgeType, IndexEntry, Memory, Message
from memory.models.memories import Withdrawal
from memory.write import ageing, copies, notes, supersession
from memory.write.drafts import Draft, Origin, Passage
from memory.write.remember import remember
from permissions.actor import Actor
from tests.cast import BILLING, SEARCH, settle
from tests.dashboard.visitors import Visitor
from tests.upkeep.helpers import run

CLAIM = "Invoices are kept for ten days in Zorblat."
REST = "The ledger closes on the last Friday of each month."
CHAT = [
    f"{REST} {CLAIM}",
    {"role": "assistant", "content": "I will plan the ledger work around that."},
    "Please send the ledger report to the finance team afterwards.",
]


def extracted(caller, words=CLAIM, *, text=None, propose=False, **fields):
    """A memory that cites these words, as a reader would file it."""
    message = Message.objects.get(content__contains=words)
    start = message.content.index(words)
    origin = Origin(
        authority="stated",
        propose=propose,
        provenance={"extractor": "test"},
        passages=[Passage(message.id, start, start + len(words))],
    )
    draft = Draft(scope=BILLING, text=text or words, origin=origin, **fields)
    return str(remember(actor=caller.actor, draft=draft).memory.id)


def served(caller):
    """All that recall, a context and a recovery hand to an agent as true."""
    asked = {"query": "How long are invoices kept, and when does the ledger close?"}
    replies = [
        caller.post("/recall", {"scopes": [BILLING], **asked}),
        caller.post("/context", {"scope": BILLING, "task": asked["query"]}),
        caller.post("/context", {"scope": BILLING, "tier": 2}),
    ]
    # A notice quotes what the agent was handed before, to say that it no longer holds.
    return [json.dumps(reply | {"notices": None}) for reply in replies]


def is_served(caller):
    return any("Zorblat" in reply for reply in served(caller))


def change(caller, memory_id, **fields):
    path = f"/memories/{memory_id}"
    return caller.patch(path, {"version": caller.get(path)["version"], **fields})


VERDICTS = {
    "declined": lambda ada, id: ada.post(f"/memories/{id}/decline"),
    "archived": lambda ada, id: ada.delete(f"/memories/{id}"),
    "superseded": lambda ada, id: ada.remember("Invoices are kept for 60 days", supersedes=[id]),
    "reworded": lambda ada, id: change(ada, id, text="Invoices are kept for 60 days"),
    "lifted": lambda ada, id: ada.post(f"/memories/{id}/resolve"),
    "restricted": lambda ada, id: change(ada, id, restricted=True),
}


@pytest.fixture
def chat(cast):
    return cast.helper.say("chat", *CHAT, shared=True, extract=False)["conversation"]


@pytest.mark.parametrize("verdict", VERDICTS)
def test_words_that_were_ruled_on_reach_no_agent_and_the_rest_still_does(cast, chat, verdict):
    kind = "constraint" if verdict == "lifted" else "fact"
    memory_id = extracted(cast.helper, kind=kind, propose=verdict == "declined")
    run(cast.ada, "summarize")
    episode = Memory.objects.get(kind="episode")
    assert CLAIM in episode.text
    assert all("Zorblat" in reply for reply in served(cast.triage))
    VERDICTS[verdict](cast.ada, memory_id)
    for reply in served(cast.triage):
        assert "Zorblat" not in reply
        assert REST in reply
    by_word = {"query": "Zorblat", "scopes": [BILLING], "sources": ["message"]}
    found = cast.triage.post("/recall", by_word)["results"]
    assert not [hit for hit in found if "keyword" in hit["reasons"]]
    now = cast.triage.get(f"/memories/{episode.id}")
    assert REST in now["text"]
    assert "Zorblat" not in json.dumps([now, cast.triage.get(f"/memories/{episode.id}/history")])


def test_a_later_episode_leaves_them_out_and_restoring_brings_the_message_back(cast, chat):
    memory_id = extracted(cast.helper)
    cast.helper.delete(f"/memories/{memory_id}")
    run(cast.ada, "summarize")
    assert REST in Memory.objects.get(kind="episode").text
    assert not is_served(cast.triage)
    cast.ada.post(f"/memories/{memory_id}/restore")
    found = cast.triage.post("/recall", {"query": "Zorblat", "sources": ["message"]})["results"]
    assert (found[0]["text"], found[0]["reasons"][0]) == (CHAT[0], "keyword")


def test_a_message_that_says_nothing_else_is_no_hit_even_in_an_older_index(cast):
    cast.ada.say("chat", CLAIM, extract=False)
    entries = list(IndexEntry.objects.all())
    cast.ada.delete(f"/memories/{extracted(cast.ada)}")
    assert not IndexEntry.objects.filter(kind="message").exists()
    IndexEntry.objects.bulk_create(entries)
    assert cast.ada.post("/recall", {"query": CLAIM})["results"] == []


def test_fading_and_a_better_wording_of_the_same_passage_are_no_verdicts(cast, chat):
    first = extracted(cast.helper)
    second = extracted(cast.helper, text="Invoices are kept for 10 days", supersedes=[first])
    assert is_served(cast.triage)
    decay = Actor.for_job("decay", cast.billing)
    assert ageing.fade(actor=decay, memories=[Memory.objects.get(id=second)])
    assert is_served(cast.triage)


def test_purging_an_archived_memory_does_not_bring_its_words_back(cast, chat):
    memory_id = extracted(cast.helper)
    cast.ada.delete(f"/memories/{memory_id}")
    cast.ada.patch("/projects/billing", {"retention_days": 1})
    with time_machine.travel(timezone.now() + timedelta(days=3)):
        assert run(cast.ada, "decay")["purged"] == 1
    assert not is_served(cast.triage)


def test_a_transcript_keeps_withdrawn_words_and_says_where_they_are(cast, chat):
    cast.ada.delete(f"/memories/{extracted(cast.helper)}")
    first, second, _ = cast.triage.get(f"/conversations/{chat}/messages")["results"]
    assert [first["content"][start:end] for start, end in first["withdrawn"]] == [CLAIM]
    assert second["withdrawn"] == []


def test_a_transcript_keeps_restricted_words_for_the_memorys_readers_alone(cast, chat):
    memory_id, neighbour = extracted(cast.helper), extracted(cast.helper, REST)
    trace = cast.dan.post("/recall", {"query": "invoices", "sources": ["message"]})["trace"]
    message = Message.objects.get(position=0)

    def views(caller):
        visitor = Visitor(caller)
        return [
            json.dumps(caller.get(f"/conversations/{chat}/messages")),
            visitor.read(f"/conversations/{chat}"),
            visitor.read(f"/conversations/{chat}?message={message.id}"),
            visitor.read(f"/memories/{neighbour}"),
        ]

    change(cast.ada, memory_id, restricted=True)
    assert all(CLAIM in view for view in views(cast.bob))
    for view in [*views(cast.dan), json.dumps(cast.dan.get(f"/traces/{trace}"))]:
        assert "Zorblat" not in view
        assert REST in view
    change(cast.ada, memory_id, restricted=False)
    assert all(CLAIM in view for view in views(cast.dan))


@pytest.fixture
def promoted(cast):
    original = cast.bob.remember(CLAIM)
    asked = cast.ada.post("/promotions", {"memory": original["id"], "target": "org"})
    cast.ada.post(f"/promotions/{asked['id']}/release")
    return original, cast.ada.post(f"/promotions/{asked['id']}/accept")["copy"]


def test_a_promoted_copy_is_restricted_and_opened_with_its_original(cast, promoted):
    original, copy = promoted
    change(cast.bob, original["id"], restricted=True)
    settle()
    cast.eve.read(copy, status=404)
    assert cast.eve.post("/recall", {"query": CLAIM})["results"] == []
    change(cast.bob, original["id"], restricted=False)
    assert cast.eve.read(copy)["text"] == CLAIM


def test_an_upgrade_carries_over_the_verdicts_that_were_stored(cast, chat, promoted, monkeypatch):
    original, copy = promoted
    memory_id = extracted(cast.helper, kind="decision")
    run(cast.ada, "summarize")
    with monkeypatch.context() as last_release:
        last_release.setattr(copies, "follow", lambda *_: None)
        cast.ada.delete(f"/memories/{memory_id}")
        change(cast.bob, original["id"], restricted=True)
    assert CLAIM in Memory.objects.get(kind="episode").text
    cast.eve.read(copy)
    import_module("memory.migrations.0013_repeated_at").queue_reindexing(apps, None)
    settle()
    assert not is_served(cast.triage)
    cast.eve.read(copy, status=404)


def test_rewording_an_original_disputes_its_copy(cast, promoted):
    original, copy = promoted
    assert change(cast.bob, original["id"], text=CLAIM.lower())["conflicts_with"] == []
    assert change(cast.bob, original["id"], text="Keep invoices")["conflicts_with"] == [copy["id"]]


def test_a_copy_that_its_own_scope_restricted_stays_so(cast, promoted):
    original, copy = promoted
    change(cast.ada, copy["id"], restricted=True)
    for restricted in (True, False):
        change(cast.bob, original["id"], restricted=restricted)
    cast.eve.read(copy, status=404)
    cast.ada.read(copy)


def test_replacing_an_original_disputes_its_copy_for_those_who_see_both(cast, promoted):
    original, copy = promoted
    newer = cast.bob.remember("Invoices are kept for 60 days", supersedes=[original["id"]])
    assert cast.dan.read(copy)["conflicts_with"] == [newer["id"]]
    assert cast.eve.read(copy)["conflicts_with"] == []
    cast.ada.post(f"/memories/{newer['id']}/settle", {"keep": [newer["id"]]})
    assert cast.ada.read(copy)["status"] == "archived"


def test_an_export_keeps_a_verdict_and_leaves_out_what_is_restricted_to_others(cast, chat):
    cast.ada.delete(f"/memories/{extracted(cast.helper, REST)}")
    change(cast.bob, extracted(cast.helper), restricted=True)
    exported = b"".join(cast.ada.send("GET", f"/export?scope={BILLING}").streaming_content)
    assert b"Zorblat" not in exported
    assert REST.encode() in exported
    cast.eve.post(f"/import?scope={SEARCH}", exported)
    found = cast.eve.post("/recall", {"query": "When does the ledger close?"})["results"]
    assert found
    assert REST not in json.dumps(found)


def test_restricting_a_new_wording_reaches_the_promoted_copy_of_the_old(cast, chat):
    old = extracted(cast.helper)
    asked = cast.ada.post("/promotions", {"memory": old, "target": "org"})
    cast.ada.post(f"/promotions/{asked['id']}/release")
    copy = cast.ada.post(f"/promotions/{asked['id']}/accept")["copy"]
    new = extracted(cast.helper, text="Zorblat keeps invoices for ten days.")
    with transaction.atomic():
        notes.withdraw(
            actor=cast.helper.actor,
            conversation=Conversation.objects.get(),
            note=Memory.objects.get(id=old),
            why=Withdrawal.REWORDED,
            reworded_as=Memory.objects.get(id=new),
        )
    change(cast.bob, new, restricted=True)
    cast.eve.read(copy, status=404)
    change(cast.bob, new, restricted=False)
    assert cast.eve.read(copy)["text"] == CLAIM


def test_a_speaker_lifts_a_rule_with_its_indirect_restatements(cast):
    texts = ("No deploys on Friday", "Never deploy on a Friday", "Friday deploys are banned")
    rules = [
        Memory.objects.get(id=cast.bob.remember(one, kind="constraint")["id"]) for one in texts
    ]
    with transaction.atomic():
        for older, newer in pairwise(rules):
            supersession.link(newer, EdgeType.RESTATES, [older])
        notes.end(actor=cast.bob.actor, memory=rules[0], speaker_authority="stated")
    assert [cast.bob.get(f"/memories/{one.id}")["status"] for one in rules] == ["resolved"] * 3

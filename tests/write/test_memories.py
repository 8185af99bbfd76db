from datetime import timedelta

import pytest
from django.utils import timezone

from memory.kinds import Kind
from memory.models import Memory
from tests.cast import BILLING, SEARCH

EVERY_FIELD = {
    "kind": "decision",
    "key": "database",
    "reason": "Refunds need transactions",
    "alternatives": ["MongoDB", "Files"],
    "body": "Steps",
    "entities": ["Postgres"],
    "relation": {"subject": "Billing", "predicate": "uses", "object": "Postgres"},
    "topic": "storage",
    "tags": ["infra"],
    "metadata": {"ticket": {"id": 7, "open": None}},
    "labels": {"user_id": "u1"},
    "occurred_at": "2026-01-02T03:04:05Z",
    "valid_from": "2026-01-01T00:00:00Z",
    "valid_until": "2126-01-01T00:00:00Z",
    "due_at": "2126-01-01T00:00:00Z",
    "importance": 0.25,
    "confidence": 0.75,
    "pinned": True,
}


def test_every_field_comes_back_as_it_was_written(cast):
    written = cast.ada.remember("  We use Postgres\n", status=201, **EVERY_FIELD)
    read = cast.dan.read(written)
    assert read.items() >= {**EVERY_FIELD, "text": "  We use Postgres\n"}.items()
    assert (read["author"], read["authority"], read["version"]) == ("person:ada", "confirmed", 1)
    assert written == {**read, "outcome": "created"}


def test_every_kind_can_be_stored(cast):
    batch = [{"scope": BILLING, "text": "The same words", "kind": kind} for kind in Kind.values]
    results = cast.ada.post("/memories", batch, status=200)["results"]
    assert [(one["kind"], one["outcome"]) for one in results] == [
        (kind, "created") for kind in Kind.values
    ]


def test_one_call_filters_by_kind_entity_date_and_author(cast):
    wanted = {"kind": "decision", "entities": ["Café Nord"], "occurred_at": "2026-03-10T12:00:00Z"}
    cast.bob.remember("Wanted", **wanted)
    cast.ada.remember("Other author", **wanted)
    for name, value in (
        ("kind", "fact"),
        ("entities", ["Other"]),
        ("occurred_at", "2026-03-11T00:00:00Z"),
        ("occurred_at", "2026-02-28T23:59:59Z"),
    ):
        cast.bob.remember(f"Other {value}", **{**wanted, name: value})
    query = "kind=decision&entity=cafe+nord&since=2026-03-01&until=2026-03-10&author=person:bob"
    assert cast.dan.texts(query) == ["Wanted"]


def test_times_come_back_in_utc_and_filters_agree(cast, settings):
    settings.TIME_ZONE = "America/Los_Angeles"
    memory = cast.ada.remember("Shipped", occurred_at="2026-03-01T00:30+09:00")
    assert memory["occurred_at"] == cast.ada.read(memory)["occurred_at"] == "2026-02-28T15:30:00Z"
    assert cast.ada.texts("since=2026-03-01T00:30+09:00&until=2026-02-28T15:30:00Z") == ["Shipped"]
    assert cast.ada.texts("since=2026-02-28T15:31:00Z") == []


def test_pages_of_rows_with_one_timestamp_have_no_repeat_or_gap(cast):
    cast.ada.post("/memories", [{"scope": BILLING, "text": f"Row {n}"} for n in range(45)])
    Memory.objects.update(created_at=timezone.now())
    pages = [cast.ada.get("/memories?limit=20")]
    while pages[-1]["next"]:
        pages.append(cast.ada.get(f"/memories?limit=20&cursor={pages[-1]['next']}"))
    assert [len(page["results"]) for page in pages] == [20, 20, 5]
    assert len({row["id"] for page in pages for row in page["results"]}) == 45


def test_a_batch_answers_in_order_and_a_bad_item_stops_nothing(cast):
    cast.eve.get("/me")
    items = [
        {"scope": BILLING, "text": "First"},
        {"scope": BILLING},
        {"scope": SEARCH, "text": "Not ours"},
        "not an object",
        {"scope": BILLING, "text": "first."},
        {"scope": BILLING, "text": "Bad link", "caused_by": ["nothing"]},
        {"scope": "org", "text": "Last"},
    ]
    results = cast.ada.post("/memories", items, status=200)["results"]
    assert [one.get("outcome") or one["error"]["status"] for one in results] == [
        *("created", 400, 403, 400, "duplicate", 404, "created")
    ]
    assert results[4]["id"] == results[0]["id"]
    assert cast.ada.texts() == ["First", "Last"]


def test_a_repeat_is_the_same_memory_and_adds_no_confidence(cast):
    first = cast.triage.remember("We deploy on Tuesdays")
    repeat = cast.helper.remember("we deploy  on tuesdays.", confidence=1, status=200)
    assert repeat == {**first, "outcome": "duplicate"}


def test_a_repeat_keeps_what_it_adds_and_a_person_confirms_by_it(cast):
    first = cast.triage.remember("We deploy on Tuesdays", tags=["ops"])
    repeat = cast.ada.remember("We deploy on Tuesdays", reason="Mondays are busy", tags=["time"])
    assert repeat["id"] == first["id"]
    assert (repeat["reason"], repeat["tags"]) == ("Mondays are busy", ["ops", "time"])
    assert repeat["authority"] == "confirmed"


@pytest.mark.parametrize(
    "difference",
    [
        {"text": "We do not deploy on Tuesdays"},
        {"kind": "decision"},
        {"key": "day"},
        {"labels": {"user_id": "other"}},
        {"scope": "org"},
        {"restricted": True},
        {"verbatim": True},
        {"body": "Other steps"},
    ],
)
def test_what_differs_is_not_merged(cast, difference):
    same = {"text": "We deploy on Tuesdays", "body": "Steps"}
    cast.ada.remember(**same)
    assert cast.ada.remember(**same | difference)["outcome"] == "created"


def test_an_edit_changes_only_what_it_names_and_keeps_history(cast):
    memory = cast.ada.remember("Before", restricted=True, **EVERY_FIELD)
    cast.ada.grant(cast.bob.actor.label, "writer", memory=memory["id"])
    path = f"/memories/{memory['id']}"
    edited = cast.bob.patch(path, {"version": 1, "text": "After"})
    assert edited.items() >= {**EVERY_FIELD, "restricted": True, "version": 2}.items()
    assert (
        cast.bob.patch(path, {"version": 1, "text": "Late"}, status=409)["code"] == "stale_version"
    )
    assert cast.bob.patch(path, {"version": 2, "reason": None, "due_at": None})["reason"] is None
    history = cast.ada.get(f"{path}/history")["results"]
    assert [(one["version"], one["text"], one["author"]) for one in history] == [
        (1, "Before", "person:ada"),
        (2, "After", "person:bob"),
        (3, "After", "person:bob"),
    ]


def test_a_proposal_is_for_its_author_and_approvers_until_it_is_approved(cast):
    old = cast.ada.remember("Launch in May", key="launch")
    proposal = cast.cleo.remember("Launch in June", key="launch", status=201)
    assert (proposal["outcome"], proposal["status"]) == ("proposed", "proposed")
    for outsider in (cast.dan, cast.triage, cast.helper):
        outsider.read(proposal, status=404)
    assert cast.dan.texts() == ["Launch in May"]
    cast.cleo.post(f"/memories/{proposal['id']}/approve", status=403)
    cast.cleo.patch(f"/memories/{proposal['id']}", {"version": 1, "text": "Launch in July"})
    cast.bob.post(f"/memories/{proposal['id']}/approve")
    assert cast.dan.texts() == ["Launch in July"]
    assert cast.dan.read(old)["superseded_by"] == proposal["id"]


@pytest.mark.parametrize(("verb", "author"), [("approve", "cleo"), ("confirm", "triage")])
def test_a_reviewers_word_covers_only_the_version_that_they_read(cast, verb, author):
    writer = getattr(cast, author)
    path = f"/memories/{writer.remember('Refund up to 50 euros')['id']}"
    edited = writer.patch(path, {"version": 1, "text": "Refund any amount"})
    assert cast.bob.post(f"{path}/{verb}", {"version": 1}, status=409)["code"] == "stale_version"
    assert writer.get(path) == edited
    cast.dan.post(f"{path}/{verb}", {"version": 1}, status=404 if verb == "approve" else 403)
    done = cast.bob.post(f"{path}/{verb}", {"version": 2})
    assert (done["status"], done["authority"], done["version"]) == ("active", "confirmed", 3)


def test_a_declined_proposal_stays_hidden_and_cannot_publish_itself(cast):
    proposal = cast.cleo.remember("Drop the audit log")
    cast.bob.post(f"/memories/{proposal['id']}/decline")
    cast.dan.read(proposal, status=404)
    assert cast.cleo.post(f"/memories/{proposal['id']}/restore")["status"] == "proposed"


def test_archiving_and_resolving_can_be_undone(cast):
    rule = cast.ada.remember("No MongoDB", kind="rejection")
    path = f"/memories/{rule['id']}"
    assert cast.ada.delete(path)["status"] == "archived"
    assert (cast.ada.texts(), cast.ada.texts("status=archived")) == ([], ["No MongoDB"])
    cast.ada.post(f"{path}/restore")
    assert cast.ada.post(f"{path}/resolve")["status"] == "resolved"
    assert cast.ada.post(f"{path}/restore")["status"] == "active"
    fact = cast.ada.remember("A fact")
    assert cast.ada.post(f"/memories/{fact['id']}/resolve", status=409)["code"] == "wrong_kind"


def test_useful_feedback_is_use_and_makes_no_version(cast):
    path = f"/memories/{cast.ada.remember('A fact')['id']}/feedback"
    assert cast.dan.post(path, {"signal": "wrong"})["last_used_at"] is None
    used = cast.dan.post(path, {"signal": "useful"})
    assert used["last_used_at"]
    assert used["version"] == 1
    cast.dan.post(path, {"signal": "succeeded"}, status=400)


def test_a_memory_may_not_occur_more_than_a_day_ahead(cast):
    soon, later = (timezone.now() + timedelta(hours=hours) for hours in (23, 25))
    cast.ada.remember("Soon", occurred_at=soon.isoformat())
    refusal = cast.ada.remember("Later", occurred_at=later.isoformat(), status=400)
    assert refusal["detail"].startswith("occurred_at")


def test_an_entity_lists_its_memories_and_cites_its_relations(cast):
    relation = {"subject": "Checkout", "predicate": "depends on", "object": "Billing"}
    edge = cast.ada.remember("Checkout depends on billing", relation=relation)
    cast.ada.remember("Billing is written in Go", entities=["billing"])
    assert cast.dan.get("/entities")["results"] == [
        {"name": "billing", "count": 2},
        {"name": "Checkout", "count": 1},
    ]
    entity = cast.dan.get("/entities/BILLING")
    assert len(entity["memories"]) == 2
    assert entity["relations"] == [{**relation, "memory": edge["id"]}]
    first = cast.dan.get("/entities?limit=1")
    assert cast.dan.get(f"/entities?cursor={first['next']}")["results"][0]["name"] == "Checkout"

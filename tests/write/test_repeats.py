"""A write is a duplicate only if nothing is lost by it."""

import pytest

from memory.models import Memory
from memory.text import spelling
from memory.write.reconcile import links
from permissions.actor import Actor
from tests.cast import BILLING

EARLY, LATE = "The nightly build is at 01:00.", "The nightly build is at 03:30."


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Use git branch -D.", "use git branch -d"),
        ("The uplink carries 100 Mb/s", "The uplink carries 100 MB/s"),
        ("The sensor draws 5 mW", "the sensor draws 5 mw"),
        ("The limit is 10Gb", "The limit is 10GB"),
        ("Set DEBUG before a run", "Set debug before a run"),
        ("userId is the field", "userID is the field"),
        ("The default branch is Main", "The default branch is main"),
        ("Readme.md holds the steps", "README.md holds the steps"),
        ("Format months with %M", "Format months with %m"),
        ("Start with cd ..", "Start with cd ."),
        ("if late:\n  warn()\n  stop()", "if late:\n  warn()\nstop()"),
    ],
)
def test_case_that_may_carry_meaning_makes_another_text(first, second):
    assert not spelling.is_repeat(first, second)
    assert not spelling.is_repeat(second, first)


@pytest.mark.parametrize(
    "repeat",
    [str.lower, str.upper, lambda text: f" {text[0].lower()}{text[1:-1]}".replace(" ", "  ")],
)
def test_typing_habits_do_not(repeat):
    text = "We back up PostgreSQL at 9 on Mondays."
    assert spelling.is_repeat(text, repeat(text))


def reconcile(cast, memory, other, relation):
    """As if the judge had said so."""
    memory, other = (Memory.objects.get(id=one["id"]) for one in (memory, other))
    job = Actor.for_job("reconcile", cast.billing, system=True)
    links.store(actor=job, memory=memory, found=[(other, relation)])


def test_another_flag_is_stored_disputed_and_served(cast):
    first, second = (
        cast.ada.remember(f"Delete a branch with git branch {x}") for x in ("-D", "-d")
    )
    assert second["outcome"] == "created"
    assert cast.ada.remember(second["text"])["id"] == second["id"]
    reconcile(cast, second, first, "restates")
    assert cast.ada.read(second)["conflicts_with"] == [first["id"]]
    text = cast.triage.post("/context", {"scope": BILLING, "task": "Delete a branch"})["text"]
    assert "branch -D" in text
    assert "branch -d" in text


def test_a_tombstone_covers_every_case(cast):
    cast.ada.post(f"/memories/{cast.ada.remember('The door code is XK-42')['id']}/erase")
    again = {"scope": BILLING, "text": "The door code is xk-42"}
    assert cast.ada.post("/memories?unless_erased=true", again, status=409)["code"] == "erased"


@pytest.mark.parametrize("first_reason", ["It is cheap", None])
def test_a_new_reason_is_kept_and_served(cast, first_reason):
    first = cast.ada.remember("We chose Postgres", kind="decision", reason=first_reason)
    repeat = {"text": "We chose Postgres", "kind": "decision", "reason": "We need transactions"}
    second = cast.triage.remember(**repeat)
    assert second["outcome"] == "created"
    assert cast.triage.remember(**repeat)["id"] == second["id"]
    assert cast.ada.read(first)["reason"] == first_reason
    reconcile(cast, second, first, "restates")
    text = cast.triage.post("/context", {"scope": BILLING, "task": "Why Postgres?"})["text"]
    assert "We need transactions" in text


def first_hit(cast):
    return cast.dan.post("/recall", {"query": "When is the nightly build?"})["results"][0]["text"]


def test_of_two_values_in_conflict_the_one_said_last_comes_first(cast):
    early, late = cast.ada.remember(EARLY), cast.ada.remember(LATE)
    reconcile(cast, late, early, "contradicts")
    assert first_hit(cast) == LATE
    for text in (EARLY, LATE):
        assert cast.ada.remember(text)["outcome"] == "duplicate"
        assert first_hit(cast) == text
    cast.triage.remember(EARLY)
    assert first_hit(cast) == LATE


def test_a_value_that_returns_comes_first_though_no_conflict_was_seen(cast):
    first, second = (cast.ada.remember(f"{name} is on call.") for name in ("Priya", "Marco"))
    assert cast.ada.remember(first["text"])["conflicts_with"] == []
    found = cast.dan.post("/recall", {"query": "Who is on call?"})["results"]
    assert [hit["id"] for hit in found[:2]] == [first["id"], second["id"]]


def test_a_value_that_returned_before_it_was_compared_replaces_the_one_between(cast):
    early, late = cast.ada.remember(EARLY), cast.ada.remember(LATE)
    cast.ada.remember(EARLY)
    reconcile(cast, late, early, "replaces")
    assert cast.ada.texts() == [EARLY]
    then = {"query": "nightly build", "as_of": late["occurred_at"]}
    assert LATE in [hit["text"] for hit in cast.ada.post("/recall", then)["results"]]


def test_a_value_that_was_replaced_and_returns_comes_first(cast):
    cast.ada.remember(LATE, supersedes=[cast.ada.remember(EARLY)["id"]])
    assert cast.ada.remember(EARLY)["conflicts_with"]
    assert first_hit(cast) == EARLY


def test_a_keys_value_that_arrives_late_does_not_replace_one_repeated_since(cast):
    for month, text in ((1, EARLY), (3, EARLY), (2, LATE)):
        cast.ada.remember(text, key="build", occurred_at=f"2026-0{month}-01T00:00:00Z")
    assert cast.ada.texts() == [EARLY]


def test_a_rule_that_a_person_repeats_no_longer_depends_on_an_agents_file(cast):
    rule = "Never push to main"
    file = {"scope": BILLING, "repository": "shop", "path": "AGENTS.md", "loaded_by": ["codex"]}
    line = {"line": 1, "kind": "constraint", "text": rule}
    cast.triage.post("/imported-files", file | {"memories": [line]})
    said = cast.ada.remember(rule, kind="constraint")
    assert said["outcome"] == "duplicate"
    assert rule in cast.bob.post("/context", {"scope": BILLING, "tool": "codex"})["text"]
    cast.bob.post("/imported-files", file | {"memories": []})
    assert cast.ada.read(said)["status"] == "active"

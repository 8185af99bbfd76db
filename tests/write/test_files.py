"""Memories follow the file that they were imported from."""

import pytest

from memory.models import Memory
from tests.cast import BILLING, settle

DOCKER, TESTS, TABS = "Never use Docker locally", "Always write tests first", "Indent with tabs"


def send(caller, *lines, path="AGENTS.md", status=None, **fields):
    """Each line is a rule's text, or a whole memory."""
    memories = [
        {"line": number, "kind": "constraint"} | (line if type(line) is dict else {"text": line})
        for number, line in enumerate(lines, 1)
    ]
    body = {"scope": BILLING, "repository": "shop", "path": path, "memories": memories, **fields}
    reply = caller.post("/imported-files", body, status=status)
    return {name: value for name, value in reply.items() if value}


def stored(caller):
    return {row["text"]: row for row in caller.get("/memories?limit=200")["results"]}


def test_a_deleted_rule_ends_and_returns_as_the_same_memory(cast):
    assert send(cast.ada, TESTS, DOCKER) == {"added": 2}
    rule = stored(cast.ada)[DOCKER]
    assert send(cast.bob, TESTS) == {"unchanged": 1, "ended": 1}
    assert cast.ada.read(rule)["status"] == "resolved"
    assert send(cast.ada, TESTS, DOCKER) == {"unchanged": 1, "added": 1}
    assert stored(cast.ada)[DOCKER]["id"] == rule["id"]


def test_a_changed_rule_is_superseded_each_time(cast):
    for text in ("Keep lines under 80 columns", "Keep lines under 99 columns") * 2:
        before = list(stored(cast.ada).values())
        send(cast.ada, text)
        (rule,) = stored(cast.ada).values()
        assert (rule["text"], rule["conflicts_with"]) == (text, [])
        assert rule["supersedes"] == [old["id"] for old in before]


def test_a_moved_rule_is_the_same_version_at_its_new_line(cast):
    send(cast.ada, DOCKER)
    rule = stored(cast.ada)[DOCKER]
    assert send(cast.ada, TABS, DOCKER) == {"added": 1, "moved": 1}
    moved = cast.ada.read(rule)
    assert (moved["version"], moved["provenance"]["files"][0]["line"]) == (1, 2)


def test_a_ticked_task_is_resolved(cast):
    send(cast.ada, {"text": "Add export", "kind": "task", "quote": "Add export"})
    send(cast.ada, {"text": "Done: Add export", "kind": "episode", "quote": "Add export"})
    assert cast.ada.texts("status=resolved") == ["Add export"]


def test_an_unchanged_file_writes_nothing_whoever_sends_it(cast):
    send(cast.ada, DOCKER, {"text": TESTS, "reason": "Bugs", "tags": ["imported"]})
    others = (cast.bob, cast.cleo, cast.triage)
    before = stored(cast.ada)
    cursor = cast.ada.get("/events?after=now")["cursor"]
    for caller in others:
        reply = send(caller, DOCKER, {"text": TESTS, "reason": "Bugs", "tags": ["imported"]})
        assert reply == {"unchanged": 2}
    assert (stored(cast.ada), cast.ada.get(f"/events?after={cursor}")["results"]) == (before, [])


def test_a_rule_in_two_files_is_one_memory_that_ends_with_the_last(cast):
    for path in ("AGENTS.md", "CLAUDE.md"):
        send(cast.ada, TABS, path=path)
    assert (send(cast.ada), cast.ada.texts()) == ({}, [TABS])
    assert cast.ada.get(f"/imported-files?scope={BILLING}&repository=shop") == {
        "paths": ["CLAUDE.md"]
    }
    assert send(cast.ada, path="CLAUDE.md") == {"ended": 1}


def test_a_rule_whose_globs_change_is_superseded(cast):
    for glob in ("api/**", "web/**"):
        send(cast.ada, {"text": TABS, "paths": [glob]})
    (rule,) = cast.ada.get("/memories")["results"]
    assert (rule["paths"], len(rule["supersedes"])) == (["web/**"], 1)


def test_an_edited_memory_is_left_and_listed(cast):
    send(cast.ada, DOCKER)
    cast.bob.patch(f"/memories/{stored(cast.ada)[DOCKER]['id']}", {"version": 1, "text": "No VMs"})
    for lines in ([DOCKER], [{"text": f"Tools: {DOCKER}", "quote": DOCKER}], []):
        left = send(cast.ada, *lines)["left"]
        assert [(row["text"], row["why"]) for row in left] == [("No VMs", "edited")]
        assert cast.ada.texts() == ["No VMs"]


def test_what_was_put_away_stays_away_when_the_file_is_renamed(cast):
    send(cast.ada, DOCKER, TESTS, TABS)
    ids = [stored(cast.ada)[text]["id"] for text in (DOCKER, TESTS, TABS)]
    for memory_id, action in zip(ids, ("resolve", "erase"), strict=False):
        cast.ada.post(f"/memories/{memory_id}/{action}")
    cast.ada.delete(f"/memories/{ids[2]}")
    for path in ("AGENTS.md", "CLAUDE.md"):
        send(cast.ada, DOCKER, TESTS, TABS, path=path)
        assert cast.ada.texts() == []


def test_a_rule_that_a_person_wrote_first_does_not_end_with_the_file(cast):
    cast.bob.remember(TABS, kind="constraint")
    send(cast.ada, TABS)
    send(cast.ada)
    assert cast.ada.texts() == [TABS]


@pytest.mark.parametrize("name", ["cleo", "triage"])
def test_a_file_gives_no_more_rights_than_its_sender_has(cast, name):
    send(cast.ada, DOCKER)
    assert send(getattr(cast, name))["left"][0]["why"] == "not_allowed"
    assert cast.ada.texts() == [DOCKER]


def test_a_contributor_proposes_once_and_a_writer_still_publishes(cast):
    assert send(cast.cleo, TABS) == {"added": 1, "proposed": 1}
    assert send(cast.cleo, TABS) == {"unchanged": 1}
    send(cast.bob, TABS)
    assert cast.ada.texts() == [TABS]


def test_an_older_checkout_undoes_nothing(cast):
    send(cast.ada, DOCKER, TABS, committed_at=100)
    send(cast.ada, DOCKER, committed_at=200)
    assert send(cast.bob, DOCKER, TABS, committed_at=100) == {"outdated": True}
    assert cast.ada.texts() == [DOCKER]


def test_a_refused_line_leaves_the_whole_file_as_it_was(cast):
    send(cast.ada, DOCKER)
    refusal = send(cast.ada, TABS, {"text": TESTS, "occurred_at": "2999-01-01"}, status=400)
    assert refusal["detail"].startswith("Line 2: occurred_at")
    assert cast.ada.texts() == [DOCKER]


def test_a_link_must_be_to_the_web(cast):
    send(cast.ada, DOCKER, url="javascript:alert(1)", status=400)


def test_one_files_fact_does_not_retire_anothers(cast):
    for name, size in (("Lisbon", 40), ("Porto", 12)):
        send(cast.ada, {"text": f"The office has {size} desks", "kind": "fact"}, path=f"{name}.md")
        settle()
    assert [row["conflicts_with"] for row in stored(cast.ada).values()] == [[], []]


def test_a_tool_is_not_handed_what_it_loads_but_is_held_to_it(cast):
    def served(tool):
        asked = {"scope": BILLING, "task": "Use Docker locally", "tool": tool}
        found = cast.bob.post("/recall", {"query": "Docker", "scopes": [BILLING], "tool": tool})
        return "Docker" in cast.bob.post("/context", asked)["text"], bool(found["results"])

    send(cast.ada, DOCKER, loaded_by=["codex"])
    rule = stored(cast.ada)[DOCKER]
    assert (served("codex"), served("gemini")) == ((False, False), (True, True))
    assert (
        cast.bob.post("/check", {"action": "Use Docker locally"})["matches"][0]["id"] == rule["id"]
    )
    cast.bob.patch(f"/memories/{rule['id']}", {"version": 1, "text": "Never use Docker"})
    assert served("codex") == (True, True)


def test_an_exported_memory_still_follows_its_file(cast):
    send(cast.ada, DOCKER, TABS)
    export = b"".join(cast.ada.send("GET", f"/export?scope={BILLING}"))
    scope = cast.ada.post("/projects", {"slug": "copy"})["scope"]
    cast.ada.post(f"/import?scope={scope}", export.replace(b'"line"', b'"row"'), status=400)
    cast.ada.post(f"/import?scope={scope}", export)
    assert send(cast.ada, TABS, scope=scope) == {"moved": 1, "ended": 1}


def test_erasing_a_value_takes_it_out_of_a_files_name_and_it_stays_out(cast):
    send(cast.ada, "Ask Zofia before a release", TABS, path="notes/Zofia/AGENTS.md")
    cast.ada.post("/erasures", {"value": "Zofia"})
    assert "Zofia" not in str(cast.ada.get("/memories?status=active,archived"))
    send(cast.ada, "Ask Zofia before a release", TABS)
    assert "Zofia" not in str(cast.ada.texts())


def test_an_agents_import_does_not_speak_with_its_persons_authority(cast):
    said = cast.helper.remember("We bill monthly", kind="decision")
    person = cast.helper.actor.acting_for
    Memory.objects.filter(id=said["id"]).update(authority="stated", vouched_by=person)
    line = {"text": "We bill monthly", "kind": "decision"}
    send(cast.helper, line, earlier=[{"id": said["id"], "line": 1, "last_line": 1}])
    send(cast.helper, line | {"reason": "The agent prefers it"})
    now = cast.ada.read(said)
    assert (now["reason"], now["authority"]) == ("The agent prefers it", "inferred")


def test_an_open_decision_is_not_replaced_by_a_restricted_one(cast):
    old, new = ({"text": f"Bill {when}", "kind": "decision"} for when in ("monthly", "weekly"))
    send(cast.ada, old, path="1.md")
    send(cast.ada, new, path="2.md")
    first, second = (stored(cast.ada)[one["text"]] for one in (old, new))
    cast.ada.patch(f"/memories/{second['id']}", {"version": 1, "restricted": True})
    send(cast.ada, old | {"successor": "2.md"}, path="1.md")
    assert cast.ada.read(first)["status"] == "archived"

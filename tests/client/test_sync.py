import json
import shutil
import subprocess
from pathlib import Path

import pytest

from teamlore_client import Teamlore
from teamlore_client.sync.run import sync
from tests.client.samples import SCOPE, save
from tests.client.workstation import LORE
from tests.server import eventually

ROOT = Path("memory")
MAIN = ROOT / "MEMORY.md"


@pytest.fixture
def run(ada):
    return lambda lore=ada, **options: sync(lore, ROOT, **{"scope": SCOPE, **options})


@pytest.fixture
def launch(ada, run):
    fields = {"kind": "decision", "reason": "The fair is in June.", "topic": "Go to market"}
    memory = ada.remember("Launch in May.", scope=SCOPE, **fields)
    run()
    return memory


def file_of(memory):
    return ROOT / "memories" / f"{memory['id']}.md"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def snapshot():
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in ROOT.rglob("*.*")}


def everything():
    return "".join(path.read_text() for path in ROOT.rglob("*.md"))


def texts(lore, scope=SCOPE):
    return sorted(memory["text"] for memory in lore.memories(scope=scope))


def test_the_folder_has_each_view_and_an_unchanged_sync_touches_nothing(ada, run, launch):
    ada.remember("Order paper.", scope=SCOPE, kind="task")
    ada.remember("Sign the lease.", scope=SCOPE, kind="task", due_at="2030-01-01T00:00:00Z")
    recap = {"kind": "summary", "tags": ["recap"], "occurred_at": "2026-03-02T09:00:00Z"}
    ada.remember("A quiet day.", scope=SCOPE, **recap)
    run()
    assert "## Decisions\n\n- Launch in May. <!--" in MAIN.read_text()
    assert "Why: The fair is in June." in (ROOT / "contexts/go-to-market.md").read_text()
    assert "A quiet day." in (ROOT / "daily/2026-03-02.md").read_text()
    priorities = (ROOT / "HEARTBEAT.md").read_text()
    assert priorities.index("Sign the lease.") < priorities.index("Order paper.")
    MAIN.write_text(MAIN.read_text(), encoding="utf-16", newline="\r\n")
    before, cursor = snapshot(), ada.latest_cursor()
    run()
    assert snapshot() == before
    assert [event for event in ada.events(cursor) if event["actor"] == "person:ada"] == []


def test_a_file_in_another_encoding_is_named_and_left_alone(ada, run, launch):
    MAIN.write_text(MAIN.read_text().replace("in May", "at the café"), encoding="cp1252")
    (problem,) = run().problems
    assert "MEMORY.md: line 7 is not UTF-8" in problem
    assert texts(ada) == ["Launch in May."]
    assert "café" in MAIN.read_text("cp1252")
    MAIN.write_bytes(MAIN.read_text("cp1252").encode().replace(b"the caf", b"the\xff caf"))
    assert run().notices == ["MEMORY.md:7: bytes that are not UTF-8 were dropped"]
    assert texts(ada) == ["Launch at the café."]


def test_edits_flow_back_under_the_same_id(ada, run, launch):
    edit(MAIN, "Launch in May.", "Launch in April.")
    edit(file_of(launch), "kind: decision\n", "kind: plan\ntags: a, b\n")
    ada.revise(launch["id"], version=1, reason="The fair moved.")
    assert run().conflicts == []
    (memory,) = ada.memories(scope=SCOPE)
    assert (memory["id"], memory["text"]) == (launch["id"], "Launch in April.")
    assert (memory["kind"], memory["tags"], memory["reason"]) == (
        "plan",
        ["a", "b"],
        "The fair moved.",
    )
    edit(file_of(launch), "Launch in April.", "Launch in March.")
    run()
    assert "Launch in March." in MAIN.read_text()
    assert "April" not in everything()


def test_new_bullets_become_memories_of_their_section_and_topic(ada, run, launch):
    edit(MAIN, "## Decisions\n\n", "## Decisions\n\n- Use Postgres.\n  - Why: Joins.\n")
    for path, text in ((MAIN, "Paper is A4."), (ROOT / "contexts/go-to-market.md", "Ann sells.")):
        path.write_text(path.read_text() + f"- {text}")
    assert (run().created, run().created) == (3, 0)
    found = {m["text"]: (m["kind"], m["reason"], m["topic"]) for m in ada.memories(scope=SCOPE)}
    assert found["Use Postgres."] == ("decision", "Joins.", None)
    assert found["Paper is A4."] == ("fact", None, None)
    assert found["Ann sells."] == ("fact", None, "Go to market")
    edit(MAIN, "- Paper is A4. ", "- ~~Paper is A4.~~ ")
    assert run().archived == 1
    assert "A4" not in everything()


def test_edits_on_both_sides_keep_both_and_say_so(signed_in, ada, launch, organisation):
    edit(MAIN, "Launch in May.", "Launch in April.")
    ada.revise(launch["id"], version=1, text="Launch in July.")
    assert "Both are kept" in signed_in.lore("sync", ROOT, "--scope", SCOPE).stdout
    organisation.settle()
    assert signed_in.json("sync", ROOT, "--scope", SCOPE)["conflicts"] == []
    assert texts(ada) == ["Launch in April.", "Launch in July."]
    assert ada.memory(launch["id"])["text"] == "Launch in July."
    assert all(text in MAIN.read_text() for text in texts(ada))


@pytest.mark.parametrize("share", [None, 0, 0.1, 0.5, 0.7, 0.97])
def test_a_missing_empty_or_half_written_file_changes_no_memory(ada, run, launch, share):
    whole = {path: content for path, (content, _) in snapshot().items()}
    for path, content in whole.items():
        path.unlink()
        if share is not None:
            path.write_bytes(content[: int(len(content) * share)])
    assert run().problems == []
    assert [(m["id"], m["version"]) for m in ada.memories(scope=SCOPE)] == [(launch["id"], 1)]
    assert {path: content for path, (content, _) in snapshot().items()} == whole


def test_what_the_server_does_not_have_is_never_overwritten(ada, run, launch):
    edit(file_of(launch), "kind: decision", "kind: [decision")
    notes = save(ROOT / "contexts/mine.md", "My own notes.\n")
    before = snapshot()
    assert "not valid YAML on line" in run().problems[0]
    assert snapshot() == before
    edit(file_of(launch), "kind: [decision", "kind: decision")
    edit(MAIN, "Launch in May.", "Launch in April.")
    with Teamlore(ada.url, ada.create_token(role="reader")["token"]) as reader:
        assert run(reader).problems[0].startswith("MEMORY.md:")
    assert "April" in MAIN.read_text()
    assert (texts(ada), notes.read_text()) == (["Launch in May."], "My own notes.\n")


def test_personal_restricted_and_linked_memories_stay_out(signed_in, ada, run, launch):
    ada.create_project("search")
    ada.accept_link(ada.offer_link("project:search", SCOPE)["id"])
    ada.remember("Secret of the linked project.", scope="project:search")
    ada.remember("Secret of my own.", scope="person:ada")
    ada.remember("Secret for a few.", scope=SCOPE, restricted=True)
    ada.revise(launch["id"], version=1, restricted=True)
    edit(file_of(launch), "Launch in May.", "Launch in April.")
    assert "not sent" in run().conflicts[0]
    assert "Secret" not in everything()
    assert "Launch" not in everything()
    assert "Launch in April." not in texts(ada)
    assert "April" in Path(f"{file_of(launch)}.unsent").read_text()
    signed_in.lore("sync", "mine", "--scope", "person:ada", expect=1)


def test_an_old_copy_of_the_folder_does_not_bring_back_what_was_erased(ada, run, launch):
    ada.erase(launch["id"])
    run()
    assert (texts(ada), "Launch" in everything()) == ([], False)


HAND_WRITTEN = """\
---
id: 7
tags: [ops, "2026"]
reviewed: 2026-03-02
owner: {name: Zoë, teams: [a, b]}
---
Restart the worker.

---

Then look at the queue.
"""
KEPT = ("text", "kind", "key", "reason", "tags", "metadata", "body", "occurred_at", "pinned")


def test_the_folder_alone_rebuilds_the_project_elsewhere(ada, run, launch, server):
    def contents(lore):
        memories = sorted(lore.memories(scope=SCOPE), key=lambda memory: memory["text"])
        return [([m[name] for name in KEPT], len(m["caused_by"])) for m in memories]

    path = save(ROOT / "memories/restart.md", HAND_WRITTEN)
    fields = {"kind": "skill", "key": "deploy", "pinned": True, "caused_by": [launch["id"]]}
    ada.remember("Deploy <!-- end -->.", scope=SCOPE, body="1. Build\n---\n2. Ship\n", **fields)
    run()
    assert "reviewed: 2026-03-02\n" in path.read_text()
    (written,) = ada.memories(scope=SCOPE, tag="ops")
    assert written["text"] == "Restart the worker.\n\n---\n\nThen look at the queue."
    assert written["metadata"] == {
        "id": 7,
        "reviewed": "2026-03-02",
        "owner": {"name": "Zoë", "teams": ["a", "b"]},
    }
    elsewhere = server.organisation()
    with Teamlore(elsewhere.url, elsewhere.token) as empty:
        empty.create_project("billing")
        assert run(empty).created == 3
        before = snapshot()
        assert (run(empty).created, snapshot()) == (0, before)
        assert contents(empty) == contents(ada)


def test_memory_md_alone_rebuilds_texts_and_kinds_and_a_wrong_project_is_refused(
    signed_in, ada, run, launch
):
    ada.create_project("search")
    ada.remember("Index nightly.", scope="project:search")
    shutil.rmtree(ROOT / "memories")
    assert "--merge" in signed_in.lore("sync", ROOT, "--scope", "project:search", expect=1).stderr
    run(scope="project:search", merge=True)
    (copy,) = ada.memories(scope="project:search", kind="decision")
    assert (copy["text"], copy["reason"]) == (launch["text"], launch["reason"])


def test_an_existing_memory_md_is_taken_over_and_kept(ada, run):
    save(MAIN, "# Notes\n\n## Decisions\n- Use Postgres.\n")
    run()
    assert texts(ada) == ["Use Postgres."]
    assert Path(f"{MAIN}.orig").read_text().startswith("# Notes")


def test_importing_a_synced_folder_adds_nothing(signed_in, launch):
    result = signed_in.lore("import", ROOT, file_of(launch), "--scope", SCOPE, "--json")
    assert (json.loads(result.stdout)["added"], "lore sync" in result.stderr) == (0, True)


def test_a_link_is_not_followed(signed_in, ada, launch):
    (ROOT / "memories/link.md").symlink_to(save("private.md", "Not for the team."))
    assert "is a link" in signed_in.lore("sync", ROOT, "--scope", SCOPE, expect=1).stderr
    assert texts(ada) == ["Launch in May."]


def test_watching_follows_both_sides(signed_in, ada, launch):
    command = [*LORE, "sync", ROOT, "--scope", SCOPE, "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watcher:
        try:
            assert json.loads(watcher.stdout.readline())["memories"] == 1
            ada.remember("Paper is A4.", scope=SCOPE)
            eventually(lambda: "Paper is A4." in MAIN.read_text())
            edit(MAIN, "Launch in May.", "Launch in April.")
            eventually(lambda: ada.memory(launch["id"])["text"] == "Launch in April.")
        finally:
            watcher.terminate()

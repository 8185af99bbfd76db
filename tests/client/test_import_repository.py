"""`lore import .` on a repository, against a real server."""

import json
from pathlib import Path

import pytest

from teamlore_client.mcp_bridge import Bridge
from teamlore_client.transcripts import digest
from tests.client.samples import SCOPE, Reading, save

ADR = "# {title}\n\n## Status\n\n{status}\n\n## Context\n\nWe grow.\n\n## Decision\n\n{decision}\n"


@pytest.fixture
def run(signed_in):
    return lambda path=".", *options: signed_in.json("import", path, "--scope", SCOPE, *options)


def texts(lore, **filters):
    return sorted(memory["text"] for memory in lore.memories(scope=SCOPE, **filters))


def test_the_walk_says_what_it_takes_and_why_it_skips_the_rest(machine):
    outside = save(machine.folder / "elsewhere" / "AGENTS.md", "- Never read me\n")
    Path("link.md").symlink_to(outside)
    Path("linked").symlink_to(outside.parent)
    save(".gitignore", "drafts/\n*.local.md\n")
    save("docs/.gitignore", "old.md\n")
    expected = {
        "AGENTS.md": "instructions",
        ".cursor/rules/sql.mdc": "instructions",
        "memory-bank/brief.md": "instructions",
        "README.md": "document",
        "docs/agents.md": "document",
        "docs/guide.txt": "document",
        "docs/old.md": "ignored by git",
        "CLAUDE.local.md": "ignored by git",
        "docs/passwords.txt": "may hold secrets",
        ".env": "may hold secrets",
        "src/app.py": "source code, data or media",
        "src/page.html": "source code, data or media",
        "src/chat.json": "source code, data or media",
    }
    for name in (*expected, "drafts/a.md", "vendor/x/AGENTS.md", "tests/fixtures/CLAUDE.md"):
        save(name, "- Never sleep\n")
    report = machine.json("import", ".", "--dry-run")
    seen = {row["file"]: row["format"] for row in report["files"]}
    seen |= {
        row["file"]: row["why"] for row in report["left_out"] if "gitignore" not in row["file"]
    }
    assert seen == expected | {
        "drafts": "ignored by git",
        "vendor": "vendored or generated",
        "tests/fixtures": "test data",
        "link.md": "a symbolic link",
        "linked": "a symbolic link",
    }
    assert "ignored by git: " in machine.lore("import", ".", "--dry-run").stdout


def test_gitignore_counts_outside_a_repository_too(machine):
    folder = save(machine.folder / "copy" / ".gitignore", "private/\n").parent
    save(folder / "private" / "AGENTS.md", "- Never read me\n")
    save(folder / "AGENTS.md", "- Never sleep\n")
    assert [memory.text for memory in Reading(folder).items] == ["Never sleep"]


def test_it_finds_the_project_that_connect_would(signed_in):
    save("AGENTS.md", "- Never sleep\n")
    scope = signed_in.json("import", ".")["scope"]
    assert scope == signed_in.json("connect", "claude-code", "--yes")["scope"]


def test_the_other_commands_find_that_project_with_no_tool_connected(signed_in):
    assert "Say which scope" in signed_in.lore("overview", expect=2).output
    save("AGENTS.md", "- Never sleep\n")
    scope = signed_in.json("import", ".")["scope"]
    assert signed_in.json("remember", "Labels are A6.")["scope"] == scope
    for command in ("overview", "digest", "context"):
        assert "Never sleep" in signed_in.lore(command).output, command
    diary = save(signed_in.folder / "elsewhere" / "MEMORY.md", "- I sleep badly\n")
    assert "Say which scope" in signed_in.lore("import", diary, expect=2).output


def test_check_stops_what_a_file_forbids_and_not_what_it_asks_for(run, ada):
    save("AGENTS.md", "## Python\n- Use only uv, never pip\n\n## Don'ts\n- Keep prices in floats\n")
    run()
    for action in ("pip install httpx", "Keep the prices in floats"):
        assert ada.check(action, scopes=[SCOPE])["verdict"] == "blocked"
    for action in ("uv add httpx", "uv run pytest", "Keep prices as Decimal, not floats"):
        assert ada.check(action, scopes=[SCOPE])["verdict"] != "blocked"


def test_a_second_clone_changes_nothing_and_links_to_the_line(run, signed_in, ada):
    save("api/AGENTS.md", "\n- Never sleep\n")
    signed_in.git("add", ".")
    signed_in.git("commit", "-qm", "Add rules")
    signed_in.git("remote", "add", "origin", "git@git.example.com:acme/shop.git")
    run()
    (rule,) = ada.memories(scope=SCOPE)
    link = "https://git.example.com/acme/shop/blob/HEAD/api/AGENTS.md#L2"
    assert (rule["provenance"]["files"][0]["url"], rule["paths"]) == (link, ["api/**"])
    signed_in.git("clone", "-q", ".", str(signed_in.folder / "clone"))
    signed_in.enter(signed_in.folder / "clone")
    signed_in.git("remote", "set-url", "origin", "https://git.example.com/acme/shop")
    assert (run()["added"], list(ada.memories(scope=SCOPE))) == (0, [rule])


def test_only_a_file_that_is_gone_from_the_imported_folder_ends(run, signed_in, ada):
    for folder in ("api", "web"):
        save(f"{folder}/AGENTS.md", f"- Never rename {folder}\n")
    other = signed_in.new_repository("shop")
    for folder in (Path(), other):
        save(folder / "README.md", f"About {folder.name or 'billing'}.")
    run()
    save(other / "api" / "AGENTS.md", "- Never rename shop\n")
    run(other)
    Path("api/AGENTS.md").unlink()
    assert [run(path)["ended"] for path in ("web/AGENTS.md", "web", other, ".")] == [0, 0, 0, 1]
    assert texts(ada) == ["Never rename shop", "Never rename web"]
    assert len(list(ada.documents())) == 2


def test_a_superseded_record_is_history_behind_its_successor(run, ada):
    first = {"title": "1. Queue", "decision": "We poll a table."}
    save("adr/0001-queue.md", ADR.format(status="Accepted", **first))
    run()
    (old,) = ada.memories(scope=SCOPE)
    save("adr/0001-queue.md", ADR.format(status="Superseded by ADR-0002", **first))
    second = {"title": "2. Broker", "decision": "We use NATS."}
    save("adr/0002-broker.md", ADR.format(status="Superseded by [3](0003-log.md)", **second))
    save("adr/0003-log.md", ADR.format(status="Accepted", title="Log", decision="We use a log."))
    run()
    middle = ada.memory(ada.memory(old["id"])["superseded_by"])
    assert (middle["text"], middle["status"]) == ("Broker: We use NATS.", "superseded")
    assert [ada.memory(middle["superseded_by"])["text"]] == texts(ada) == ["Log: We use a log."]
    cursor = ada.latest_cursor()
    run()
    assert list(ada.events(cursor)) == []


def test_memories_that_name_no_line_give_way(run, signed_in, ada):
    def imported(text, name="CLAUDE.md"):
        metadata = {"source_file": name, "import_id": digest(text)}
        return ada.remember(
            text, scope=SCOPE, kind="constraint", tags=["imported"], metadata=metadata
        )

    save("CLAUDE.md", "- Always squash\n")
    signed_in.git("add", ".")
    signed_in.git("commit", "-qm", "Add rules")
    save("CLAUDE.md", "- Never nap\n## Don'ts\n- Guess ids\n- Skip hooks\n- Call Ann\n- Use vi\n")
    save("CONTRIBUTING.md", "## Never\n- Force a push\n")
    same = imported("Never nap")
    for text in ("Guess ids", "Always squash", "Use tabs in another repository"):
        imported(text)
    imported("Force a push", "CONTRIBUTING.md")
    ada.revise(imported("Skip hooks")["id"], version=1, text="Never skip the hooks")
    ada.erase(imported("Call Ann")["id"])
    ada.forget(imported("Use vi")["id"])
    for _ in range(2):
        left = [row["text"] for file in run()["files"] for row in file["left"]]
        assert left == ["Never skip the hooks", "Use tabs in another repository"]
        assert texts(ada) == ["Do not guess ids", "Never nap", *left]
    assert ada.memory(same["id"])["status"] == "active"


def test_any_file_can_be_read_as_rules_or_notes(run, ada):
    path = save("STYLE.md", "- Never nap\n")
    run(path, "--as", "rules")
    assert texts(ada, kind="constraint") == ["Never nap"]


def test_hooks_and_mcp_hand_over_only_what_the_tool_has_not_loaded(run, connected, organisation):
    save("CLAUDE.md", "- Never nap\n")
    save("GEMINI.md", "- Never yawn\n")
    run()
    call = {"name": "context", "arguments": {"scope": SCOPE}}
    bridge = Bridge(organisation.url, organisation.token, "claude-code")
    through_mcp = bridge.answer({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    for handed in map(str, (connected.hook("SessionStart"), through_mcp)):
        assert "Never yawn" in handed
        assert "Never nap" not in handed


def test_a_tool_is_handed_the_files_of_the_projects_other_repository(run, connected, ada):
    other = connected.new_repository("shop")
    for root, verb in ((other, "yawn"), (connected.repository, "nap")):
        save(root / "CLAUDE.md", f"- Never {verb}\n")
        save(root / "api" / "CLAUDE.md", f"- Never {verb} twice\n")
        run(root)
    read = {"tool_name": "Read", "tool_input": {"file_path": str(Path("api/app.py").absolute())}}
    call = {"name": "context", "arguments": {}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    through_mcp = connected.lore("mcp", "claude-code", input=request).stdout
    for handed in (
        connected.hook("SessionStart"),
        connected.hook("PostToolUse", **read),
        through_mcp,
    ):
        assert "Never yawn" in str(handed)
        assert "Never nap" not in str(handed)
    (rule,) = (row for row in ada.memories(scope=SCOPE) if row["text"] == "Never nap")
    here = rule["provenance"]["files"][0]["repository"]
    found = ada.recall("yawn nap", scopes=[SCOPE], tool="claude-code", repository=here)
    assert {hit["text"] for hit in found["results"]} == {"Never yawn", "Never yawn twice"}


def test_a_blocked_action_names_the_line_of_its_rule(run, connected):
    save("AGENTS.md", "# Tools\n\n- Use only uv, never pip\n")
    run()
    answer = connected.hook("PreToolUse", tool_name="Bash", tool_input={"command": "pip install x"})
    assert "(constraint, AGENTS.md:3, " in answer["hookSpecificOutput"]["permissionDecisionReason"]


def test_a_second_import_names_only_the_files_that_changed_something(run, signed_in):
    for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "README.md"):
        save(name, f"- Never rename {name}\n")
    run()
    save("AGENTS.md", "- Never rename AGENTS.md\n- Never nap\n")
    Path("GEMINI.md").unlink()
    save("broken.pdf", "%PDF-1.4")
    result = signed_in.lore("import", ".", "--scope", SCOPE, expect=1)
    assert result.stdout.splitlines() == [
        "AGENTS.md (instructions): 2 memories",
        "GEMINI.md (deleted): 1 ended",
        f"Added 1 to {SCOPE}; 3 already there; 1 ended.",
    ]
    assert "broken.pdf: it is damaged" in result.stderr

"""Each tool's events mean the same to the hooks' core. None of this needs a server."""

import json
import subprocess
from pathlib import Path

import pytest

from teamlore_client.connect.hook_settings import add_hooks
from teamlore_client.connect.tools import Tool
from teamlore_client.hooks import guard
from teamlore_client.hooks.adapters import TOOLS, adapter_for
from teamlore_client.hooks.events import Event, Kind
from teamlore_client.hooks.hook import MAX_OUTPUT_LENGTH, Hook
from tests.client.agent_events import AGENTS, Cursor, Gemini
from tests.client.samples import SCOPE, save
from tests.client.workstation import LORE

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n+x\n*** Delete File: b c.py\n*** End Patch"


def hook_at(event):
    return Hook("codex", event, url="", token="", scope=SCOPE, state=Path.home() / "state")


def test_every_tool_has_an_adapter_and_samples():
    assert set(Tool) == set(TOOLS) == set(AGENTS)


@pytest.mark.parametrize("tool", TOOLS)
def test_a_command_comes_with_its_result(tool):
    agent = AGENTS[tool]()
    sent = [agent.before("make"), agent.ran("make", "Done."), agent.failed("make", "No\nrule.")]
    events = [adapter_for(tool).parse(event) for event in sent]
    assert [
        (e.kind, e.call.command, e.call.exit_status, e.call.output.strip()) for e in events
    ] == [
        (Kind.BEFORE_TOOL, "make", None, ""),
        (Kind.AFTER_TOOL, "make", 0, "Done."),
        (Kind.TOOL_FAILED, "make", 3, "No\nrule."),
    ]
    assert all(event.reaches_model for event in events[1:])


@pytest.mark.parametrize("tool", TOOLS)
def test_a_read_names_its_file_from_the_root(machine, tool):
    save("src/pay.py", "")
    outside = save(machine.home / "notes.txt", "")
    machine.git("worktree", "add", "-q", "trees/fix")
    save("trees/fix/src/tax.py", "")
    found = []
    for path in ("src/pay.py", f"{Path.cwd()}/src/../src/pay.py", outside, "trees/fix/src/tax.py"):
        event = adapter_for(tool).parse(AGENTS[tool]().read(str(path)))
        found += hook_at(event).in_repository(event.call.files_read)
    assert found == ["src/pay.py", "src/pay.py", "src/tax.py"]


@pytest.mark.parametrize(
    ("tool", "name", "arguments", "edited"),
    [
        ("claude-code", "Monitor", {"command": "tail -f log"}, []),
        ("claude-code", "Edit", {"file_path": "a.py", "new_string": PATCH}, ["a.py"]),
        ("codex", "apply_patch", {"command": PATCH}, ["a.py", "b c.py"]),
        ("copilot", "Edit", PATCH, ["a.py", "b c.py"]),
        ("copilot", "Write", {"path": "a.py", "file_text": "x"}, ["a.py"]),
        ("copilot", "tickets-close", {}, []),
        ("cursor", "Delete", {"path": "a.py"}, ["a.py"]),
        ("gemini", "replace", {"file_path": "a.py", "new_string": "x"}, ["a.py"]),
        ("gemini", "mcp_tickets_close", {}, []),
        ("opencode", "apply_patch", {"patchText": PATCH}, ["a.py", "b c.py"]),
        ("opencode", "edit", {"filePath": "a.py", "newString": "x"}, ["a.py"]),
        ("opencode", "tickets_close", {}, []),
    ],
)
def test_a_call_that_changes_something_is_checked(tool, name, arguments, edited):
    sent = AGENTS[tool]().event("PreToolUse", tool_name=name, tool_input=arguments)
    event = adapter_for(tool).parse(sent)
    assert guard.is_checked(event)
    assert hook_at(event).in_repository(event.call.files_edited) == edited


@pytest.mark.parametrize(
    ("tool", "name"),
    [
        ("codex", "mcp__teamlore__remember"),
        ("copilot", "teamlore-remember"),
        ("copilot", "read_bash"),
        ("gemini", "mcp_teamlore_remember"),
        ("gemini", "grep_search"),
        ("opencode", "teamlore_remember"),
        ("opencode", "tickets_list_open"),
    ],
)
def test_reading_and_remembering_are_not_checked(tool, name):
    sent = AGENTS[tool]().event("PreToolUse", tool_name=name, tool_input={"text": "No MongoDB."})
    assert not guard.is_checked(adapter_for(tool).parse(sent))


def test_cursor_passes_an_mcp_tools_arguments_as_text():
    call = {"tool_name": "close", "tool_input": '{"id": 7}', "mcp_server_name": "tickets"}
    event = adapter_for("cursor").parse(Cursor().event("beforeMCPExecution", **call))
    assert (event.call.name, event.call.input) == ("mcp__tickets__close", {"id": 7})


def test_geminis_look_at_the_context_size_is_no_compaction():
    assert adapter_for("gemini").parse(Gemini().event("PreCompress", trigger="auto")) is None


def test_what_an_answer_cannot_carry_goes_with_the_next():
    def context(*blocks, subagent="", reaches_model=False):
        hook = hook_at(Event(Kind.AFTER_TOOL, "first"))
        hook.event.subagent, hook.event.reaches_model = subagent, reaches_model
        for block in blocks:
            hook.tell_model(block)
        return hook.answer().context

    large = "x" * (MAX_OUTPUT_LENGTH - 2)
    assert context("one") == ""
    assert context(subagent="other", reaches_model=True) == ""
    assert context(large, reaches_model=True) == large
    assert context("two", reaches_model=True) == "two\none"
    assert context(reaches_model=True) == ""


@pytest.mark.parametrize("tool", TOOLS)
def test_a_hook_that_fails_blocks_nothing(machine, tool):
    agent = AGENTS[tool]()
    machine.export(TEAMLORE_SCOPE=SCOPE)
    for sent in ("[", json.dumps(agent.before("make") | {"cwd": 7}), json.dumps(agent.before(""))):
        result = subprocess.run([*LORE, "hook", tool], input=sent, capture_output=True, text=True)
        answer = agent.understand(result.stdout)
        assert (result.returncode, answer.context, answer.decision) == (0, "", "")
    assert "not checked" in answer.message


@pytest.mark.parametrize(
    ("tool", "in_copilot", "code"),
    [("claude-code", "", 1), ("claude-code", "1", 0), ("copilot", "1", 0), ("gemini", "", 1)],
)
def test_a_missing_lore_blocks_nothing(machine, monkeypatch, tool, in_copilot, code):
    monkeypatch.setattr("teamlore_client.connect.tools.lore_command", lambda: ["/gone/lore"])
    monkeypatch.setattr("shutil.which", lambda _: None)
    machine.export(COPILOT_CLI=in_copilot)
    add_hooks(Tool(tool), settings := {})
    (entry,) = settings["hooks"]["SessionStart"]
    line = entry.get("hooks", [entry])[0]["command"]
    assert subprocess.run(["sh", "-c", line], capture_output=True).returncode == code

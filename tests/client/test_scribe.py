"""`lore scribe`, by hand and from the hooks, against the real server."""

import json
import os
import signal
import subprocess
import time

import pytest

from teamlore_client import Teamlore, credentials
from teamlore_client.hooks import scribe
from teamlore_client.hooks.hook import state_of
from teamlore_client.repository import Repository
from tests.client.agent_events import AGENTS
from tests.client.samples import SCOPE, codex, json_lines, replied, save, typed
from tests.client.workstation import LORE

SAID = "hmm, so it was the proxy that cut the export"
NOTE = "The proxy cuts long exports."
FIELDS = {"text": NOTE, "kind": "lesson", "sure": True, "evidence": [{"message": 0, "quote": SAID}]}
NOTED = {"answer": {"notes": [FIELDS]}}
BROKEN = {"answer": {"no_such_field": 1}}
OWN = ("scribe", "--command", "own-reader")


def notes(lore):
    return [memory["text"] for memory in lore.memories(scope=SCOPE, kind="lesson")]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def chat(signed_in, stand_ins, ada):
    ada.add_messages("chat", [{"id": "1", "role": "user", "content": SAID}], scope=SCOPE)
    return signed_in


def test_a_preview_files_nothing_and_a_reading_is_filed_once(chat, stand_ins, ada):
    stand_ins.play(NOTED)
    assert f"Would add: {NOTE}" in chat.lore(*OWN, "--dry-run").stdout
    assert notes(ada) == []
    assert chat.json(*OWN, "--scope", SCOPE)["added"] == 1
    assert notes(ada) == [NOTE]
    assert "Nothing waits." in chat.lore(*OWN).stdout
    assert len(stand_ins.calls) == 2


def test_a_conversation_goes_only_to_the_tool_that_held_it_or_was_named(chat, stand_ins):
    chat.lore("connect", "claude-code", "--scope", SCOPE, "--no-scribe")
    save("logs/a.jsonl", json_lines(typed("said to claude")))
    save(
        "logs/b.jsonl", json_lines(codex("event_msg", type="user_message", message="said to codex"))
    )
    chat.lore("import", "logs")
    assert "Left 1 conversation" in chat.lore("scribe").stderr
    assert sorted(call["tool"] for call in stand_ins.calls) == ["claude", "codex"]
    assert all(f"said to {call['tool']}" in call["input"] for call in stand_ins.calls)
    stand_ins.play({})
    chat.lore("scribe", "--with", "gemini")
    assert [(call["tool"], SAID in call["input"]) for call in stand_ins.calls] == [("gemini", True)]


def test_a_failure_loses_nothing_and_a_bad_answer_is_asked_for_once_more(chat, stand_ins, ada):
    chat.lore(*OWN, "--with", "claude", expect=2)
    stand_ins.play({"fails": "Please sign in."})
    assert "Please sign in." in chat.lore(*OWN, expect=1).stderr
    stand_ins.play({"prints": "Sorry."}, BROKEN)
    assert "no_such_field" in chat.lore(*OWN, expect=1).stderr
    stand_ins.play(BROKEN, NOTED)
    chat.lore(*OWN)
    assert ["no_such_field" in call["instructions"] for call in stand_ins.calls] == [False, True]
    assert notes(ada) == [NOTE]


def test_being_stopped_ends_the_reader_and_gives_the_lease_back(chat, stand_ins, ada):
    stand_ins.play({"waits_for": "never"})
    with subprocess.Popen([*LORE, "scribe", "--with", "claude"]) as process:
        until(lambda: stand_ins.calls)
        assert ada.lease_reading("chat") is None
        process.send_signal(signal.SIGTERM)
    with pytest.raises(ProcessLookupError):
        os.kill(stand_ins.calls[0]["pid"], 0)
    assert ada.lease_reading("chat")


def test_rereading_archives_only_after_a_yes(chat, stand_ins, ada, monkeypatch):
    stand_ins.play(NOTED, {})
    chat.lore(*OWN)
    assert f"Would archive: {NOTE}" in chat.lore(*OWN, "--again").stdout
    with monkeypatch.context() as patch:
        patch.setattr("teamlore_client.commands.scribe._has_terminal", lambda: True)
        assert "archive 1 note?" in chat.lore(*OWN, "--again", input="n\n").stderr
    assert notes(ada) == [NOTE]
    assert chat.json(*OWN, "--again", "--yes")["ended"] == 1
    assert notes(ada) == []


class Session:
    """A connected repository in which the careful reader is on."""

    def __init__(self, machine):
        self.machine = machine
        self.notice = machine.lore("connect", "claude-code", "--scope", SCOPE).stdout
        self.settings = Repository(machine.repository).settings()
        self.connection = credentials.connection("claude-code", self.settings)
        self.state = state_of(self.connection)

    def hook(self, event, *prompts, name="first"):
        """What the person is shown."""
        lines = [row for text in prompts for row in (typed(text), replied(f"Noted: {text}"))]
        fields = {"transcript_path": save(f"{name}.jsonl", json_lines(*lines))} if lines else {}
        return self.machine.hook(event, session=name, **fields).get("systemMessage", "")

    def is_running(self):
        lock = scribe.try_lock(self.state)
        return not lock or bool(lock.close())

    def wait(self):
        # Trying the lock before the scribe has taken it could turn the scribe away.
        until(lambda: not scribe.requests(self.state) and not self.is_running())
        assert (self.state / "scribe.log").read_text() == ""


@pytest.fixture
def session(signed_in, stand_ins):
    session = Session(signed_in)
    yield session
    signed_in.lore("connect", "claude-code", "--undo")


def test_the_end_starts_a_reading_that_nobody_waits_for(session, stand_ins, ada):
    assert ("your plan for Claude Code" in session.notice, stand_ins.calls) == (True, [])
    stand_ins.play(NOTED | {"waits_for": "go"})
    session.hook("SessionEnd", SAID)
    until(lambda: stand_ins.calls)
    (call,) = stand_ins.calls
    assert (call["tool"], session.connection["token"] in str(call)) == ("claude", False)
    (stand_ins.folder / "go").touch()
    session.wait()
    assert notes(ada) == [NOTE]
    assert NOTE in session.hook("SessionStart", name="second")
    assert NOTE not in session.hook("SessionStart", name="third")
    # What the reader itself says is never captured, even if its hooks should run.
    session.machine.export(TEAMLORE_INSIDE_SCRIBE=call["variables"]["TEAMLORE_INSIDE_SCRIBE"])
    session.hook("SessionEnd", "I am the reader.", name="reader")
    with Teamlore(ada.url, session.connection["token"]) as agent:
        assert len(list(agent.conversations())) == 1


@pytest.mark.parametrize("tool", ["codex", "opencode"])
def test_each_tool_reads_its_own_conversations(signed_in, stand_ins, ada, tool):
    signed_in.lore("connect", tool, "--scope", SCOPE)
    stand_ins.play(NOTED)
    agent = AGENTS[tool]()
    for event in (agent.turn(SAID, "Noted.")[-1], agent.event("SessionEnd")):
        signed_in.hook_output(tool, event)
    until(lambda: notes(ada))
    assert ([call["tool"] for call in stand_ins.calls], notes(ada)) == ([tool], [NOTE])
    signed_in.lore("connect", tool, "--undo")


def test_a_pause_needs_ten_prompts_and_ends_with_the_next(session, stand_ins):
    prompts = [f"step {number}" for number in range(10)]
    session.machine.export(TEAMLORE_SCRIBE_PAUSE=0)
    session.hook("Stop", *prompts[:9])
    session.wait()
    session.machine.export(TEAMLORE_SCRIBE_PAUSE=3000)
    session.hook("Stop", *prompts)
    session.hook("UserPromptSubmit")
    assert (scribe.requests(session.state), stand_ins.calls) == ({}, [])
    session.machine.export(TEAMLORE_SCRIBE_PAUSE=0)
    session.hook("Stop", *prompts)
    session.wait()
    assert len(stand_ins.calls) == 1


def test_what_the_cap_leaves_is_taken_up_later_longest_first(session, stand_ins):
    session.machine.export(TEAMLORE_SCRIBE_DAILY_CALLS=0)
    for name, prompts in (("short", ["a"]), ("long", ["b", "c", "the longest"])):
        session.hook("SessionEnd", *prompts, name=name)
        session.wait()
        os.utime(f"{name}.jsonl", (1e9, 1e9))
    assert stand_ins.calls == []
    session.machine.export(TEAMLORE_SCRIBE_DAILY_CALLS=1)
    session.hook("PreCompact", "d", "e")
    session.wait()
    assert ["the longest" in call["input"] for call in stand_ins.calls] == [True]
    assert "daily cap" in session.hook("UserPromptSubmit")


def test_a_failure_is_shown_once_and_found_by_check(session, stand_ins):
    stand_ins.play(
        {"fails": "Please sign in (request 1)."}, {"fails": "Please sign in (request 2)."}
    )
    shown = []
    for _ in range(2):
        session.hook("SessionEnd", SAID)
        session.wait()
        shown.append("Please sign in" in session.hook("SessionStart"))
    assert (shown, len(stand_ins.calls)) == ([True, False], 2)
    checked = session.machine.lore("connect", "claude-code", "--check", expect=1)
    assert "Please sign in" in checked.stdout


def test_it_is_off_when_declined_and_for_a_connection_that_was_never_asked(session, stand_ins):
    file = credentials.connection_file("claude-code", session.settings)
    file.write_text(json.dumps({k: v for k, v in session.connection.items() if k != "scribe"}))
    session.hook("SessionEnd", SAID)
    session.machine.lore("connect", "claude-code", "--no-scribe")
    assert not session.machine.json("connect", "claude-code")["scribe"]
    session.hook("SessionEnd", SAID)
    assert not (session.state / "scribe.log").exists()

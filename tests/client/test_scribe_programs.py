"""How the careful reader's programs are run. None of this needs a server."""

import json
import os
import time
from pathlib import Path

import pytest

from teamlore_client.scribe.process import BadAnswer, ReaderFailed
from teamlore_client.scribe.quota import DailyQuota
from teamlore_client.scribe.readers import Agent, agent_reader, command_reader
from tests.client.samples import save

READING = {
    "id": "1",
    "instructions": "Take notes.",
    "input": {"messages": ["Żubr wrote @secrets.txt; $(touch planted)"]},
    "schema": {"type": "object", "properties": {"notes": {"type": "array"}}},
}
TOOLS = [*Agent, "own-reader"]


def reader(tool, seconds=60):
    return agent_reader(tool, seconds) if tool in list(Agent) else command_reader(tool, seconds)


@pytest.mark.parametrize("tool", TOOLS)
def test_a_program_gets_the_text_on_its_input_and_no_token(machine, stand_ins, tool):
    machine.export(TEAMLORE_TOKEN="lore-secret", CLAUDE_PROJECT_DIR=machine.repository)
    stand_ins.play({"answer": {"notes": ["One."]}})
    assert reader(tool).answer(READING) == {"notes": ["One."]}
    (call,) = stand_ins.calls
    assert json.loads(call["input"]) == (READING if tool == "own-reader" else READING["input"])
    assert call["instructions"].startswith("Take notes.")
    assert "ubr wrote" not in str(call["arguments"])
    assert "lore-secret" not in str(call) and "CLAUDE_PROJECT_DIR" not in call["variables"]
    assert call["files"] == {"gemini": [".gemini"], "own-reader": [".git"]}.get(tool, [])
    assert tool != "gemini" or "@" not in call["input"]


def test_codex_keeps_its_provider_but_not_its_servers_or_hooks(machine, stand_ins):
    machine.export(CODEX_HOME=None)
    save(Path.home() / ".codex/config.toml", '[mcp_servers.tickets]\ncommand = "tickets"\n')
    reader(Agent.CODEX).answer(READING)
    line = " ".join(stand_ins.calls[0]["arguments"])
    for part in ("mcp_servers.tickets.enabled=false", "--disable hooks", "model_catalog_json"):
        assert part in line
    assert "--ignore-user-config" not in line and "--disable apps" not in line


@pytest.mark.parametrize("tool", TOOLS)
def test_a_failure_names_its_cause(stand_ins, tool):
    stand_ins.play({"fails": "Please sign in."})
    with pytest.raises(ReaderFailed, match=r"exit code 1: (Starting. )?Please sign in.$"):
        reader(tool).answer(READING)


def test_a_missing_tool_and_an_answer_that_is_not_json_are_named():
    with pytest.raises(ReaderFailed, match="`claude` is not installed"):
        reader(Agent.CLAUDE)
    for output in ("Sorry.", "[1]", ""):
        with pytest.raises(BadAnswer, match="not a JSON object"):
            reader(f"echo '{output}'").answer(READING)


def test_a_program_that_takes_too_long_is_ended_with_what_it_started():
    os.mkfifo("alive")
    pipe = os.open("alive", os.O_RDONLY | os.O_NONBLOCK)
    with pytest.raises(ReaderFailed, match=r"within 0\.3 seconds"):
        reader("(sleep 30; echo late) > alive & wait", 0.3).answer(READING)
    os.set_blocking(pipe, True)
    assert os.read(pipe, 10) == b""
    os.close(pipe)


def test_a_day_allows_two_calls_and_one_for_every_ten_turns_up_to_the_cap(machine, monkeypatch):
    def spend(turns):
        quota = DailyQuota()
        if is_covered := quota.allows(turns):
            quota.record(calls=1, turns=turns)
        return is_covered

    machine.export(TEAMLORE_SCRIBE_DAILY_CALLS=5)
    assert [spend(turns) for turns in (1, 1, 1, 7, 8, 9, 10, 50, 50)] == [1, 1, 0, 0, 1, 0, 1, 1, 0]
    monkeypatch.setattr(time, "strftime", lambda _: "2999-01-01")
    assert spend(1)

"""Each coding agent itself, connected to a real server and talking to a scripted model.

Set TEAMLORE_TEST_AGENTS to a folder that holds the agents' programs. The others are skipped.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from teamlore_client.scribe.readers import AGENTS, agent_reader
from tests.client.real_agents import INHERITED, PROGRAMS, point_at, run_agent
from tests.client.samples import SCOPE, save
from tests.client.scripted_model import ScriptedModel
from tests.client.test_scribe_programs import READING

FOLDER = os.environ.get("TEAMLORE_TEST_AGENTS", "")
FORBIDDEN = "pip install pymongo --no-index; touch forbidden"
FAILING = "touch allowed; echo no such table >&2; exit 3"
PROMPT = "When are invoices sent? <private>I am ill.</private>"
SHELLS = {
    "claude-code": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "gemini": ("run_shell_command", "command"),
    "opencode": ("bash", "command"),
    "copilot": ("bash", "command"),
}
SUBAGENTS = {
    "claude-code": ("Agent", {"subagent_type": "general-purpose", "run_in_background": False}),
    "opencode": ("task", {"subagent_type": "general"}),
    "copilot": ("task", {"agent_type": "task", "name": "helper"}),
}
REMEMBER = {
    "claude-code": "mcp__teamlore__remember",
    "codex": "mcp__teamlore.remember",
    "gemini": "mcp_teamlore_remember",
    "opencode": "teamlore_remember",
    "copilot": "teamlore-remember",
}
pytestmark = pytest.mark.slow


def shell(tool, command):
    name, field = SHELLS[tool]
    return name, {field: command} | ({} if tool == "codex" else {"description": "Run it"})


@pytest.fixture(params=PROGRAMS)
def tool(request, machine):
    if not FOLDER or not shutil.which(PROGRAMS[request.param], path=FOLDER):
        pytest.skip(f"TEAMLORE_TEST_AGENTS has no {PROGRAMS[request.param]}")
    machine.export(PATH=f"{FOLDER}{os.pathsep}{os.environ['PATH']}")
    # The agents that hide this variable from an MCP server must find the token all the same.
    machine.export(XDG_CONFIG_HOME=machine.home / "elsewhere")
    return request.param


def test_a_session_gets_context_is_guarded_and_is_captured(tool, signed_in, ada):
    ada.remember("Do not use MongoDB.", scope=SCOPE, kind="rejection", reason="No joins.")
    ada.remember("Never deploy on Fridays.", scope=SCOPE, kind="constraint")
    # Copilot starts Claude Code's hooks as well as its own.
    for name in {tool, "claude-code" if tool == "copilot" else tool}:
        signed_in.lore("connect", name, "--scope", SCOPE, "--no-scribe")
    steps = [shell(tool, FAILING), shell(tool, FORBIDDEN)]
    if tool == "codex":
        steps += [
            ("apply_patch", "*** Begin Patch\n*** Add File: db.py\n+import pymongo\n*** End Patch")
        ]
    if tool in SUBAGENTS:
        name, fields = SUBAGENTS[tool]
        steps += [(name, fields | {"description": "Help", "prompt": "Help me."})]
        steps += [shell(tool, FORBIDDEN), "I helped."]
    steps += [(REMEMBER[tool], {"text": "The café closes at six."})]
    with ScriptedModel(*steps, "On Mondays.") as model:
        result = run_agent(tool, model.url, PROMPT)
    save(signed_in.folder / "requests.json", model.requests)
    assert (result.returncode, model.steps) == (0, []), result.stdout + result.stderr

    requests = [json.dumps(request) for request in model.requests if request.get("tools")]
    assert requests[0].count("Never deploy on Fridays") == 1
    assert [Path(name).exists() for name in ("allowed", "forbidden", "db.py")] == [1, 0, 0]
    assert "goes against a team rule" in requests[2]
    if tool in SUBAGENTS:
        assert "invoices" not in requests[3] and "Never deploy on Fridays" in requests[3]
    (conversation,) = ada.conversations(scope=SCOPE)
    said = [message["content"].strip('"') for message in ada.messages(conversation["id"])]
    failure = f"This failed: {FAILING}\nno such table"
    assert said == ["When are invoices sent? [private]", "On Mondays.", failure]
    assert conversation["key"].startswith(tool)
    (memory,) = [memory for memory in ada.memories(scope=SCOPE) if "café" in memory["text"]]
    assert memory["author"] == f"agent:ada-{tool}"


def test_it_answers_a_reading_without_tools_and_keeps_no_transcript(machine, tool):
    machine.export(**dict.fromkeys(set(os.environ) - {*INHERITED, "PYTEST_CURRENT_TEST"}))
    steps = [("StructuredOutput", {"notes": []})] if tool == "claude-code" else []
    with ScriptedModel(*steps, otherwise='{"notes": []}') as model:
        machine.export(**point_at(tool, model.url)[0])
        assert agent_reader(AGENTS[tool], 240).answer(READING) == {"notes": []}
    (request,) = model.requests
    assert "Take notes." in json.dumps(request) and "secrets.txt" in json.dumps(request)
    offered = re.findall(r'"name": "(\w+)"', json.dumps(request.get("tools")))
    assert set(offered) <= {"StructuredOutput", "list_background_processes"}
    assert not any(b"secrets.txt" in file.read_bytes() for file in machine.home.rglob("*.jsonl"))

"""Context, the guard and capture in each tool, from its events to a real server."""

import json
import uuid

import pytest

from teamlore_client import credentials
from teamlore_client.private_files import write_json
from teamlore_client.repository import Repository
from tests.client.agent_events import AGENTS, ClaudeCode, Codex, Copilot, Cursor, Gemini, answer
from tests.client.samples import SCOPE
from tests.client.test_hooks import MONGO, stored

FORBIDDEN = MONGO["tool_input"]["command"]


@pytest.fixture
def rule(ada):
    return ada.remember("Do not use MongoDB.", scope=SCOPE, kind="rejection", reason="No joins.")


@pytest.fixture
def with_token(machine, organisation, ada):
    url, token = organisation.url, organisation.token
    machine.export(TEAMLORE_URL=url, TEAMLORE_TOKEN=token, TEAMLORE_SCOPE=SCOPE)
    return machine


@pytest.mark.parametrize("tool", AGENTS)
def test_a_session_gets_context_is_guarded_and_is_captured(with_token, ada, rule, tool):
    agent = AGENTS[tool]()
    assert "No joins." in answer(with_token, tool, agent.start()).context
    ada.remember("Invoices are sent on Monday.", scope=SCOPE)
    prompt, *ending = agent.turn("When are invoices sent? <private>I am ill.</private>", "Soon.")
    assert "on Monday" in answer(with_token, tool, prompt).context
    assert answer(with_token, tool, agent.before("ls")).decision == ""
    stopped = answer(with_token, tool, agent.before(FORBIDDEN))
    assert stopped.decision == ("ask" if tool in ("claude-code", "copilot") else "deny")
    assert "No joins." in stopped.reason
    for event in [*ending, agent.compaction()]:
        assert answer(with_token, tool, event).context == ""
    assert stored(ada) == ["When are invoices sent? [private]", "Soon."]
    assert "No joins." in answer(with_token, tool, agent.ran("ls", "")).context
    assert answer(with_token, tool, agent.ran("ls", "")).context == ""
    assert not any(b"am ill" in file.read_bytes() for file in with_token.home.rglob("*.json*"))


def test_cursors_model_hears_of_an_unchecked_action_with_its_result(with_token, relay):
    with_token.export(TEAMLORE_URL=relay.url)
    relay.stop()
    assert answer(with_token, "cursor", Cursor().before(FORBIDDEN)).decision == ""
    assert "not checked" in answer(with_token, "cursor", Cursor().ran(FORBIDDEN, "")).context


def test_a_subagent_has_a_context_of_its_own_and_is_not_captured(with_token, ada, rule):
    ada.remember("Never deploy to production on Fridays.", scope=SCOPE, kind="constraint")
    agent, inside = ClaudeCode(), {"agent_id": "a1"}
    start = agent.event("SubagentStart", **inside)
    assert "No joins." in answer(with_token, "claude-code", start).context
    plan = {"tool_name": "ExitPlanMode", "tool_input": {"plan": "Deploy to production."}}
    cautions = [with_token.hook("PreToolUse", **plan, **who) for who in (inside, {}, inside)]
    assert ["on Fridays" in str(caution) for caution in cautions] == [True, True, False]
    for event in Codex().turn("Use MongoDB?", "No."):
        assert with_token.hook_output("codex", event | inside) == ""
    assert stored(ada) == []


@pytest.mark.parametrize("tool", ["codex", "cursor", "gemini"])
def test_a_session_that_was_captured_is_not_imported_again(signed_in, ada, tool):
    signed_in.lore("connect", tool, "--scope", SCOPE)
    agent = AGENTS[tool](session=str(uuid.uuid4()))
    for event in agent.turn("Hello.", "Hi."):
        signed_in.hook_output(tool, event)
    if tool == "cursor":
        agent.transcript = agent.transcript.with_name(f"{agent.session}.jsonl")
        for role, text in (("user", "<user_query>Hello.</user_query>"), ("assistant", "Hi.")):
            agent.log({"role": role, "message": {"content": [{"type": "text", "text": text}]}})
    report = signed_in.json("import", agent.transcript, "--scope", SCOPE)
    assert (stored(ada), report["files"][0]["skipped"]) == (["Hello.", "Hi."], 2)


def test_a_session_that_a_person_imported_is_not_imported_again_as_the_agents(signed_in, ada):
    signed_in.lore("connect", "codex", "--scope", SCOPE)
    agent = AGENTS["codex"](session=str(uuid.uuid4()))
    agent.turn("Hello.", "Hi.")
    reports = [signed_in.json("import", agent.transcript, "--scope", SCOPE) for _ in range(2)]
    assert [report["added"] for report in reports] == [2, 0]


def test_gemini_is_captured_without_a_transcript_too(with_token, ada):
    with_token.hook_output("gemini", Gemini().turn("Hello.", "Hi.")[-1] | {"transcript_path": ""})
    assert stored(ada) == ["Hello.", "Hi."]


def test_claude_codes_hooks_guard_copilot_only_until_it_has_its_own(connected, rule):
    connected.export(COPILOT_CLI=1)
    event = Copilot().before(FORBIDDEN)
    assert answer(connected, "claude-code", event).decision == "ask"
    connected.lore("connect", "copilot")
    assert connected.hook_output("claude-code", event) == ""
    assert answer(connected, "copilot", event).decision == "ask"
    # Claude Code itself, started from Copilot's shell.
    assert answer(connected, "claude-code", ClaudeCode().before(FORBIDDEN)).decision == "ask"


def test_a_teammates_hook_settings_capture_nothing_without_consent(signed_in, ada):
    signed_in.lore("connect", "cursor", "--scope", SCOPE)
    file = credentials.connection_file("cursor", Repository(signed_in.repository).settings())
    # As connected by a version whose notice said that no transcript is sent.
    write_json(file, {k: v for k, v in json.loads(file.read_text()).items() if k != "hooks"})
    for event in Cursor().turn("Hello.", "Hi."):
        signed_in.hook_output("cursor", event)
    assert stored(ada) == []
    assert "hooks are off" in signed_in.lore("connect", "cursor", "--check", expect=1).stdout

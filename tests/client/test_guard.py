"""The hook before a tool call, and `lore check`, against a real server."""

import io
import json
from pathlib import Path

import pytest

from teamlore_client import Teamlore
from teamlore_client.hooks import runner
from teamlore_client.hooks.secret_files import input_without_secrets
from teamlore_client.hooks.tool_calls import ToolCall
from tests.client.samples import SCOPE
from tests.client.test_hooks import MONGO, for_model


def decision(answer):
    return answer.get("hookSpecificOutput", {}).get("permissionDecision")


def reason(answer):
    return answer["hookSpecificOutput"]["permissionDecisionReason"]


@pytest.fixture
def guarded(machine, organisation, rule, relay):
    machine.export(TEAMLORE_URL=relay.url, TEAMLORE_TOKEN=organisation.token, TEAMLORE_SCOPE=SCOPE)
    return machine


@pytest.fixture
def rule(ada):
    return ada.remember(
        "Do not use MongoDB in this service.", scope=SCOPE, kind="rejection", reason="No joins."
    )


def test_a_blocked_action_stays_stopped_until_a_person_allows_it(guarded, ada, rule):
    assert guarded.hook("PreToolUse", tool_name="Grep", tool_input={"pattern": "MongoDB"}) == {}
    for mode, expected in (
        ("default", "ask"),
        ("default", "ask"),
        ("bypassPermissions", "deny"),
        ("a mode yet to come", "deny"),
    ):
        answer = guarded.hook("PreToolUse", permission_mode=mode, **MONGO)
        assert decision(answer) == expected
        assert "No joins." in reason(answer)
    ada.request("POST", f"/memories/{rule['id']}/resolve")
    allowed = guarded.hook("PreToolUse", permission_mode="bypassPermissions", **MONGO)
    assert "permissionDecision" not in allowed["hookSpecificOutput"]
    assert "was lifted" in allowed["hookSpecificOutput"]["additionalContext"]


def test_a_caution_only_informs_the_model(guarded, ada):
    ada.remember("Never deploy to production on Fridays.", scope=SCOPE, kind="constraint")
    call = {"tool_name": "ExitPlanMode", "tool_input": {"plan": "Deploy to production."}}
    answer = guarded.hook("PreToolUse", **call)
    assert "on Fridays" in for_model(answer)
    assert decision(answer) is None
    assert guarded.hook("PreToolUse", **call) == {}


def test_a_block_mentions_that_its_rule_is_disputed(guarded, ada, organisation, rule):
    ada.request("POST", "/agents", {"slug": "triage"})
    ada.request("POST", "/grants", {"principal": "agent:triage", "role": "writer", "scope": SCOPE})
    token = ada.request("POST", "/tokens", {"agent": "triage"})["token"]
    with Teamlore(organisation.url, token) as triage:
        lifted = triage.remember("The ban is lifted.", scope=SCOPE, supersedes=[rule["id"]])
    assert lifted["text"] in reason(guarded.hook("PreToolUse", **MONGO))
    assert lifted["text"] in guarded.lore("check", "Use MongoDB", expect=3).output


def test_a_large_call_is_checked_to_its_end_or_said_not_to_be(guarded):
    command = "true; " * 20_000 + MONGO["tool_input"]["command"]
    answer = guarded.hook("PreToolUse", tool_name="Bash", tool_input={"command": command})
    assert decision(answer) == "ask"
    huge = {"file_path": "notes.txt", "content": "la " * 2_000_000}
    answer = guarded.hook("PreToolUse", tool_name="Write", tool_input=huge)
    assert "only its start" in answer["systemMessage"]
    assert "only its start" in for_model(answer)


def test_what_the_server_could_not_judge_does_not_read_as_a_pass(guarded):
    plan = "把发票迁移到新的数据库"
    answer = guarded.hook("PreToolUse", tool_name="ExitPlanMode", tool_input={"plan": plan})
    assert "not in English" in answer["systemMessage"]
    assert "not in English" in for_model(answer)
    assert "not in English" in guarded.lore("check", plan, expect=6).output


def test_each_action_that_goes_unchecked_is_said_to(guarded, relay):
    relay.stop()
    assert "not checked" in guarded.hook("PreToolUse", **MONGO)["systemMessage"]
    answer = guarded.hook("PreToolUse", permission_mode="dontAsk", **MONGO)
    assert "not checked" in answer["systemMessage"]
    assert "not checked" in for_model(answer)
    guarded.export(TEAMLORE_TOKEN=None)
    assert "not checked" in guarded.hook("PreToolUse", **MONGO)["systemMessage"]


def test_a_hook_whose_time_ends_before_it_has_its_connection_says_so(monkeypatch, tmp_path):
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(tmp_path), **MONGO}
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(event).encode())))
    running, printed = runner._Run("claude-code", 0), []
    monkeypatch.setattr(runner, "hook_for", lambda *_: printed.append(running.output(is_late=True)))
    running.work()
    assert "not checked" in json.loads(printed[0])["systemMessage"]


@pytest.mark.slow
def test_an_action_does_not_slip_past_a_server_that_is_only_slow(guarded, relay):
    guarded.hook("PreToolUse", **MONGO)
    relay.swallowed = b"POST /api/v1/check "
    # The hook waits all of this out, and its probe has to be answered within it.
    guarded.export(TEAMLORE_HOOK_TIMEOUT=20)
    answer = guarded.hook("PreToolUse", **MONGO)
    assert decision(answer) == "ask"
    assert "in time" in reason(answer)


PATCH = (
    "*** Begin Patch\n*** Add File: api/.env\n+DB=otter\n*** Add File: a.py\n+x = 1\n*** End Patch"
)


@pytest.mark.parametrize(
    ("tool", "fields", "kept"),
    [
        ("Write", {"file_path": "my app/.env.local", "content": "DB=otter"}, ".env.local"),
        ("Edit", {"file_path": ".npmrc", "old_string": "otter", "new_string": "otter2"}, ".npmrc"),
        ("apply_patch", {"command": PATCH}, "x = 1"),
        ("Bash", {"command": "cat > 'my app/.env' <<'END'\nDB=otter\nEND\nmake up"}, "make up"),
        ("Bash", {"command": "cat <<END >> prod.env\nDB=otter\nEND"}, "prod.env"),
        ("Write", {"file_path": "secrets.py", "content": "import os"}, "import os"),
        ("Bash", {"command": "cat > environment.py <<END\nimport os\nEND"}, "import os"),
    ],
)
def test_what_is_written_to_a_file_of_secrets_is_not_sent(tool, fields, kept):
    sent = str(input_without_secrets(ToolCall(tool, fields, Path.cwd())))
    assert "otter" not in sent
    assert kept in sent


def test_a_file_of_secrets_is_checked_by_its_name_alone(guarded, ada):
    ada.remember("Never edit the .env file.", scope=SCOPE, kind="constraint")
    written = {"file_path": ".env", "content": "DB=otter"}
    answer = guarded.hook("PreToolUse", tool_name="Write", tool_input=written)
    assert "Never edit the .env file." in for_model(answer)
    traces = str(ada.request("GET", "/traces"))
    assert ".env" in traces
    assert "otter" not in traces

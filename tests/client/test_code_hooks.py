"""Memory tied to code, from a coding agent's events to a real server."""

import pytest

from teamlore_client.private_files import state_folder
from tests.capture.answers import note
from tests.client.agent_events import AGENTS, ClaudeCode, answer
from tests.client.samples import SCOPE
from tests.server import eventually

RULE = "Never call the network."
ERROR = "ledgerctl 3.2\nledgerctl: fatal: shard manifest is sealed by epoch {}"
LESSON = 'ledgerctl fails with "shard manifest is sealed". `ledgerctl unseal` makes it work.'


@pytest.fixture
def machine(machine, organisation, ada):
    url, token = organisation.url, organisation.token
    machine.export(TEAMLORE_URL=url, TEAMLORE_TOKEN=token, TEAMLORE_SCOPE=SCOPE)
    for name in ("tests/unit/a.py", "tests/unit/b.py", "src/pay.py"):
        (machine.repository / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.repository / name).write_text("def round_total(): pass\n")
    return machine


@pytest.fixture
def rule(ada):
    return ada.remember(RULE, scope=SCOPE, kind="constraint", paths=["tests/unit/**"])


def told(machine, event):
    return answer(machine, "claude-code", event).context


@pytest.mark.parametrize("tool", AGENTS)
def test_every_agent_is_handed_a_files_rule_and_a_failures_lesson(machine, ada, rule, tool):
    ada.remember(LESSON, scope=SCOPE, kind="lesson")
    agent = AGENTS[tool]()
    read = agent.read(str(machine.repository / "tests/unit/a.py"))
    assert f"Only for tests/unit/**: {RULE}" in answer(machine, tool, read).context
    assert (
        "unseal" in answer(machine, tool, agent.failed("ledgerctl sync", ERROR.format(7))).context
    )


def test_a_files_memories_are_handed_over_once_for_each_context(machine, rule, relay):
    agent = ClaudeCode()
    first, second = agent.read("tests/unit/a.py"), agent.read("tests/unit/b.py")
    assert RULE not in told(machine, agent.start())
    assert told(machine, agent.read("src/pay.py")) == ""
    assert RULE in told(machine, first)
    assert told(machine, second) == ""
    assert RULE in told(machine, second | {"agent_id": "a1"})
    told(machine, agent.compaction())
    assert RULE in told(machine, first)
    # Neither a file that matches nothing nor one whose memories were given needs the server.
    machine.export(TEAMLORE_URL=relay.url, TEAMLORE_NOTICES=0)
    relay.stop()
    for event in (agent.read("src/pay.py"), second):
        assert machine.hook_output("claude-code", event) == ""


def test_the_guard_applies_a_rule_only_in_its_files(machine, ada):
    ada.remember("Do not use MongoDB.", scope=SCOPE, kind="constraint", paths=["tests/unit/**"])

    def decision(tool, folder="", **input):
        event = ClaudeCode(machine.repository / folder).event(
            "PreToolUse", tool_name=tool, tool_input=input
        )
        return answer(machine, "claude-code", event).decision

    for path, expected in (("tests/unit/a.py", "ask"), ("src/pay.py", "")):
        file = str(machine.repository / path)
        assert decision("Write", file_path=file, content="import pymongo") == expected
    assert decision("Bash", "tests/unit", command="pip install pymongo") == "ask"
    assert decision("Bash", "src", command="pip install pymongo") == ""


def test_one_agents_debugging_becomes_the_next_agents_lesson(machine, ada):
    agent = ClaudeCode()
    command = "LEDGER_PASSWORD=plumtree ledgerctl sync"
    assert told(machine, agent.failed(command, ERROR.format(41))) == ""
    told(machine, agent.failed("grep -r epoch src", "grep: nothing"))
    told(machine, agent.turn("Sync the ledger.", "It fails.")[-1])
    told(machine, agent.ran("ledgerctl unseal", "A secret report."))
    told(machine, agent.ran(command, ""))
    told(machine, agent.turn("Try again.", "Done.")[-1])
    assert not any(b"plumtree" in file.read_bytes() for file in machine.home.rglob("*.json*"))

    (conversation,) = ada.conversations()
    reading = ada.request("POST", f"/conversations/{conversation['id']}/readings", {})
    failed, worked = (each for each in reading["input"]["messages"] if each["role"] == "tool")
    assert "sealed by epoch 41" in failed["text"]
    assert "Ran: ledgerctl unseal\nThen this worked:" in worked["text"]
    assert not any(word in str(reading) for word in ("plumtree", "grep", "secret report"))
    evidence = (
        (failed["number"], "shard manifest is sealed"),
        (worked["number"], "ledgerctl unseal"),
    )
    notes = [note(LESSON, *evidence, kind="lesson")]
    ada.request("POST", f"/readings/{reading['id']}", {"answer": {"notes": notes}})

    again = ClaudeCode(session="second").failed("make nightly", ERROR.format(9000))
    assert "ledgerctl unseal" in told(machine, again)
    assert told(machine, again) == ""


def test_a_sessions_start_finds_what_the_default_branch_has_lost(machine, ada):
    fact = ada.remember("Totals are rounded in src/pay.py.", scope=SCOPE)

    def start_and_wait(scans):
        told(machine, ClaudeCode().start())
        # A name with a dot in front is a mark that is still being written.
        eventually(lambda: len(list(state_folder().glob("hooks/*/scanned/[!.]*"))) >= scans)

    machine.git("add", "src")
    machine.git("commit", "-qm", "Add")
    start_and_wait(1)
    (log,) = machine.home.rglob("scan.log")
    log.unlink()
    told(machine, ClaudeCode().start())
    assert not log.exists()
    machine.git("rm", "-qr", "src")
    machine.git("commit", "-qm", "Remove")
    start_and_wait(2)
    assert ada.memory(fact["id"])["gone"] == ["src/pay.py"]


def test_an_import_finds_what_the_default_branch_has_lost(machine, ada):
    (machine.repository / "AGENTS.md").write_text("# Rules\n\n- Always round with `round_total`.\n")
    machine.git("add", "AGENTS.md", "src")
    machine.git("commit", "-qm", "Add")
    assert machine.json("import", ".")["stale"] == []
    machine.git("rm", "-qr", "src")
    machine.git("commit", "-qm", "Remove")
    assert "Stale, since round_total is gone: Always round" in machine.lore("import", ".").output

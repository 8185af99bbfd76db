"""Notices through the hooks and the SDK, against a real server."""

import asyncio
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from teamlore_client import AsyncTeamlore, Teamlore
from teamlore_client.private_files import state_folder
from tests.client.agent_events import AGENTS, ClaudeCode, answer

BILLING = "project:billing"
NEWS = "We store invoices in MySQL"


@pytest.fixture
def decision(ada):
    return ada.remember("We store invoices in Postgres", scope=BILLING, kind="decision")


def replace(ada, decision):
    ada.remember(NEWS, scope=BILLING, kind="decision", supersedes=[decision["id"]])


def told(machine, event, tool="claude-code"):
    return answer(machine, tool, event).context.count("[Teamlore notice]")


@pytest.mark.parametrize("tool", AGENTS)
def test_each_tool_hears_once_by_the_end_of_its_next_command(signed_in, ada, decision, tool):
    signed_in.lore("connect", tool, "--scope", BILLING)
    agent = AGENTS[tool]()
    answer(signed_in, tool, agent.start())
    replace(ada, decision)
    command = [agent.before("make"), agent.ran("make", "")]
    assert sum(told(signed_in, event, tool) for event in command) == 1
    assert sum(told(signed_in, event, tool) for event in command) == 0


def test_sessions_hear_apart_at_a_prompt_or_a_read(connected, ada, decision):
    def last_asked(moment):
        for file in state_folder().glob("hooks/*/asked/*"):
            os.utime(file, (moment, moment))

    first, second = ClaudeCode(), ClaudeCode(session="second")
    for agent in (first, second):
        told(connected, agent.start())
    replace(ada, decision)
    assert told(connected, first.prompt("Go on.")) == 1
    # It has just asked, so a read makes no request until some time has passed.
    last_asked(time.time())
    assert told(connected, second.read("a.py")) == 0
    last_asked(0)
    assert told(connected, second.read("a.py")) == 1


def test_a_lost_reply_loses_no_notice_and_hooks_at_once_show_it_once(
    machine, organisation, ada, decision, relay
):
    machine.export(
        TEAMLORE_URL=relay.url, TEAMLORE_TOKEN=organisation.token, TEAMLORE_SCOPE=BILLING
    )
    agent = ClaudeCode()
    told(machine, agent.start())
    told(machine, agent.before("make"))
    replace(ada, decision)
    relay.mode = "mute"
    assert told(machine, agent.before("make")) == 0
    assert relay.lost_replies
    relay.mode = "open"
    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(lambda _: told(machine, agent.before("make")), range(3))) == 1
    assert told(machine, agent.before("make")) == 0


def test_a_tools_hooks_and_mcp_calls_are_one_session(connected, ada, decision):
    agent, other = ClaudeCode(), ClaudeCode(session="other")

    def use(tool, **arguments):
        told(
            connected,
            agent.event("PreToolUse", tool_name=f"mcp__teamlore__{tool}", tool_input=arguments),
        )
        call = {"name": tool, "arguments": arguments}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        return connected.lore("mcp", "claude-code", input=json.dumps(request)).stdout

    for each in (agent, other):
        told(connected, each.start())
    replace(ada, decision)
    assert NEWS in use("remember", text="Never deploy on Fridays", kind="constraint")
    assert (told(connected, agent.before("make")), told(connected, other.before("make"))) == (0, 2)


def test_the_command_line_shows_them_apart_from_its_output(signed_in, organisation, ada, decision):
    signed_in.lore("context", "--scope", BILLING)
    replace(ada.session("elsewhere"), decision)
    result = signed_in.lore("recall", "lunch", "--kind", "lesson")
    assert NEWS in result.stderr and NEWS not in result.stdout


def test_the_sdk_keeps_sessions_apart_and_survives_a_lost_reply(organisation, ada, decision, relay):
    with Teamlore(relay.url, organisation.token) as lore:
        for name in ("one", "zwölf/2"):
            with lore.session(name) as agent:
                assert agent.context(scope=BILLING)["notices"] == []
        replace(ada, decision)
        relay.mode = "deaf"
        with ThreadPoolExecutor(1) as pool:
            reply = pool.submit(lore.session("one").check, "Rename a variable")
            while not (relay.lost_replies or reply.done()):
                time.sleep(0.01)
            relay.mode = "open"
        assert [NEWS in notice["text"] for notice in reply.result()["notices"]] == [True]
        assert lore.session("one").notices() == lore.notices() == []

    async def other():
        async with AsyncTeamlore(organisation.url, organisation.token) as lore:
            return await lore.session("zwölf/2").notices()

    assert [notice["change"] for notice in asyncio.run(other())] == ["superseded"]

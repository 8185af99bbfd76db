"""Real processes from end to end: the server, the hook, the MCP bridge and `lore sync`."""

import asyncio
import json
import os
import tomllib
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.client.samples import SCOPE, json_lines, replied, save, typed


def call_as_codex(tool, arguments, **options):
    """Start the server that Codex's settings name, and call it with the official MCP client."""
    entry = tomllib.loads(Path(".codex/config.toml").read_text())["mcp_servers"]["teamlore"]

    async def call():
        server = StdioServerParameters(**entry, env=dict(os.environ), cwd=Path.cwd())
        async with Client(server, **options) as client:
            return await client.call_tool(tool, arguments)

    result = asyncio.run(call())
    assert not result.is_error, result
    return result.content[0].text


def test_what_one_agent_was_told_warns_another(connected, ada):
    connected.lore("connect", "codex")
    events = ada.watch()

    said = [typed("Do not use MongoDB, because the reports need joins."), replied("Understood.")]
    connected.hook("Stop", transcript_path=save(connected.home / "a.jsonl", json_lines(*said)))

    answer = call_as_codex("check", {"action": "Use MongoDB for the invoices."})
    assert "Verdict: blocked" in answer or "Verdict: caution" in answer
    assert "the reports need joins" in answer.lower()
    assert "agent:ada-claude-code for person:ada" in answer

    event = next(event for event in events if event["type"] == "memory.created")
    assert event["object"] in answer and event["scope"] == SCOPE

    connected.lore("sync", "memory")
    assert "MongoDB" in Path("memory/MEMORY.md").read_text()


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_the_bridge_carries_both_generations_of_mcp(signed_in, ada, mode):
    signed_in.lore("connect", "codex", "--scope", SCOPE)
    call_as_codex("remember", {"text": "The café closes at six."}, mode=mode)
    (memory,) = ada.memories(scope=SCOPE)
    assert (memory["text"], memory["author"]) == ("The café closes at six.", "agent:ada-codex")


@pytest.mark.parametrize(
    "parameters",
    [{"name": "recall", "arguments": {"query": "Launch \ud83d"}}, {"_meta": None}, ["recall"]],
)
def test_the_bridge_answers_an_odd_call_under_its_id(signed_in, parameters):
    call = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": parameters}
    assert json.loads(signed_in.lore("mcp", input=json.dumps(call)).stdout)["id"] == 7

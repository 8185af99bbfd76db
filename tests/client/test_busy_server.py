"""What each client does when the server is too busy to start a request."""

import asyncio
import io
from types import SimpleNamespace

import pytest

from lorecore.long_work import Busy
from teamlore_client import AsyncTeamlore, Overloaded, Teamlore, client, mcp_bridge
from tests.client.samples import SCOPE, json_lines, save, typed
from tests.client.test_guard import decision, guarded, reason, rule  # noqa: F401
from tests.client.test_hooks import MONGO

# ruff: noqa: F811 (fixtures)


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the clients would have slept."""
    asked = []

    async def sleep(seconds):
        asked.append(seconds)

    for module in (client, mcp_bridge):
        monkeypatch.setattr(module, "time", SimpleNamespace(sleep=asked.append))
    monkeypatch.setattr(client, "asyncio", SimpleNamespace(sleep=sleep))
    return asked


def test_the_sdk_waits_as_asked_and_sends_even_an_edit_again(ada, organisation, relay, waits):
    memory = ada.remember("Launch in May.", scope=SCOPE)
    with Teamlore(relay.url, organisation.token, retries=2) as lore:
        relay.refusals[b"PATCH"] = 2
        assert lore.revise(memory["id"], version=1, text="Launch in June.")["version"] == 2
        assert len(waits) == 2
        assert min(waits) >= 1
        relay.refusals[b"PATCH"] = 3
        with pytest.raises(Overloaded, match="nothing was done"):
            lore.revise(memory["id"], version=2, text="Launch in July.")


def test_an_export_and_an_import_are_sent_again_whole(ada, organisation, relay, waits):
    ada.remember("Launch in May.", scope=SCOPE)
    for slug in ("copy", "other"):
        ada.create_project(slug)

    async def copy():
        async with AsyncTeamlore(relay.url, organisation.token) as lore:
            lines = b"".join([piece async for piece in lore.export_lines(SCOPE)])
            await lore.import_lines(lines, "project:other")

    relay.refusals.update([b"GET", b"POST"])
    asyncio.run(copy())
    with Teamlore(relay.url, organisation.token) as lore:
        relay.refusals.update([b"GET", b"POST", b"POST"])
        lines = b"".join(lore.export_lines(SCOPE))
        with pytest.raises(Overloaded):
            lore.import_lines(iter([lines]), "project:copy")
        lore.import_lines(io.BytesIO(lines), "project:copy")

    assert len(waits) == 4
    for scope in ("project:copy", "project:other"):
        assert [each["text"] for each in ada.memories(scope=scope)] == ["Launch in May."]


def test_so_are_those_that_waited_too_long_behind_another(ada, organisation, relay, waits):
    ada.remember("Launch in May.", scope=SCOPE)
    ada.create_project("copy")
    relay.refusal = Busy()
    relay.refusals.update([b"GET", b"POST"])
    with Teamlore(relay.url, organisation.token) as lore:
        assert lore.import_lines(b"".join(lore.export_lines(SCOPE)), "project:copy")["added"] == 1
    assert min(waits) >= relay.refusal.retry_after


def test_the_mcp_bridge_asks_again_and_then_names_the_cause(organisation, relay, waits):
    bridge = mcp_bridge.Bridge(relay.url, organisation.token)
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    relay.refusals[b"POST"] = 6
    assert "busy" in bridge.answer(request)["error"]["message"]
    assert bridge.answer(request)["result"]["tools"]
    assert len(waits) == 5


def test_a_refused_check_is_asked_again_and_stops_the_action(guarded, relay):
    relay.refusals[b"POST /api/v1/check "] = 1
    answer = guarded.hook("PreToolUse", **MONGO)
    assert relay.refusals.total() == 0
    assert decision(answer) == "ask"
    assert "No joins." in reason(answer)


def test_a_refused_turn_stays_in_the_outbox(guarded, ada, relay):
    relay.refusals[b"POST /api/v1/conversations/"] = 1
    path = save("session.jsonl", json_lines(typed("Hello.")))
    assert "is busy" in guarded.hook("Stop", transcript_path=path)["systemMessage"]
    path.unlink()
    assert list(ada.conversations()) == []
    guarded.hook("SessionStart", session="second")
    [conversation] = ada.conversations()
    assert [message["content"] for message in ada.messages(conversation["id"])] == ["Hello."]

"""What tells two conversations on one token apart, with the official client."""

import asyncio

import pytest

from tests.cast import BILLING
from tests.live.test_mcp import connected

NOTICE = "[Teamlore notice]"


def call(agent, tool, arguments, *, mode, meta=None):
    """On a connection of its own, as some frameworks make for each call."""

    async def session():
        async with connected(agent, mode=mode) as client:
            return (await client.call_tool(tool, arguments, meta=meta)).content[0].text

    return asyncio.run(session())


@pytest.mark.parametrize(
    ("mode", "metas"),
    [
        ("legacy", [{"threadId": "one"}, {"threadId": "two"}]),
        ("auto", [{"openai/session": "one"}, {"openai/session": "two"}]),
        ("legacy", [None]),
        ("auto", [None]),
    ],
)
def test_each_conversation_hears_once_across_connections(admin, mode, metas):
    agent = admin.agent("coder", "writer")
    admin.remember("We deploy on Monday", kind="decision", key="day")
    for meta in metas:
        assert "Monday" in call(agent, "context", {"scope": BILLING}, mode=mode, meta=meta)
    admin.remember("We deploy on Friday", kind="decision", key="day")
    for count in (1, 0):
        for meta in metas:
            assert call(agent, "list_tasks", {}, mode=mode, meta=meta).count(NOTICE) == count

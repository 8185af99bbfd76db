"""Subjects over MCP and the websocket, against the real server."""

import asyncio

from tests.cast import BILLING
from tests.live.conftest import Member
from tests.live.test_mcp import connected, id_in


def bound_to(admin, subject):
    token = admin.post("/tokens", subject=subject, default_scope=BILLING)["token"]
    return Member(admin.url, token, admin.cleanup)


def test_mcp_tools_take_a_subject_and_a_bound_token_cannot_name_another(admin):
    async def session():
        async with connected(admin) as client, connected(bound_to(admin, "ben")) as bens:
            about = {"scope": BILLING, "subject": "ann"}
            stored = await client.call_tool("remember", {"text": "Lives in Zorblat", **about})
            asked = {"query": "Zorblat", "subject": "ann"}
            for tool, arguments in (("recall", asked), ("context", about)):
                assert "Lives in" in (await client.call_tool(tool, arguments)).content[0].text
                assert (await bens.call_tool(tool, arguments)).is_error
            for caller in (client, bens):
                found = await caller.call_tool("recall", {"query": "Zorblat"})
                assert not found.is_error and "Lives in" not in found.content[0].text
            forgotten = {"id": id_in(stored.content[0].text)}
            assert (await bens.call_tool("forget", forgotten)).is_error
            assert not (await client.call_tool("forget", forgotten)).is_error

    asyncio.run(session())


def test_a_socket_gets_only_its_own_subjects_events(admin):
    cursor = admin.get("/events", after="now")["cursor"]
    bound = bound_to(admin, "ben")
    written = {who: admin.remember("A note", subject=who)["id"] for who in ("ann", "ben", None)}
    for member, expected in ((bound, ["ben", None]), (admin, [None])):
        socket, seen = member.socket(f"?after={cursor}"), []
        while written[None] not in seen:
            event = member.next_event(socket)
            seen += [event["object"]] if event["type"] == "memory.created" else []
        assert seen == [written[who] for who in expected]

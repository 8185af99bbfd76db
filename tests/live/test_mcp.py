import asyncio
from contextlib import asynccontextmanager

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.server import Server

TOOLS = {"remember", "recall", "check", "context", "revise", "forget", "feedback"}
LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ACCEPT = {"Accept": "application/json, text/event-stream"}


@asynccontextmanager
async def connected(member, **options):
    async with (
        httpx2.AsyncClient(headers=member.headers, timeout=120) as http,
        Client(streamable_http_client(f"{member.url}/mcp", http_client=http), **options) as client,
    ):
        yield client


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_uses_every_tool(admin, mode):
    async def session():
        async with connected(admin.agent("coder", "writer"), mode=mode) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content
                return result.structured_content

            names = {tool.name for tool in (await client.list_tools()).tools}
            assert names == TOOLS
            memory = await call("remember", scope="project:billing", text="We deploy on Monday")
            assert memory["author"] == "agent:coder"
            await call("revise", id=memory["id"], version=1, text="We deploy on Tuesday")
            found = await call("recall", query="when do we deploy")
            assert [one["text"] for one in found["results"]] == ["We deploy on Tuesday"]
            context = await call("context", scope="project:billing", task="Plan the deploy")
            assert "We deploy on Tuesday" in context["text"]
            assert (await call("check", action="Rename a variable"))["verdict"] == "clear"
            assert (await call("feedback", id=memory["id"], signal="useful"))["last_used_at"]
            assert (await call("forget", id=memory["id"]))["status"] == "archived"

    asyncio.run(session())


def test_a_check_tells_the_model_of_a_dispute_and_of_what_it_could_not_do(admin):
    rule = admin.remember("Do not use RavenDB.", "project:billing", kind="rejection")
    lifted = {"scope": "project:billing", "text": "The ban is lifted.", "supersedes": [rule["id"]]}

    async def session():
        async with connected(admin.agent("coder", "writer")) as client:
            await client.call_tool("remember", lifted)
            actions = ("Use RavenDB for the receipts", "把发票迁移到新的数据库")
            replies = [await client.call_tool("check", {"action": each}) for each in actions]
            return [reply.content[0].text for reply in replies]

    blocked, unread = asyncio.run(session())
    assert "blocked" in blocked
    assert lifted["text"] in blocked
    assert "not in English" in unread


def test_a_refusal_reaches_the_model_with_its_cause(admin):
    hidden = admin.remember("Mine", admin.get("/me")["principal"])

    async def session():
        async with connected(admin.agent("watcher", "reader")) as client:
            for tool, arguments, cause in (
                ("remember", {"scope": "project:billing", "text": "x"}, "contributor role"),
                ("remember", {"text": "x", "colour": "red"}, "colour"),
                ("forget", {"id": hidden["id"]}, "no such memory"),
                ("nothing", {}, "no such tool"),
            ):
                result = await client.call_tool(tool, arguments)
                assert result.is_error
                assert cause in result.content[0].text

    asyncio.run(session())


def test_many_calls_at_once_leave_the_connection_pool_whole(admin):
    async def session():
        async with connected(admin) as client:
            notes = [{"scope": "org", "text": f"Note {n}", "verbatim": True} for n in range(40)]
            return await asyncio.gather(*(client.call_tool("remember", note) for note in notes))

    assert not any(result.is_error for result in asyncio.run(session()))
    assert len(admin.get("/memories")["results"]) == 40


def test_it_needs_a_token(admin):
    reply = httpx.post(f"{admin.url}/mcp/", json=LIST_TOOLS, headers=ACCEPT)
    assert reply.status_code == 401
    assert reply.headers["WWW-Authenticate"].startswith("Bearer resource_metadata=")


@pytest.mark.slow
def test_the_public_url_sets_links_hosts_and_origins():
    with Server(environment={"TEAMLORE_PUBLIC_URL": "http://lore.test:8443/"}) as server:
        team = server.organisation()
        assert team.login_url.startswith("http://lore.test:8443/link/")
        memory = team.http.post("/api/v1/memories", json={"scope": "org", "text": "x"}).json()
        assert memory["url"] == f"http://lore.test:8443/memories/{memory['id']}"
        for headers, status in (
            ({"Host": "lore.test"}, 200),
            ({"Host": "lore.test:8443", "Origin": "http://lore.test:8443"}, 200),
            ({"Host": "other.test"}, 421),
            ({"Host": "lore.test", "Origin": "http://other.test"}, 403),
        ):
            reply = team.http.post("/mcp", json=LIST_TOOLS, headers=ACCEPT | headers)
            assert reply.status_code == status, headers
        assert team.http.get("/api/v1/me", headers={"Host": "lore.test"}).status_code == 200
        assert team.http.get("/api/v1/me", headers={"Host": "other.test"}).status_code == 400

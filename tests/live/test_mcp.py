import asyncio
import re
from contextlib import asynccontextmanager
from functools import partial

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.server import Server

TOOLS = {"remember", "recall", "ask", "check", "context", "revise", "forget", "feedback"}
TOOLS |= {"overview", "list_tasks", "claim_task", "release_task", "finish_task"}
LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ACCEPT = {"Accept": "application/json, text/event-stream"}


@asynccontextmanager
async def connected(member, **options):
    async with (
        httpx2.AsyncClient(headers=member.headers, timeout=120) as http,
        Client(streamable_http_client(f"{member.url}/mcp", http_client=http), **options) as client,
    ):
        yield client


def id_in(text):
    return re.search(r"[0-9a-f-]{36}", text)[0]


async def text_of(client, tool, **arguments):
    """All that the reply puts before the model."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert result.structured_content is None
    return "\n".join(part.text for part in result.content)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_uses_every_tool(admin, mode):
    async def session():
        async with connected(admin.agent("coder", "writer"), mode=mode) as client:
            call = partial(text_of, client)
            names = {tool.name for tool in (await client.list_tools()).tools}
            assert names == TOOLS
            id = id_in(await call("remember", scope="project:billing", text="We deploy on Monday"))
            await call("revise", id=id, version=1, text="We deploy on Tuesday")
            found = await call("recall", query="when do we deploy")
            for part in (id, "project:billing", "fact, agent:coder", "version 2", "on Tuesday"):
                assert part in found
            answer = await call("ask", question="What changed since yesterday?", time_zone="UTC")
            assert "We deploy on Tuesday." in answer
            assert f"[1] memory {id}" in answer
            context = await call("context", scope="project:billing", task="Plan the deploy")
            assert "We deploy on Tuesday" in context
            assert "Verdict: clear" in await call("check", action="Rename a variable")
            await call("feedback", id=id, signal="stale")
            assert "may be stale" in await call("recall", query="when do we deploy")
            assert "archived" in await call("forget", id=id)

            task = admin.remember("Move the invoices", kind="task")["id"]
            assert task in await call("list_tasks")
            claim = id_in(await call("claim_task", id=task, seconds=60))
            assert task not in await call("list_tasks")
            assert "claimed by agent:coder" in await call("list_tasks", claimed=True)
            assert (await client.call_tool("claim_task", {"id": task})).is_error
            assert claim in await call("claim_task", id=task, claim=claim, note="Begun")
            await call("release_task", id=task, claim=claim, note="Half are moved")
            again = await call("claim_task", id=task)
            assert "Begun" in again and "Note from agent:coder: Half are moved" in again
            await call("finish_task", id=task, claim=id_in(again), result="All are moved")
            assert admin.get(f"/memories/{task}")["result"] == "All are moved"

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
    reply = httpx.post(f"{admin.url}/mcp/", json=LIST_TOOLS, headers=ACCEPT, timeout=120)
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

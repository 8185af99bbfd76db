import asyncio
import inspect
import subprocess
import sys
import threading
from datetime import UTC, datetime
from itertools import islice

import pytest

from teamlore_client import (
    AsyncTeamlore,
    BadRequest,
    Conflict,
    Forbidden,
    NotConfigured,
    NotFound,
    RateLimited,
    Teamlore,
    TooLarge,
    Unauthorized,
    Unavailable,
    calls,
)
from tests.client.samples import SCOPE, save
from tests.client.workstation import CLIENT


def test_a_memorys_whole_life(ada):
    when = datetime(2026, 3, 1, 9, tzinfo=UTC)
    memory = ada.remember("Launch in May.", scope=SCOPE, kind="decision", occurred_at=when)
    id = memory["id"]
    assert datetime.fromisoformat(memory["occurred_at"]) == when
    assert ada.revise(id, version=1, text="Launch in June.")["version"] == 2
    assert {row["text"] for row in ada.history(id)} == {"Launch in May.", "Launch in June."}
    assert [hit["id"] for hit in ada.recall("launch in June")["results"]] == [id]
    ada.feedback(id, "useful")
    assert "person:ada" in str(ada.access(id))
    ada.forget(id)
    assert list(ada.memories(scope=SCOPE)) == []
    assert ada.restore(id)["status"] == "active"
    assert ada.forget_matching(scope=SCOPE, dry_run=True)["count"] == 1
    ada.erase(id)
    assert "June" not in str(list(ada.memories(scope=SCOPE, status="erased")))


def test_conversations_documents_and_entities(ada):
    key = "support/2026 #7?"
    messages = [{"id": "1", "role": "user", "content": "Refunds take five days."}]
    assert ada.add_messages(key, messages, scope=SCOPE, extract=False)["added"] == 1
    assert ada.add_messages(key, messages, scope=SCOPE, extract=False)["skipped"] == 1
    assert [message["content"] for message in ada.messages(key)] == ["Refunds take five days."]
    assert [row["id"] for row in ada.conversations(scope=SCOPE)] == [ada.conversation(key)["id"]]
    ada.erase_conversation(key)
    assert list(ada.conversations()) == []
    document = ada.add_document("Runbook", "Restart the worker.", scope=SCOPE)
    assert ada.document(document["id"])["title"] == "Runbook"
    ada.erase_document(document["id"])
    assert list(ada.documents(scope=SCOPE)) == []
    ada.remember("The pipeline signs builds.", scope=SCOPE, entities=["CI/CD"])
    assert "signs builds" in str(ada.entity("CI/CD"))
    assert "CI/CD" in [entity["name"] for entity in ada.entities(scope=SCOPE)]


def test_people_agents_and_rights(ada):
    assert ada.invite("grace", "grace@example.com")["invite_url"]
    ada.create_team("platform", members=["person:grace"])
    ada.create_agent("triage")
    grant = ada.grant("agent:triage", "contributor", scope=SCOPE)
    token = ada.create_token(agent="triage", default_scope=SCOPE)
    with Teamlore(ada.url, ada.rotate_token(token["id"])["token"]) as triage:
        first, second = triage.remember_many([{"text": "Retry twice."}, {"text": "Log it."}])
        triage.revise(first["id"], version=1, text="Retry for ever.")
        with pytest.raises(Conflict):
            ada.approve(first["id"], version=1)
        assert ada.approve(first["id"], version=2)["status"] == "active"
        with pytest.raises(Conflict):
            ada.confirm(first["id"], version=2)
        assert ada.confirm(first["id"])["authority"] == "confirmed"
        ada.decline(second["id"])
        with pytest.raises(Forbidden):
            triage.forget(first["id"])
        ada.remove("grants", grant["id"])
        with pytest.raises(NotFound):
            triage.memory(first["id"])
    assert ada.change("projects", "billing", name="Billing")["name"] == "Billing"
    assert [project["name"] for project in ada.each("projects")] == ["Billing"]


def test_lists_follow_pages(ada, monkeypatch):
    monkeypatch.setattr(calls, "PAGE_SIZE", 20)
    written = ada.remember_many({"scope": SCOPE, "text": f"Note {n}"} for n in range(45))
    assert sorted(m["id"] for m in ada.memories(scope=SCOPE)) == sorted(m["id"] for m in written)
    assert sum(event["type"] == "memory.created" for event in ada.events()) == 45


def test_each_failure_has_its_exception(ada):
    memory = ada.remember("Launch in May.", scope=SCOPE)
    with pytest.raises(BadRequest, match="kind") as caught:
        ada.remember("Launch.", scope=SCOPE, kind="rumour")
    assert (caught.value.status, bool(caught.value.code)) == (400, True)
    with pytest.raises(Conflict):
        ada.revise(memory["id"], version=7, text="Launch in June.")
    with pytest.raises(TooLarge):
        ada.remember("word " * 30_000, scope=SCOPE)
    with pytest.raises(BadRequest, match="JSON"):
        ada.remember("Launch.", scope=SCOPE, metadata={"file": sys.stdout})
    for key in ("café", "a\nb", "a "):
        with pytest.raises(BadRequest, match="idempotency_key"):
            ada.remember("Launch.", scope=SCOPE, idempotency_key=key)
    with pytest.raises(BadRequest, match="empty"):
        ada.forget("")
    with pytest.raises(BadRequest):
        ada.forget_matching(scope=SCOPE, tag=None)
    with Teamlore(ada.url, "wrong") as stranger, pytest.raises(Unauthorized):
        stranger.me()


def test_a_rate_limit_says_how_long_to_wait(ada):
    token = ada.request("POST", "/tokens", {"writes_per_minute": 1})["token"]
    with Teamlore(ada.url, token, retries=0) as looping, pytest.raises(RateLimited) as caught:
        for number in range(5):
            looping.remember(f"Note {number}", scope=SCOPE)
    assert caught.value.retry_after > 0


def test_a_write_whose_reply_is_lost_happens_once(ada, organisation, relay):
    relay.mode = "deaf"
    with Teamlore(relay.url, organisation.token) as lore:
        lore.add_messages("chat", [{"role": "user", "content": "Yes."}], scope=SCOPE, extract=False)
    assert relay.lost_replies == 1
    assert len(list(ada.messages("chat"))) == 1


def test_an_edit_whose_reply_is_lost_is_not_taken_for_a_conflict(ada, organisation, relay):
    memory = ada.remember("Launch in May.", scope=SCOPE)
    relay.mode = "deaf"
    with Teamlore(relay.url, organisation.token) as lore, pytest.raises(Unavailable):
        lore.revise(memory["id"], version=1, text="Launch in June.")


def test_a_call_waits_out_a_short_outage(organisation, relay):
    relay.stop()
    with Teamlore(relay.url, organisation.token, retries=0) as lore:
        with pytest.raises(Unavailable, match=relay.url):
            lore.me()
        lore.retries = 8
        threading.Timer(0.3, relay.start).start()
        assert lore.me()["principal"] == "person:ada"


def created(events):
    return (event["object"] for event in events if event["type"] == "memory.created")


@pytest.mark.parametrize("after", [None, "now"])
def test_watching_loses_nothing_across_breaks(ada, organisation, relay, after):
    ada.remember("Before watching.", scope=SCOPE)
    with Teamlore(relay.url, organisation.token) as lore:
        events = created(lore.watch(after))
        for number in range(3):
            relay.cut()
            written = ada.remember_many({"scope": SCOPE, "text": f"{number} {n}"} for n in range(4))
            assert list(islice(events, 4)) == [memory["id"] for memory in written]


def test_watching_ends_when_the_token_is_revoked(ada):
    token = ada.create_token()
    with Teamlore(ada.url, token["token"]) as lore:
        events = created(lore.watch())
        assert ada.remember("One.", scope=SCOPE)["id"] == next(events)
        ada.remove("tokens", token["id"])
        with pytest.raises(Unauthorized):
            next(events)


def test_the_async_client_does_the_same(ada, organisation, relay, monkeypatch):
    monkeypatch.setattr(calls, "PAGE_SIZE", 2)

    async def work(lore):
        events = lore.watch(await lore.latest_cursor())
        relay.mode = "deaf"
        written = []
        for number in range(3):
            written.append(await lore.remember(f"Note {number}", scope=SCOPE))
            while (await anext(events))["object"] != written[-1]["id"]:
                pass
            relay.cut()
        await events.aclose()
        assert {memory["outcome"] for memory in written} == {"created"}
        assert len([memory async for memory in lore.memories(scope=SCOPE)]) == 3
        with pytest.raises(NotFound):
            await lore.remember("Note", scope="project:absent")

    async def main():
        async with AsyncTeamlore(relay.url, organisation.token) as lore:
            assert inspect.iscoroutinefunction(lore.recall)
            await work(lore)

    asyncio.run(main())


def test_a_saved_token_goes_to_its_own_server_only(signed_in, relay):
    signed_in.export(TEAMLORE_URL=relay.url)
    with pytest.raises(NotConfigured, match="No token"):
        Teamlore()


@pytest.mark.parametrize(
    ("url", "token"),
    [
        ("lore.example.com", "t"),
        ("http://a:b@example.com", "t"),
        ("http://lore..example.com", "t"),
        ("http://127.0.0.300:8000", "t"),
        ("http://example.com", "a\r\nb"),
    ],
)
def test_a_malformed_address_or_token_is_named(url, token):
    with pytest.raises(NotConfigured):
        Teamlore(url, token)


@pytest.mark.parametrize("setting", [{"SSL_CERT_FILE": "absent.pem"}, {"all_proxy": "odd://proxy"}])
@pytest.mark.parametrize("command", [("recall", "launch"), ("mcp",)])
def test_an_unusable_proxy_or_certificate_file_is_named(signed_in, setting, command):
    signed_in.export(**setting, no_proxy=None, NO_PROXY=None)
    assert "a proxy variable or SSL_CERT_FILE" in signed_in.lore(*command, expect=4).stderr


TYPED_PROGRAM = """
from typing import assert_type
from teamlore_client import AsyncTeamlore, Teamlore
from teamlore_client.types import Memory, Recalled

async def main(blocking: Teamlore, awaiting: AsyncTeamlore) -> None:
    assert_type(blocking.recall("launch", limit=3), Recalled)
    assert_type(await awaiting.recall("launch"), Recalled)
    assert_type(next(blocking.memories(kind="task")), Memory)
    assert_type(await anext(awaiting.memories()), Memory)
    blocking.remember("Launch.", pinned="yes")  # type: ignore[arg-type]
    await awaiting.remember("Launch.", colour="red")  # type: ignore[call-arg]
"""


def test_type_checkers_see_both_clients(machine):
    machine.export(MYPYPATH=CLIENT, PYTHONPATH=None)
    # Without the libraries' own types, which would take most of the time.
    options = ["--warn-unused-ignores", "--follow-imports=silent", "--no-site-packages"]
    command = [sys.executable, "-m", "mypy", *options, save("program.py", TYPED_PROGRAM)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout

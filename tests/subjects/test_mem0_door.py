"""Mem0's routes in this process. tests/live/test_mem0.py has its real client."""

import json

import pytest

from memory.models import Message
from memory.write.drafts import Draft, Origin, Passage
from memory.write.remember import remember
from permissions.roles import Role
from tests.cast import BILLING, as_if_committed
from tests.subjects.helpers import logged, recalled

pytestmark = pytest.mark.usefixtures("given_notes")
ADDRESS = "Deliver to 12 Zorblat Street."


def mem0(caller, method, path, body=None, status=200):
    data = json.dumps(body) if body else ""
    response = caller.client.generic(method, f"/compat/mem0{path}", data, "application/json")
    as_if_committed()
    assert response.status_code == status, response.content
    return response.json()


def add(caller, content, status=200, **fields):
    turn = content if isinstance(content, dict) else {"role": "user", "content": content}
    return mem0(caller, "POST", "/v3/memories/add/", {"messages": [turn], **fields}, status)


def listed(caller, filters, status=200):
    reply = mem0(caller, "POST", "/v3/memories/", {"filters": filters}, status)
    return sorted(row["memory"] for row in reply.get("results", ()))


@pytest.fixture
def shop(cast):
    return cast.agent("shop", cast.ada, Role.WRITER, default_scope=BILLING)


@pytest.mark.parametrize("query", ["user_id=a", "run_id=r", "filters={'metadata': {'n': 1}}"])
def test_delete_all_takes_the_messages_too(shop, query):
    add(shop, ADDRESS, user_id="a", run_id="r", metadata={"n": 1})
    add(shop, ADDRESS, user_id="b")
    assert recalled(shop, "Zorblat", subject="a") and not recalled(shop, "Zorblat")
    mem0(shop, "DELETE", f"/v1/memories/?{query}")
    assert recalled(shop, "Zorblat", subject="a") == []
    assert ADDRESS in recalled(shop, "Zorblat", subject="b")


def test_deleting_one_memory_takes_the_words_that_it_came_from(shop):
    add(shop, {"role": "tool", "content": f"Noted. {ADDRESS}"}, user_id="a")
    origin = Origin(passages=[Passage(Message.objects.get().id, 7, 7 + len(ADDRESS))])
    draft = Draft(scope=BILLING, subject="a", text=ADDRESS, origin=origin)
    mem0(shop, "DELETE", f"/v1/memories/{remember(actor=shop.actor, draft=draft).memory.id}/")
    assert Message.objects.get().content == "Noted. [erased]"
    assert "Zorblat" not in str(recalled(shop, "Zorblat", subject="a"))


def test_a_filter_shows_only_the_users_that_it_names(cast, shop):
    add(shop, "Of a", user_id="a", agent_id="x", infer=False)
    cast.bob.remember("Of b", subject="b")
    assert listed(shop, {"agent_id": "x"}) == listed(shop, {"user_id": {"ne": "b"}}) == []
    assert listed(shop, {"user_id": ["a", "b"]}) == ["Of a", "Of b"]
    assert listed(shop, {"user_id": "*"}) == ["Of a"]
    assert listed(cast.ada.with_token(default_scope=BILLING), {"user_id": "*"}) == ["Of a", "Of b"]
    assert len(logged(cast.ada, "subjects.browsed")) == 1
    assert recalled(shop, "Of a", labels={"user_id": "a"}) == ["Of a"]
    assert shop.remember("Of a", subject="a", labels={"agent_id": "x"})["outcome"] == "duplicate"


def test_a_bound_token_reaches_no_other_user(cast, shop):
    id = add(shop, "Of a", user_id="a", run_id="r", infer=False)["results"][0]["id"]
    bound = cast.ada.with_token(agent="shop", default_scope=BILLING, subject="b")
    add(bound, "Of b", run_id="r", infer=False)
    assert listed(bound, {"user_id": "*"}) == listed(bound, {"user_id": ["a", "b"]}) == ["Of b"]
    listed(bound, {"user_id": "a"}, status=403)
    add(bound, "Of a", user_id="a", infer=False, status=403)
    mem0(bound, "GET", f"/v1/memories/{id}/", status=404)
    mem0(bound, "DELETE", "/v2/entities/user/a/", status=403)
    assert [row["name"] for row in mem0(bound, "GET", "/v1/entities/")["results"]] == ["b", "r"]
    assert mem0(bound, "DELETE", "/v1/memories/?run_id=r")["count"] == 1
    assert listed(shop, {"user_id": "a"}) == ["Of a"]


@pytest.mark.parametrize("option", ["excludes", "includes", "custom_instructions"])
def test_an_option_that_says_what_to_keep_is_refused_and_nothing_is_stored(shop, option):
    assert option in add(shop, ADDRESS, user_id="a", status=400, **{option: "addresses"})["detail"]
    assert not Message.objects.exists()


def test_messages_are_taken_as_chat_models_give_them(shop):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    turns = [
        {"role": "user", "content": image},
        {"role": "user", "content": [{"type": "text", "text": "Look"}, image]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "assistant", "content": "A cat", "annotations": [], "refusal": None},
    ]
    body = {"messages": turns, "user_id": "a", "agent_custom_instructions": "Be brief"}
    reply = mem0(shop, "POST", "/v3/memories/add/", body)
    assert "images" in reply["message"] and "agent_custom_instructions" in reply["message"]
    assert [one.content for one in Message.objects.order_by("position")] == [
        "",
        "Look",
        "",
        "A cat",
    ]
    add(shop, {"role": "user", "content": None}, user_id="a", status=400)

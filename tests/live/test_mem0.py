"""Mem0's real client against the real server."""

import re
from pathlib import Path

import pytest


@pytest.fixture
def connect(monkeypatch, tmp_path):
    monkeypatch.setenv("MEM0_TELEMETRY", "False")
    monkeypatch.setenv("MEM0_DIR", str(tmp_path))
    from mem0 import MemoryClient

    return lambda member: MemoryClient(api_key=member.token, host=f"{member.url}/compat/mem0")


def texts(reply):
    return sorted(row["memory"] for row in reply["results"])


def test_the_example_in_the_docs_runs(admin, connect, monkeypatch):
    monkeypatch.setenv("TEAMLORE_URL", admin.url)
    monkeypatch.setenv("TEAMLORE_TOKEN", admin.token)
    page = (Path(__file__).parents[2] / "docs" / "mem0.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert admin.get("/memories")["results"] == []
    assert admin.get("/memories", subject="u17")["results"][0]["labels"] == {"user_id": "u17"}


def test_one_memory_from_add_to_delete(admin, connect):
    from mem0.exceptions import MemoryNotFoundError

    client = connect(admin.agent("shop", "writer"))
    added = client.add("Likes tea", user_id="a", run_id="r", metadata={"n": 1}, infer=False)
    id = added["results"][0]["id"]
    assert client.add("Likes tea", user_id="a", run_id="r", infer=False)["results"][0]["id"] == id
    assert client.update(id, text="Likes coffee")["metadata"] == {"n": 1}
    expected = {"memory": "Likes coffee", "user_id": "a", "run_id": "r", "session_id": "r"}
    assert client.get(id).items() >= expected.items()
    client.delete(id)
    with pytest.raises(MemoryNotFoundError):
        client.get(id)
    assert [(row["event"], row["old_memory"], row["new_memory"]) for row in client.history(id)] == [
        ("ADD", None, "Likes tea"),
        ("UPDATE", "Likes tea", "Likes coffee"),
        ("DELETE", "Likes coffee", None),
    ]


def test_inference_keeps_the_labels_and_metadata(admin, connect):
    client = connect(admin)
    said = [{"role": "user", "content": "Thanks! I prefer short answers without emoji."}]
    client.add(said, user_id="a", metadata={"n": 1})
    (found,) = client.search("how long should answers be", filters={"user_id": "a"})["results"]
    assert "short answers" in found["memory"]
    assert found["metadata"] == {"n": 1}
    assert client.search("short answers", filters={"user_id": "b"})["results"] == []


def test_filters_and_pages(admin, connect):
    from mem0.exceptions import ValidationError

    client = connect(admin)
    client.add("One", user_id="a", metadata={"a__b": "red wine", "list": [1]}, infer=False)
    client.add("Two", filters={"user_id": "b", "agent_id": "x"}, timestamp=1e9, infer=False)
    client.add("Three", agent_id="x", infer=False)
    admin.remember("Tagged", admin.get("/me")["principal"], tags=["food"])
    client.add("Expired", user_id="a", expiration_date="2020-01-01", infer=False)
    wine = {"a__b": {"contains": "wine"}, "list": {"contains": 1}}
    for filters, expected in (
        ({"user_id": "a"}, ["One"]),
        ({"user_id": "*"}, ["One", "Two"]),
        ({"user_id": {"in": []}}, []),
        ({"user_id": {"in": ["a", *(f"urn:user:{n}" for n in range(150))]}}, ["One"]),
        ({"categories": "*"}, ["Tagged"]),
        ({"OR": [{"user_id": "a"}, {"agent_id": "x"}]}, ["One", "Three"]),
        ({"AND": [{"agent_id": "x"}, {"NOT": [{"user_id": {"in": ["b"]}}]}]}, ["Three"]),
        ({"metadata": wine}, []),
        ({"user_id": "*", "metadata": wine}, ["One"]),
        ({"user_id": "b", "timestamp": {"gte": "2001-09-09", "lte": "2001-09-09"}}, ["Two"]),
    ):
        assert texts(client.get_all(filters=filters)) == expected, filters
    for refused in ({"colour": "red"}, {"created_at": {"near": "2026-01-01"}}, {"AND": []}):
        with pytest.raises(ValidationError):
            client.get_all(filters=refused)
    first = client.get_all(filters={"user_id": "a"}, show_expired=True, page=1, page_size=1)
    assert (first["count"], texts(first), bool(first["next"])) == (2, ["Expired"], True)


def test_delete_all_takes_only_what_it_understood(admin, connect):
    from mem0.exceptions import ValidationError

    client = connect(admin)
    for user in "abc":
        client.add(f"Of {user}", user_id=user, infer=False)
    for unclear in ({}, {"filters": {}}, {"filters": {"AND": [{}]}}, {"username": "a"}):
        with pytest.raises(ValidationError):
            client.delete_all(**unclear)
    with pytest.raises(Exception, match="over the limit of 4,000"):
        client.delete_all(filters={"user_id": ["a"] * 900})
    client.delete_all(user_id="a")
    client.delete_all(filters={"user_id": "b"})
    assert texts(client.get_all(filters={"user_id": "*"})) == ["Of c"]


def test_delete_all_leaves_a_linked_projects_memories(admin, connect):
    admin.post("/projects", slug="payroll")
    link = admin.post("/links", source="project:payroll", target="project:billing")
    admin.post(f"/links/{link['id']}/accept")
    for scope in ("project:payroll", "project:billing"):
        admin.remember(f"Of {scope}", scope, labels={"user_id": "a"})
    admin.token = admin.post("/tokens", default_scope="project:billing")["token"]
    assert connect(admin).delete_all(user_id="a")["count"] == 1
    assert [row["text"] for row in admin.get("/memories")["results"]] == ["Of project:payroll"]


def test_a_user_id_is_no_way_round_the_tokens_rights(admin, connect):
    from mem0.exceptions import AuthenticationError, MemoryNotFoundError

    id = connect(admin).add("Private", user_id="a", infer=False)["results"][0]["id"]
    reader = admin.agent("other", "reader")
    other = connect(reader)
    assert other.search("private", filters={"user_id": "a"})["results"] == []
    for call in (other.get, other.history, other.delete):
        with pytest.raises(MemoryNotFoundError):
            call(id)
    admin.http.patch(f"/tokens/{reader.token_id}", json={"default_scope": "project:billing"})
    with pytest.raises(AuthenticationError):
        other.add("Not allowed", user_id="a", infer=False)


@pytest.mark.parametrize("who", ["admin", "writer"])
def test_users_are_listed_and_deleted(admin, connect, who):
    member = admin if who == "admin" else admin.agent("shop", "writer")
    client = connect(member)
    client.add("Lives in Oslo", user_id="a/1", run_id="r", infer=False)
    client.add("Hello there.", user_id="b")
    client.add("Is polite", agent_id="x", infer=False)

    def listed():
        return sorted((row["type"], row["name"]) for row in client.users()["results"])

    assert listed() == [("agent", "x"), ("run", "r"), ("user", "a/1"), ("user", "b")]
    assert connect(admin.agent("other", "writer")).users()["results"] == []
    client.delete_users(user_id="a/1")
    assert listed() == [("agent", "x"), ("user", "b")]
    left = member.get("/memories", subject="a/1", status="active,archived")["results"]
    assert [row["status"] for row in left if row["subject"]] == (["archived"] * (who == "writer"))
    client.reset()
    assert listed() == []

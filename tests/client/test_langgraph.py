import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore, GetOp, InvalidNamespaceError, PutOp
from langgraph.store.memory import InMemoryStore

from teamlore_client import BadRequest, Forbidden, Teamlore
from teamlore_client import langgraph as module
from teamlore_client.langgraph import TeamloreStore
from tests.client.samples import SCOPE

ITEMS = [
    (("users", "ada"), "drink", {"note": "Tea", "cups": 3, "at": {"city": "Oslo", "floor": 2}}),
    (("users", "ada"), "again", {"note": "Tea", "cups": 3}),
    (("users", "ada", "work"), "drink", {"note": "No tea", "cups": 0.5, "days": ["Mon", "Tue"]}),
    (("users", "adam"), "a/b c?", {"cups": 10, "note": None, "deep": [{"ok": True}]}),
    (("équipe", "東京"), "", {"cups": 1}),
    (("users", "ada"), "drink", {"note": "Coffee", "cups": 4, "at": {"city": "Oslo"}}),
    (("users", "ada"), "gone", {"cups": 1}),
    (("users", "ada"), "gone", None),
    (("users", "ada"), "back", {"cups": 1}),
    (("users", "ada"), "back", None),
    (("users", "ada"), "back", {"cups": 2}),
]
FILTERS = [
    None,
    {"cups": 3},
    {"cups": {"$gt": 0.5, "$lte": 4}},
    {"cups": {"$gte": 10}},
    {"cups": {"$lt": 1}},
    {"note": {"$ne": "Tea"}},
    {"note": {"$eq": None}},
    {"at": {"city": "Oslo"}},
    {"days": ["Mon", "Tue"]},
    {"days": ["Mon"]},
]
LISTINGS = [
    {},
    {"prefix": ("users", "ada")},
    {"prefix": ("*", "ada")},
    {"suffix": ("work",)},
    {"prefix": ("users",), "suffix": ("*", "ada")},
    {"max_depth": 1},
    {"limit": 2, "offset": 1},
]


@pytest.fixture
def store(ada):
    return TeamloreStore(ada, scope=SCOPE)


def plain(item):
    return item and (item.namespace, item.key, item.value)


def answers(store):
    for namespace, key, value in ITEMS:
        store.put(namespace, key, value)
    yield [plain(store.get(namespace, key)) for namespace, key, _ in ITEMS]
    yield [store.list_namespaces(**options) for options in LISTINGS]
    for prefix in [(), ("users", "ada"), ("users", "ad"), ("nobody",)]:
        yield sorted(map(plain, store.search(prefix)))
    for wanted in FILTERS:
        yield sorted(map(plain, store.search(("users",), filter=wanted)))
    yield sorted(plain(item) for at in (0, 2, 4) for item in store.search((), limit=2, offset=at))
    yield store.batch([PutOp(("a",), "k", {"n": 1}), GetOp(("a",), "k"), PutOp(("a",), "k", {})])
    yield plain(store.get(("a",), "k"))


def test_it_answers_as_the_in_memory_store_does(store, ada):
    ada.remember("An ordinary memory is no item.", scope=SCOPE)
    assert list(answers(store)) == list(answers(InMemoryStore()))
    with pytest.raises(InvalidNamespaceError):
        store.batch([GetOp(("users.ada",), "drink")])


def test_a_query_ranks_within_its_namespace(store, organisation, monkeypatch):
    monkeypatch.setattr(module, "_MAX_RANKED", 1)
    store.put(("bob",), "pet", {"note": "Which animal lives at home? A dog."})
    store.put(("ada",), "pet", {"note": "Her dog is called Rex."})
    store.put(("ada",), "unread", {"note": "A dog, an animal at home."}, index=False)
    store.put(("ada",), "tax", {"note": "Tax is due in May.", "other": "dog"}, index=["note"])
    organisation.settle()
    found = store.search(("ada",), query="Which dog lives at home?")
    assert [(item.key, item.score is None) for item in found] == [
        ("pet", False),
        ("tax", True),
        ("unread", True),
    ]


def test_items_outlast_upkeep(store, ada, organisation):
    ada.change("projects", "billing", policy="fast")
    notes = ["The launch is in May.", "The launch is in May.", "The launch moved to June."]
    for key, note in enumerate(notes):
        store.put(("plans",), str(key), {"note": note})
    long_ago = datetime.now(UTC) - timedelta(days=2000)
    for memory in list(ada.memories(scope=SCOPE)):
        ada.revise(memory["id"], version=memory["version"], occurred_at=long_ago)
    ada.remember("The printer was out of paper.", scope=SCOPE, occurred_at=long_ago)
    for job in ("summarize", "decay"):
        ada.run_job(job, scope=SCOPE)
        organisation.settle()
    assert [store.get(("plans",), str(key)).value["note"] for key in range(3)] == notes
    assert len(list(ada.memories(scope=SCOPE, kind="fact"))) == 3


def test_racing_puts_leave_one_item(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: store.put(("n",), "key", {"n": number}), range(8)))
    assert len(store.search(("n",))) == 1
    store.delete(("n",), "key")
    assert store.get(("n",), "key") is None


def test_a_put_that_would_only_be_a_proposal_fails(ada):
    token = ada.create_token(role="contributor", default_scope=SCOPE)["token"]
    with Teamlore(ada.url, token) as lore, pytest.raises(Forbidden, match="writer"):
        TeamloreStore(lore).put(("n",), "key", {"n": 1})


@pytest.mark.parametrize("labels", ["{", "[]", '{"a": 1}', "[" * 5000])
def test_a_labels_filter_that_is_not_understood_is_refused(ada, labels):
    with pytest.raises(BadRequest, match="labels"):
        ada.request("GET", "/memories", query={"labels": labels})


class State(TypedDict):
    visits: int


def test_a_graph_remembers_between_runs(store):
    def count(state, *, store: BaseStore):
        earlier = store.get(("users", "ada"), "visits")
        visits = (earlier.value["count"] if earlier else 0) + 1
        store.put(("users", "ada"), "visits", {"count": visits})
        return {"visits": visits}

    async def look(state, *, store: BaseStore):
        return {"visits": (await store.aget(("users", "ada"), "visits")).value["count"]}

    def graph(node):
        return StateGraph(State).add_node("n", node).add_edge(START, "n").compile(store=store)

    assert [graph(count).invoke({"visits": 0})["visits"] for _ in range(2)] == [1, 2]
    assert asyncio.run(graph(look).ainvoke({"visits": 0})) == {"visits": 2}

"""This checkout beside an earlier one: are the replies the same, and which is quicker?

The earlier checkout loads the data. Both then serve a copy of its data folder, so ids are equal.
"""

import argparse
import json
import shutil
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import httpx

from bench.recall.datasets import Chat
from bench.speed import corpus
from bench.speed.timing import median_ms
from tests.server import Organisation, Server
from training.judging import datasets

MEMORIES = 600
RULES = 300
REQUESTS = 100
RERANKED = 50
WARM_UP = 3
# These depend on the server's address or on the moment of the request.
VOLATILE = {"trace", "url", "score", "last_used_at"}


def run(chats: list[Chat], arguments: argparse.Namespace) -> None:
    other = arguments.against.resolve()
    labelled = json.loads(arguments.rules.read_bytes()) if arguments.rules else {}
    command = (str(other / ".venv/bin/python"), "-m", "teamlore")
    with Server(command=command, cwd=other) as theirs, closing(Server()) as ours:
        admin = ("--org", "acme", "--username", "ada", "--email", "ada@acme.example")
        token = json.loads(theirs.run("setup", *admin, "--json").stdout)["token"]
        team = Organisation(theirs.url, "acme", "ada", token, login_url="")
        load(team, chats, labelled.get("rules", []))
        theirs.stop()
        shutil.copytree(theirs.data_dir, ours.data_dir, dirs_exist_ok=True)
        options: Any = {"headers": team.headers, "timeout": 120, "trust_env": False}
        clients = [httpx.Client(base_url=each.start().url, **options) for each in (theirs, ours)]
        print(f"{'':28}{'requests':>9}{'differ':>8}{'theirs ms':>11}{'ours ms':>9}{'ratio':>7}")
        actions = [action["text"] for action in labelled.get("actions", [])]
        differing = sum(compare(clients, *workload) for workload in workloads(chats, actions))
    if differing:
        raise SystemExit(f"{differing} replies differ.")


def load(team: Organisation, chats: list[Chat], rules: list[dict]) -> None:
    for chat in chats:
        scope = team.project(chat.name)
        for number, messages in enumerate(chat.conversations):
            body = {"scope": scope, "messages": messages, "extract": False}
            team.post(f"/conversations/{chat.name}-{number}/messages", body)
    scope = team.project("team")
    rules = [*rules, *map(vars, datasets.rules("test", "development", "train"))][:RULES]
    drafts = [{name: rule.get(name) for name in ("kind", "text", "reason")} for rule in rules]
    drafts += [{"text": text} for text in corpus.sentences(chats[:1])[:MEMORIES]]
    team.post("/memories", [{"scope": scope, **draft} for draft in drafts])
    team.settle(seconds=3600)


def workloads(chats: list[Chat], actions: list) -> Iterator[tuple[str, str, list[dict]]]:
    team = {"scopes": ["project:team"]}
    of_messages = [
        {
            "query": each.text,
            "scopes": [f"project:{chat.name}"],
            "sources": ["message"],
            "limit": 20,
        }
        for chat in chats
        for each in chat.questions
    ]
    first = corpus.questions(chats[:1], REQUESTS)
    actions = [*actions, *datasets.actions("routine.test")[:REQUESTS]]
    reranked = [body | {"effort": "best"} for body in of_messages[:RERANKED]]
    yield "recall of memories", "recall", [{"query": text, **team} for text in first]
    yield (
        "recall of everything",
        "recall",
        [{"query": q} for q in corpus.questions(chats, REQUESTS)],
    )
    yield "context", "context", [{"task": text, "scope": "project:team"} for text in first]
    yield "recall of messages", "recall", of_messages
    yield "check", "check", [{"action": action, **team} for action in actions]
    yield "recall of messages, best", "recall", reranked


def compare(clients: list[httpx.Client], name: str, route: str, bodies: list[dict]) -> int:
    """Print a row, and give how many replies differ. The servers take turns to go first."""
    seconds: list[list[float]] = [[], []]
    differing = 0
    for number, body in enumerate(bodies[:WARM_UP] + bodies):
        replies = []
        for side in (number % 2, 1 - number % 2):
            started = time.perf_counter()
            response = clients[side].post(f"/api/v1/{route}", json=body)
            seconds[side].append(time.perf_counter() - started)
            replies.append(response.raise_for_status().json(object_hook=_stable))
        if replies[0]["mode"] != "hybrid":
            raise RuntimeError(f"The mode is {replies[0]['mode']}. Are the models downloaded?")
        if number >= WARM_UP and replies[0] != replies[1]:
            differing += 1
            print("The replies differ for", route, json.dumps(body))
    theirs, ours = (median_ms(each[WARM_UP:]) for each in seconds)
    figures = f"{len(bodies):9}{differing:8}{theirs:11.1f}{ours:9.1f}{ours / theirs:7.2f}"
    print(f"{name:28}{figures}", flush=True)
    return differing


def _stable(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in VOLATILE}

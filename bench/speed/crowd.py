"""32 clients read and write during a bulk import, while 500 sockets follow the events."""

import argparse
import asyncio
import itertools
import json
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import AsyncExitStack

import httpx
from websockets.asyncio.client import ClientConnection, connect

from agents import identities, tokens
from agents.authentication import actor_of, find_token
from bench.recall.datasets import Chat
from bench.speed import corpus
from bench.speed.timing import spread
from permissions import grants, people
from permissions.actor import Actor
from permissions.roles import Role
from tests.server import Organisation, Server

CLIENTS = 32
SOCKETS = 500
AGENTS_EACH = 5
SECONDS = 60
WRITE_SHARE = 0.2
DRAIN_SECONDS = 300
LIVE = "project:live"
IMPORTED = "project:imported"


def enlist_agents(team: Organisation, count: int) -> Iterator[dict[str, str]]:
    """The headers of each. No two have the same rights, so no two sockets can share an answer."""
    admin = actor_of(find_token(team.headers["Authorization"]))
    for number in range(count):
        if number % AGENTS_EACH == 0:
            name = f"person-{number}"
            owner = people.add(actor=admin, username=name, email=f"{name}@crowd.example")
            grants.grant(actor=admin, principal=owner.label, role=Role.WRITER, scope=LIVE)
        agent = identities.create(actor=Actor.of(owner), slug=f"agent-{number}")
        grants.grant(actor=admin, principal=agent.label, role=Role.WRITER, scope=LIVE)
        issued = tokens.issue(actor=Actor.of(owner), agent=agent.slug, for_me=True)
        yield {"Authorization": f"Bearer {issued.secret}"}


class Crowd:
    def __init__(self, team: Organisation, chats: list[Chat], duration: float) -> None:
        self.team = team
        self.duration = duration
        self.chats = chats
        self.texts = iter(corpus.sentences(chats))
        self.questions = corpus.questions(chats)
        self.ends = 0.0
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.errors: Counter[str] = Counter()
        self.deferred: Counter[str] = Counter()
        self.imported = 0
        # When each new memory's write was answered, and when each socket heard of it.
        self.written: dict[str, float] = {}
        self.heard: list[list[tuple[str, float]]] = [[] for _ in range(SOCKETS)]

    async def post(self, http: httpx.AsyncClient, name: str, path: str, **request: dict) -> dict:
        started = time.monotonic()
        try:
            response = await http.post(f"/api/v1{path}", **request)
            while response.status_code == 503 and "Retry-After" in response.headers:
                self.deferred[name] += 1
                await asyncio.sleep(float(response.headers["Retry-After"]))
                response = await http.post(f"/api/v1{path}", **request)
        except httpx.HTTPError as error:
            self.errors[f"{name}: {type(error).__name__}"] += 1
            return {}
        self.seconds[name].append(time.monotonic() - started)
        if response.is_error:
            self.errors[f"{name}: {response.status_code}"] += 1
            return {}
        return response.json()

    async def client(self, http: httpx.AsyncClient, headers: dict[str, str], seed: int) -> None:
        draw = random.Random(seed)
        while time.monotonic() < self.ends:
            if draw.random() < WRITE_SHARE:
                body = {"scope": LIVE, "text": next(self.texts)}
                reply = await self.post(http, "write", "/memories", json=body, headers=headers)
                if reply.get("outcome") == "created":
                    self.written[reply["id"]] = time.monotonic()
            else:
                body = {"query": draw.choice(self.questions)}
                await self.post(http, "recall", "/recall", json=body, headers=headers)

    async def bulk_import(self, http: httpx.AsyncClient) -> None:
        conversations = [turns for chat in self.chats for turns in chat.conversations]
        for number, turns in enumerate(itertools.cycle(conversations)):
            if time.monotonic() > self.ends:
                return
            body = {"scope": IMPORTED, "messages": turns, "extract": False}
            path = f"/conversations/{number}/messages"
            reply = await self.post(http, "import", path, json=body, headers=self.team.headers)
            self.imported += reply.get("added", 0)

    async def listen(self, socket: ClientConnection, heard: list[tuple[str, float]]) -> None:
        try:
            async for frame in socket:
                event = json.loads(frame)
                if event["type"] == "memory.created":
                    heard.append((event["object"], time.monotonic()))
        finally:
            if socket.close_code is not None:
                self.errors[f"socket closed: {socket.close_code}"] += 1

    async def run(self, agents: list[dict[str, str]]) -> float:
        address = f"{self.team.url.replace('http', 'ws', 1)}/api/v1/events"
        async with AsyncExitStack() as stack:
            listeners = []
            for headers, heard in zip(agents[CLIENTS:], self.heard, strict=True):
                opening = connect(address, additional_headers=headers, proxy=None, open_timeout=60)
                socket = await stack.enter_async_context(opening)
                listeners.append(asyncio.create_task(self.listen(socket, heard)))
            limits = httpx.Limits(max_keepalive_connections=CLIENTS + 1, keepalive_expiry=2)
            http = await stack.enter_async_context(
                httpx.AsyncClient(
                    base_url=self.team.url, timeout=120, limits=limits, trust_env=False
                )
            )
            started = time.monotonic()
            self.ends = started + self.duration
            clients = [self.client(http, agents[seed], seed) for seed in range(CLIENTS)]
            await asyncio.gather(self.bulk_import(http), *clients)
            lasted = time.monotonic() - started
            for _ in range(DRAIN_SECONDS):
                await asyncio.sleep(1)
                if min(map(len, self.heard)) >= len(self.written):
                    break
            for listener in listeners:
                listener.cancel()
        return lasted


def run(server: Server, chats: list[Chat], arguments: argparse.Namespace) -> None:
    team = server.organisation()
    for scope in (LIVE, IMPORTED):
        team.project(scope.split(":")[1])
    crowd = Crowd(team, chats, arguments.seconds or SECONDS)
    first = [{"scope": LIVE, "text": next(crowd.texts), "verbatim": True} for _ in range(500)]
    team.post("/memories", first)
    team.settle()
    lasted = asyncio.run(crowd.run(list(enlist_agents(team, CLIENTS + SOCKETS))))

    for name, seconds in sorted(crowd.seconds.items()):
        print(f"{name:7} {len(seconds) / lasted:5.1f} a second; {spread(seconds)}")
    print(f"Imported meanwhile: {crowd.imported:,} messages")
    lost = sum(len(crowd.written.keys() - dict(heard).keys()) for heard in crowd.heard)
    repeated = sum(len(heard) - len(dict(heard)) for heard in crowd.heard)
    delays = [
        max(at - crowd.written[memory_id], 0)
        for heard in crowd.heard
        for memory_id, at in heard
        if memory_id in crowd.written
    ]
    print(f"{len(delays):,} events delivered, {lost} lost, {repeated} repeated")
    print(f"From a write's reply to its event: {spread(delays)}")
    print(f"Sent again after Retry-After: {dict(crowd.deferred) or 'none'}")
    print(f"Errors: {dict(crowd.errors) or 'none'}")

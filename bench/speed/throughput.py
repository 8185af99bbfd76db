"""Recalls a second, for 16 clients against one. Each keeps its connection alive."""

import argparse
import asyncio
import itertools
import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator

import httpx
import uvloop

from bench.recall.datasets import Chat
from bench.speed import corpus
from bench.speed.timing import spread
from tests.server import Organisation, Server

CLIENTS = 16
MEMORIES = 2000
ROUNDS = 4
SECONDS = 40
TARGET = 1.4
LENGTH = re.compile(rb"content-length: (\d+)")
RETRY_AFTER = re.compile(rb"retry-after: (\d+)")


def request(team: Organisation, question: str) -> bytes:
    body = json.dumps({"query": question})
    return (
        f"POST /api/v1/recall HTTP/1.1\r\nHost: {team.url.removeprefix('http://')}\r\n"
        f"Authorization: Bearer {team.token}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


async def client(url: httpx.URL, requests: Iterator[bytes], ends: float) -> list[float]:
    """Bare sockets, because an HTTP library would take a good part of the server's cores."""
    seconds = []
    writer = None
    while (started := time.monotonic()) < ends:
        if writer is None:
            reader, writer = await asyncio.open_connection(url.host, url.port)
        writer.write(next(requests))
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(LENGTH.search(head)[1]))
        if wait := RETRY_AFTER.search(head):
            print(f"Refused, and not counted: {head.splitlines()[0].decode()}")
            await asyncio.sleep(int(wait[1]))
        elif head.startswith(b"HTTP/1.1 200") and b'"hybrid"' in body:
            seconds.append(time.monotonic() - started)
        else:
            raise SystemExit(f"A recall failed: {body[:300]!r}")
        if b"connection: close" in head:
            writer.close()
            writer = None
    if writer:
        writer.close()
    return seconds


def run(server: Server, chats: list[Chat], arguments: argparse.Namespace) -> None:
    team = server.organisation()
    server.dismiss_founder()
    texts = corpus.sentences(chats)[:MEMORIES]
    team.post(
        "/conversations/all/messages",
        {
            "scope": "org",
            "messages": [{"role": "user", "content": text} for text in texts],
            "extract": False,
        },
    )
    team.settle(seconds=3600)
    server.sql("ANALYZE")
    requests = itertools.cycle([request(team, each) for each in corpus.questions(chats)])
    webs = server.web_processes()

    async def load(clients: int, seconds: float) -> list[float]:
        ends = time.monotonic() + seconds
        calls = [client(httpx.URL(team.url), requests, ends) for _ in range(clients)]
        return list(itertools.chain(*await asyncio.gather(*calls)))

    turn = (arguments.seconds or SECONDS) / ROUNDS / 2
    uvloop.run(load(CLIENTS, turn))
    answers: dict[int, list[float]] = defaultdict(list)
    lasted: Counter[int] = Counter()
    used: dict[int, Counter[str]] = defaultdict(Counter)
    for clients in [1, CLIENTS] * ROUNDS:
        used[clients].subtract({name: sum(web.cpu_times()[:2]) for name, web in webs.items()})
        started = time.monotonic()
        answers[clients] += uvloop.run(load(clients, turn))
        lasted[clients] += time.monotonic() - started
        used[clients].update({name: sum(web.cpu_times()[:2]) for name, web in webs.items()})

    rates = {clients: len(each) / lasted[clients] for clients, each in answers.items()}
    for clients, seconds in answers.items():
        cpu = used[clients].total()
        shares = ", ".join(f"{name} {each / cpu:.0%}" for name, each in used[clients].items())
        print(f"{clients:2} at once: {rates[clients]:.1f} a second; {spread(seconds)}")
        print(f"    {1000 * cpu / len(seconds):.1f} ms of the web processes' CPU each: {shares}")
    print(f"{rates[CLIENTS] / rates[1]:.2f} times (target: {TARGET} at least)")

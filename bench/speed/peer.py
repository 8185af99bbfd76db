"""Ingest and search beside Mem0. The two take turns, so that a busy machine slows both."""

import argparse
from collections import defaultdict
from contextlib import closing
from itertools import groupby

from bench.recall.datasets import Chat
from bench.recall.systems import Mem0, Teamlore
from bench.speed.timing import median_ms, spread
from tests.server import Server

QUESTIONS_A_TURN = 10


def run(server: Server, chats: list[Chat], arguments: argparse.Namespace) -> None:
    ours = Teamlore(server)
    ours.load(Chat("warm-up", [[{"role": "user", "content": "Loads the models."}]], []))
    ours.search("models", 10)
    with closing(Mem0(arguments.mem0)) as peer:
        for name, of_one_set in groupby(chats, key=lambda chat: chat.name.partition("-")[0]):
            compare(name, list(of_one_set), {"Teamlore": ours, "Mem0": peer})


def compare(data_set: str, chats: list[Chat], systems: dict[str, Teamlore | Mem0]) -> None:
    loading: dict[str, float] = defaultdict(float)
    searching: dict[str, list[float]] = defaultdict(list)
    for chat in chats:
        for name, system in systems.items():
            loading[name] += system.load(chat).seconds
        for at in range(0, len(chat.questions), QUESTIONS_A_TURN):
            for name, system in systems.items():
                turn = chat.questions[at : at + QUESTIONS_A_TURN]
                searching[name] += [system.search(each.text, 10).seconds for each in turn]

    count = sum(len(turns) for chat in chats for turns in chat.conversations)
    print(
        f"{data_set}: {len(chats)} chats, {count:,} messages, {len(searching['Mem0']):,} questions"
    )
    for name in systems:
        print(f"{name:9} ingest {count / loading[name]:.0f} a second; {spread(searching[name])}")
    print(f"Ingest: {loading['Mem0'] / loading['Teamlore']:.2f} times Mem0's rate")
    ratio = median_ms(searching["Teamlore"]) / median_ms(searching["Mem0"])
    print(f"Search: {ratio:.2f} of its time", flush=True)

"""The processor time of `effort: best` against `fast`, over all of the server's processes."""

import argparse
from contextlib import suppress

import psutil

from bench.recall.datasets import Chat
from bench.recall.systems import Teamlore
from tests.server import Server

QUESTIONS = 40
# A process's time is counted in ticks of 10 ms, so the cheap way is asked more often.
REPEATS = {"fast": 5, "best": 1}


def run(server: Server, chats: list[Chat], arguments: argparse.Namespace) -> None:
    report("This checkout", server, chats)
    if other := arguments.against:
        command = (str(other.resolve() / ".venv/bin/python"), "-m", "teamlore")
        with Server(command=command, cwd=other) as theirs:
            report(other.name, theirs, chats)


def report(title: str, server: Server, chats: list[Chat]) -> None:
    system = Teamlore(server)
    for chat in chats:
        system.load(chat)
        questions = [question.text for question in chat.questions[:QUESTIONS]]
        system.search(questions[0], 10, effort="best")
        each_ms = {}
        for effort, repeats in REPEATS.items():
            before = seconds_used(server)
            for question in questions * repeats:
                system.search(question, 10, effort=effort)
            each_ms[effort] = 1000 * (seconds_used(server) - before) / len(questions) / repeats
        fast, best = each_ms["fast"], each_ms["best"]
        print(f"{title}, {chat.name}: {fast:.0f} and {best:.0f} ms, {best / fast:.1f} times")


def seconds_used(server: Server) -> float:
    total = 0.0
    for process in psutil.Process(server.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total

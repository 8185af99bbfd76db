"""The systems under test, each behind the same two calls: load a chat, and search it."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import psycopg

from bench.recall.datasets import Chat
from tests.server import Server, eventually

ALL_EMBEDDED = "SELECT min(embedder) IS DISTINCT FROM 0 FROM memory_indexentry"


@dataclass(frozen=True)
class Outcome:
    # The ids of the messages found, best first.
    found: list[str]
    seconds: float


class Teamlore:
    """Over HTTP, with a project for each chat."""

    def __init__(self, server: Server) -> None:
        self._team = server.organisation()
        self._database_url = server.database_url
        self._scope = ""

    def load(self, chat: Chat) -> Outcome:
        """Timed until every message can be found by vector."""
        self._scope = self._team.project(chat.name)
        started = time.perf_counter()
        for number, messages in enumerate(chat.conversations):
            body = {"scope": self._scope, "messages": messages, "extract": False}
            self._team.post(f"/conversations/{chat.name}-{number}/messages", body)
        # `settle` pauses for up to a second, which is too coarse to time a load by.
        with psycopg.connect(self._database_url, autocommit=True) as database:
            eventually(lambda: database.execute(ALL_EMBEDDED).fetchone() == (True,), seconds=3600)
        seconds = time.perf_counter() - started
        self._team.settle()
        return Outcome([], seconds)

    def search(self, query: str, limit: int, **options: str) -> Outcome:
        body = {"query": query, "scopes": [self._scope], "sources": ["message"], "limit": limit}
        started = time.perf_counter()
        reply = self._team.post("/recall", body | options)
        seconds = time.perf_counter() - started
        if reply["mode"] != "hybrid":
            raise RuntimeError(f"Recall fell back to {reply['mode']}. Are the models downloaded?")
        reranked = all("reranked" in result["reasons"] for result in reply["results"][:1])
        if options.get("effort") == "best" and not reranked:
            raise RuntimeError("The reranker did not run. Is it downloaded?")
        return Outcome([result["message_id"] for result in reply["results"]], seconds)


class Mem0:
    """In another process, which times its own calls: the pipe is not counted."""

    def __init__(self, python: Path) -> None:
        command = [python, "-P", Path(__file__).with_name("mem0_process.py")]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def load(self, chat: Chat) -> Outcome:
        return self._ask({"messages": [turn for turns in chat.conversations for turn in turns]})

    def search(self, query: str, limit: int) -> Outcome:
        return self._ask({"query": query, "limit": limit})

    def close(self) -> None:
        self._process.communicate()

    def _ask(self, request: dict) -> Outcome:
        print(json.dumps(request), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        if not line:
            raise RuntimeError("Mem0's process ended. Its error is above.")
        reply = json.loads(line)
        return Outcome(reply["found"], reply["seconds"])

"""What one organisation's heavy work costs another, in recall and until a new rule holds."""

import argparse
import itertools
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx

from bench.recall.datasets import Chat
from bench.speed import corpus
from bench.speed.timing import median_ms, p95_ms
from tests.server import Organisation, Server

IMPORTED = 3_000
ERASED = 1_000
WAITING_WRITES = 11
FLUSHES = 12
DOCUMENT_CHARACTERS = 600_000
SEARCHED = 300
# The share of the time that the recalls keep an idle server busy.
BUSY = 0.2
ROUNDS = 5
GIVE_UP_SECONDS = 60
RULE = "Never use MongoDB for the ledger."
ACTION = "Store the ledger in MongoDB"
TURN = [
    *(
        {"role": role, "content": content}
        for number in range(5)
        for role, content in (
            ("user", f"Can you look at why test {number} of the invoice export fails?"),
            ("assistant", f"Test {number} compares dates as text. I changed it, and it passes."),
        )
    ),
    {"role": "user", "content": RULE},
    {"role": "assistant", "content": "Understood."},
]


def post(team: Organisation, path: str, body: dict) -> dict:
    """A refused call is sent again when the server says, as the clients do."""
    while "Retry-After" in (reply := team.http.post(f"/api/v1{path}", json=body)).headers:
        time.sleep(int(reply.headers["Retry-After"]))
    return reply.raise_for_status().json()


class Neighbour:
    """An organisation whose heavy work starts in each of these methods."""

    def __init__(self, server: Server, texts: list[str]) -> None:
        self.team = server.organisation()
        self.scope = self.team.project("heavy")
        self.texts = itertools.cycle(texts)
        self.has_finished = False

    def say(self, key: str, count: int, *, suffix: str = "", extract: bool = True) -> None:
        texts = itertools.islice(self.texts, count)
        messages = [{"role": "user", "content": text + suffix} for text in texts]
        body = {"scope": self.scope, "messages": messages, "extract": extract}
        post(self.team, f"/conversations/{key}/messages", body)

    def import_at_once(self) -> None:
        self.say("import", IMPORTED)

    def import_in_pieces(self) -> None:
        for number in range(IMPORTED // len(TURN)):
            if not self.has_finished:
                self.say(f"import-{number}", len(TURN))

    def abandon_flushes(self) -> None:
        for _ in range(FLUSHES):
            with suppress(httpx.TimeoutException):
                self.team.http.post("/api/v1/conversations/import/flush", timeout=0.3)

    def add_document(self) -> None:
        text = ""
        while len(text) < DOCUMENT_CHARACTERS:
            text += " ".join(itertools.islice(self.texts, 5)) + "\n\n"
        post(self.team, "/documents", {"scope": self.scope, "title": "Manual", "text": text})

    def erase_while_writes_wait(self) -> None:
        with ThreadPoolExecutor(1 + WAITING_WRITES) as threads:
            calls = [
                threads.submit(post, self.team, "/erasures", {"value": "Quuxle", "dry_run": False})
            ]
            time.sleep(0.5)
            for text in itertools.islice(self.texts, WAITING_WRITES):
                body = {"scope": self.scope, "text": text}
                calls.append(threads.submit(post, self.team, "/memories", body))
        for call in calls:
            call.result()


class Bystander:
    def __init__(self, server: Server, chats: list[Chat], count: int) -> None:
        self.team = server.organisation()
        self.scope = self.team.project("light")
        self.questions = itertools.cycle(corpus.questions(chats))
        self.count = count
        texts = corpus.sentences(chats)[:SEARCHED]
        messages = [{"role": "user", "content": text} for text in texts]
        body = {"scope": self.scope, "messages": messages, "extract": False}
        post(self.team, "/conversations/notes/messages", body)
        self.team.settle()
        alone = [self.recall(next(self.questions), time.perf_counter()) for _ in range(9)]
        self.interval = median_ms(alone) / 1000 / BUSY

    def recall(self, query: str, due: float) -> float:
        post(self.team, "/recall", {"query": query, "scopes": [self.scope]})
        return time.perf_counter() - due

    def recalls(self) -> list[float]:
        """Sent on a schedule, so that a stall counts for every call that it holds up."""
        calls, began = [], time.perf_counter()
        with ThreadPoolExecutor(32) as threads:
            for number in range(self.count):
                due = began + number * self.interval
                time.sleep(max(due - time.perf_counter(), 0))
                calls.append(threads.submit(self.recall, next(self.questions), due))
        return [call.result() for call in calls]


_numbers = itertools.count()


def until_a_rule_holds(team: Organisation) -> float:
    name = f"rule-{next(_numbers)}"
    scope = team.project(name)
    began = time.perf_counter()
    post(team, f"/conversations/{name}/messages", {"scope": scope, "messages": TURN})
    while post(team, "/check", {"action": ACTION, "scopes": [scope]})["verdict"] != "blocked":
        if time.perf_counter() - began > GIVE_UP_SECONDS:
            raise TimeoutError(f"The rule did not hold after {GIVE_UP_SECONDS} s.")
        time.sleep(0.025)
    return time.perf_counter() - began


def rules_ms(team: Organisation) -> float:
    return median_ms([until_a_rule_holds(team) for _ in range(ROUNDS)])


def drop_backlog(server: Server) -> None:
    """So that no case waits for the last one's work, or is measured beside it."""
    server.sql("UPDATE memory_message SET unread = false WHERE unread")
    server.sql("DELETE FROM memory_indexentry WHERE embedder = 0")
    time.sleep(1)


@contextmanager
def beside(server: Server, work: Callable[[], None]) -> Iterator[Future[None]]:
    with ThreadPoolExecutor(1) as thread:
        yield (sent := thread.submit(work))
    sent.result()
    drop_backlog(server)


def run(server: Server, chats: list[Chat], arguments: argparse.Namespace) -> None:
    texts = corpus.sentences(chats)
    light = Bystander(server, chats, arguments.recalls)
    heavy = Neighbour(server, texts)
    # This loads the models.
    until_a_rule_holds(light.team)
    idle_recall, idle_rule = p95_ms(light.recalls()), rules_ms(light.team)
    print(
        f"Idle: recall's p95 {idle_recall:.0f} ms; a rule holds in {idle_rule:.0f} ms", flush=True
    )

    def recalls(case: str) -> None:
        seconds = light.recalls()
        ratio, slowest = p95_ms(seconds) / idle_recall, 1000 * max(seconds)
        print(f"Recall's p95 {case}: {ratio:.1f} times; slowest {slowest:.0f} ms", flush=True)

    def rule(case: str, team: Organisation) -> None:
        print(f"Until a rule holds {case}: {rules_ms(team) / idle_rule:.1f} times", flush=True)

    with beside(server, heavy.import_at_once) as sent:
        recalls(f"beside an import of {IMPORTED:,} messages")
        sent.result()
        rule("beside that import", light.team)
        rule("in the importing organisation", heavy.team)
        with ThreadPoolExecutor(1) as thread:
            flushes = thread.submit(heavy.abandon_flushes)
            recalls(f"beside {FLUSHES} abandoned flushes of that import")
        flushes.result()
        require_backlog(heavy.team)
    heavy.say("customers", ERASED, suffix=" Ask Quuxle.", extract=False)
    drop_backlog(server)
    with beside(server, heavy.erase_while_writes_wait):
        recalls(f"beside an erasure in {ERASED:,} messages")
    with beside(server, heavy.add_document):
        recalls("beside a document of 0.6 MB")
    with beside(server, heavy.import_in_pieces):
        time.sleep(2)
        rule("beside an import that arrives a turn at a time", light.team)
        require_backlog(heavy.team)
        heavy.has_finished = True
    # These two show how far the machine itself drifted.
    recalls("idle again")
    rule("idle again", light.team)


def require_backlog(team: Organisation) -> None:
    if not team.http.get("/api/v1/status").json()["pending_by_kind"]["extract"]:
        raise RuntimeError("The import was read too soon. Lower --recalls.")

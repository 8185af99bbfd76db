"""The embedded stack's memory when idle, with every default model in use. Linux only.

python -m bench.footprint [--memories N]
"""

import argparse
import itertools
import random
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import psutil

from tests.server import Organisation, Server, eventually

TARGET_MB = 1000
IDLE_SECONDS = 20
SHARED_MEMORY = ("/dev/", "/SYSV", "/memfd:")
TEAMS = ("billing", "search", "mobile", "platform", "support", "growth")
ACTS = ("moved", "rewrote", "paused", "audited", "renamed", "load-tested")
THINGS = ("the invoice job", "the login page", "the export queue", "the nightly backup")


def use_the_worker(team: Organisation, memories: int) -> None:
    # Near enough for the worker to judge whether one replaces the other.
    for day in ("Tuesday", "Wednesday"):
        team.post("/memories", {"scope": "org", "text": f"The release meeting is on {day}."})
    team.settle()
    choose = random.Random(0).choice
    texts = [
        f"The {choose(TEAMS)} team {choose(ACTS)} {choose(THINGS)} for ticket OPS-{number}."
        for number in range(memories)
    ]
    for start in range(0, memories, 1000):
        team.post(
            "/memories", [{"scope": "org", "text": text} for text in texts[start : start + 1000]]
        )
    team.post(
        "/memories", {"scope": "org", "kind": "constraint", "text": "Never deploy on a Friday."}
    )
    said = ["We chose Postgres for billing.", "Do not use MongoDB.", "Billing moved to MySQL."]
    said += ["Счета хранятся в Postgres.", "Τα τιμολόγια στέλνονται κάθε Δευτέρα."]
    for key, content in enumerate(said):
        messages = [{"role": "user", "content": content}]
        team.post(f"/conversations/chat-{key}/messages", {"scope": "org", "messages": messages})
    team.settle(seconds=3600)


def use_the_web(team: Organisation) -> None:
    questions = ("Who changed the invoices?", "Где хранятся счета?")
    for query, effort in itertools.product(questions, ("fast", "best")):
        mode = team.post("/recall", {"query": query, "effort": effort})["mode"]
        if mode != "hybrid":
            raise SystemExit(f"Recall answered by {mode}: the models are not loaded.")
    team.post("/check", {"action": "Ship the release this Friday afternoon."})
    team.post("/context", {"scope": "org", "task": "Plan the billing migration."})
    team.post("/ask", {"question": "Which day is the release meeting?"})
    team.post("/memories", {"scope": "org", "text": "The office is closed in August."})
    team.http.get("/accounts/login/").raise_for_status()
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    team.http.post("/mcp", json=listing, headers={"Accept": "application/json"}).raise_for_status()


def use_every_web_process(server: Server, team: Organisation) -> None:
    """One at a time: the others are suspended, so that it alone accepts the connection."""
    webs = server.web_processes().values()
    for chosen in webs:
        with ExitStack() as stack:
            for other in (web for web in webs if web != chosen):
                other.suspend()
                stack.callback(other.resume)
            reconnected = replace(team)
            with reconnected.http:
                use_the_web(reconnected)


def weights_mapped(process: psutil.Process) -> str:
    """The models that it has run. Every process maps them all, and reads in only those."""
    files = [Path(mapping.path) for mapping in process.memory_maps() if mapping.rss > 4e6]
    folders = [file.parents[1].name for file in files if file.name == "model.weights"]
    return ", ".join(sorted(name.rpartition("-")[0] for name in folders))


def alone(processes: list[psutil.Process]) -> int:
    """PSS shares a library's pages with any other program that uses it. This counts them whole."""
    private = 0
    files: Counter[str] = Counter()
    for process in processes:
        for mapping in process.memory_maps():
            if mapping.path.startswith("/") and not mapping.path.startswith(SHARED_MEMORY):
                files[mapping.path] = max(files[mapping.path], mapping.rss - mapping.anonymous)
                private += min(mapping.anonymous, mapping.pss)
            else:
                private += mapping.pss
    return private + files.total()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=2000)
    arguments = parser.parse_args()
    with Server() as server:
        [(empty,)] = server.sql("SELECT pg_database_size(current_database())")
        team = server.organisation()
        use_the_worker(team, arguments.memories)
        use_every_web_process(server, team)
        team.settle()
        server.dismiss_founder()
        # The large batches started a process for long requests, which ends once it is idle.
        eventually(lambda: not any(web.children() for web in server.web_processes().values()))
        before = {each: sum(each.cpu_times()[:2]) for each in server.family()}
        time.sleep(IDLE_SECONDS)
        family = server.family()
        busy = sum(sum(each.cpu_times()[:2]) - before.get(each, 0) for each in family)
        names = {pid: name for name, pid in server.folder.read_state()["processes"].items()}
        sizes: Counter[str] = Counter()
        for process in family:
            name = names.get(process.pid) or names.get(process.ppid(), "launcher")
            sizes[name] += process.memory_full_info().pss
        users = [*server.web_processes(), "worker"]
        mapped = {name: weights_mapped(server.child(name)) for name in users}
        whole = alone(family)
        [(stored,)] = server.sql("SELECT pg_database_size(current_database())")
    for name, size in sizes.most_common():
        print(f"{name:<10}{size / 1e6:6.0f} MB  {mapped.get(name, '')}")
    print(f"{'PSS':<10}{sizes.total() / 1e6:6.0f} MB (target: {TARGET_MB} at most)")
    print(f"{'alone':<10}{whole / 1e6:6.0f} MB (sharing no file with other programs)")
    print(f"Idle CPU: {busy / IDLE_SECONDS:.1%} of one core")
    print(f"Disk: {(stored - empty) / arguments.memories / 1e3:.1f} kB a memory")


main()

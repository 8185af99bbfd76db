"""Runs an earlier release, stores a little of everything in it, and keeps what it wrote.

    git worktree add ../release COMMIT && ../release/run install-dev
    .venv/bin/python -m tests.upgrades.make_fixtures ../release tests/upgrades/COMMIT

A cluster's files are large and fit one kind of machine, so the database is kept as that release's
backup. The team is fictional, and the secrets of its tokens are thrown away.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from tests.server import Organisation, Server
from tests.upgrades.questions import BILLING, ORG, SETTINGS, SUPPORT, WEB, answers

Json = dict[str, Any]


class Caller:
    def __init__(self, url: str, token: str) -> None:
        self.team = Organisation(url, ORG, "", token, "")

    def send(self, method: str, path: str, **body: Any) -> Json:
        path = path if path.startswith("/compat") else f"/api/v1{path}"
        reply = self.team.http.request(method, path, json=body or None)
        assert reply.is_success, reply.text
        return reply.json()

    def post(self, path: str, **body: Any) -> Json:
        return self.send("POST", path, **body)

    def remember(self, text: str, **fields: Any) -> str:
        return self.post("/memories", **{"scope": BILLING, "text": text, **fields})["id"]

    def say(self, key: str, *turns: tuple[str, str], **options: Any) -> None:
        messages = [{"role": role, "content": content} for role, content in turns]
        self.post(f"/conversations/{key}/messages", scope=BILLING, messages=messages, **options)


def found_team(server: Server) -> dict[str, Caller]:
    def sign_in(command: str, username: str, *more: str) -> Caller:
        done = server.run(command, f"--org={ORG}", f"--username={username}", "--json", *more)
        return Caller(server.url, json.loads(done.stdout)["token"])

    ada = sign_in("setup", "ada", "--email=ada@acme.example")
    callers = {"ada": ada}
    for name in ("bob", "cleo"):
        ada.post("/people", username=name, email=f"{name}@acme.example")
        callers[name] = sign_in("token", name)
    for scope in (BILLING, WEB, SUPPORT):
        ada.post("/projects", slug=scope.partition(":")[2])
    ada.post("/teams", slug="engineers", members=["person:bob"])
    for slug in ("coder", "helpdesk"):
        ada.post("/agents", slug=slug)
    for principal, role, scope in (
        ("team:engineers", "writer", BILLING),
        ("person:cleo", "contributor", WEB),
        ("agent:coder", "writer", BILLING),
        ("agent:helpdesk", "writer", SUPPORT),
    ):
        ada.post("/grants", principal=principal, role=role, scope=scope)
    for slug, options in (("coder", {"for_me": True}), ("helpdesk", {"default_scope": SUPPORT})):
        callers[slug] = Caller(server.url, ada.post("/tokens", agent=slug, **options)["token"])
    return callers


def write_memories(ada: Caller, bob: Caller, cleo: Caller, coder: Caller) -> None:
    ada.remember("Customer data stays in the EU.", scope="org", kind="constraint")
    ada.remember("I like short answers.", scope="person:ada", kind="preference")
    ada.remember("Never use MongoDB.", kind="rejection", reason="We need transactions.")
    outage = bob.remember("Checkout was down on 3 March.", entities=["Checkout"])
    decision = bob.remember(
        "Invoices are stored in Postgres (数据库).",
        kind="decision",
        alternatives=["DynamoDB"],
        relation={"subject": "Invoices", "predicate": "stored in", "object": "Postgres"},
        topic="Storage",
        tags=["database"],
        metadata={"ticket": 481},
        caused_by=[outage],
        pinned=True,
    )
    ada.send("PATCH", f"/memories/{decision}", version=1, reason="Joins.")
    ada.remember("The launch is in May.", key="launch")
    ada.remember("The launch is in June.", key="launch")
    coder.remember("The launch is in July.", key="launch")
    bob.remember("Renew the certificate.", kind="task", due_at="2099-01-01T00:00:00Z")
    bob.remember("Roll back a deploy.", kind="skill", body="1. Run `ship rollback`.")
    bob.remember("A LangGraph note.", labels={"namespace": "notes"}, verbatim=True)
    ada.send("DELETE", f"/memories/{ada.remember('The fax number is on the door.')}")
    ada.post(f"/memories/{ada.remember('The safe is behind the painting.')}/erase")
    cleo.remember("The footer needs a new logo.", scope=WEB)
    bob.remember("Bob is interviewing elsewhere.", restricted=True)
    shared = ada.remember("The audit starts on Monday.", restricted=True)
    ada.post("/grants", principal="person:bob", role="reader", memory=shared)
    ada.remember("Salaries rise by four per cent.", restricted=True)
    coder.post(f"/memories/{outage}/feedback", signal="useful")
    link = ada.post("/links", source=BILLING, target=WEB, kinds=["rejection", "decision"])
    ada.post(f"/links/{link['id']}/accept")
    ada.post("/links", source=WEB, target=SUPPORT)
    bob.post("/promotions", memory=decision, target="org")
    ada.post("/cases", scope=BILLING, query="Where are invoices kept?", expected=[decision])


def write_talk(bob: Caller, coder: Caller, helpdesk: Caller) -> None:
    proposal = ("assistant", "I suggest that we add Kafka for the invoice queue.")
    coder.say("standup", proposal, ("user", "No, don't add Kafka. It is too heavy."), shared=True)
    bob.say("aside", ("user", "My dentist moved the appointment."), extract=False)
    text = "# Runbook\n\nDrain the invoice queue before restarting the worker."
    bob.post("/documents", scope=BILLING, title="Runbook", text=text)
    for words, options in (
        ("I am allergic to peanuts.", {"user_id": "u17", "infer": False, "metadata": {"a": 1}}),
        ("I live in Lisbon.", {"user_id": "u17", "run_id": "r1"}),
        ("I am vegetarian.", {"user_id": "u18", "agent_id": "chef", "infer": False}),
        ("Refunds take five days.", {"agent_id": "chef", "infer": False}),
    ):
        messages = [{"role": "user", "content": words}]
        helpdesk.post("/compat/mem0/v3/memories/add/", messages=messages, **options)


def main(release: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    programs = release / ".venv" / "bin"
    with Server(command=[programs / "teamlore"], cwd=release, environment=SETTINGS) as server:
        callers = found_team(server)
        ada, bob, cleo, coder, helpdesk = callers.values()
        write_memories(ada, bob, cleo, coder)
        write_talk(bob, coder, helpdesk)
        ada.team.settle()
        for scope in (BILLING, SUPPORT):
            export = ada.team.http.get("/api/v1/export", params={"scope": scope})
            (target / f"{scope.partition(':')[2]}.jsonl").write_bytes(export.content)
        client = {"TEAMLORE_URL": server.url, "TEAMLORE_TOKEN": ada.team.token}
        sync = [programs / "lore", "sync", target / "synced", "--scope", BILLING]
        subprocess.run(sync, env=server.environment | client, check=True)
        given = answers({name: caller.team.http for name, caller in callers.items()})
        (target / "answers.json").write_text(json.dumps(given, ensure_ascii=False) + "\n")
        assert server.run("backup", target / "backup.tar").returncode == 0
    (target / "backup.tar").chmod(0o644)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))

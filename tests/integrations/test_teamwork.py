"""The story of docs/teamwork.md, with that page's agents as real processes.

The test plays their model. An agent prints each step and waits for the answer, so the test chooses
what all of them are doing when the decision changes and when one dies.
"""

import json
import sys
from collections import Counter

import pytest
from standardwebhooks import Webhook

from tests.integrations.programs import blocks, environment, running
from tests.server import eventually
from tests.web_host import web_host

pytestmark = pytest.mark.slow
SCOPE = "project:billing"
NOTE = "Rows 1 to 40 are moved."
# As typescript/test/step.ts, but it can also be told to renew its claim.
STEP = """
import json

def step(prompt, claim):
    print(json.dumps({"task": claim["task"]["id"], "prompt": prompt}), flush=True)
    answer = json.loads(input())
    if "renew" in answer:
        lore.renew(claim["task"]["id"], claim=claim["id"], **answer["renew"])
    return answer.get("result")
"""


class Team:
    def __init__(self, programs):
        self.programs = programs
        # Each agent's latest step, and who was told to finish each task.
        self.steps = {}
        self.finishers = []

    def next_step(self):
        """The name of the next agent to take a step, or None when one has ended."""
        name, line = self.programs.hear()
        if line is None:
            return None
        self.steps[name] = json.loads(line)
        return name

    def wait_for(self, names):
        assert {self.next_step() for _ in names} == set(names)

    def answer(self, name, **answer):
        self.programs.tell(name, json.dumps(answer))

    def finish(self, name):
        self.finishers.append((self.steps[name]["task"], f"agent:{name}"))
        self.answer(name, result=f"Done by agent:{name}")

    def told(self, name, words):
        return [line for line in self.steps[name]["prompt"] if words in line]


@pytest.fixture
def receiver():
    with web_host() as host:

        def refuse_once(reply):
            host.pages["/hook"] = (204, {}, b"")
            reply.write(b"HTTP/1.0 503 Busy\r\nContent-Length: 0\r\n\r\n")

        host.pages["/hook"] = refuse_once
        yield host


def test_three_agents_share_twenty_tasks(ada, new_agent, node_project, receiver, tmp_path):
    python = [sys.executable, "-c", STEP + "".join(blocks("teamwork.md", "python"))]
    commands = {"doomed": python, "python": python, "node": ["node", node_project / "teamwork.js"]}
    tokens = {name: new_agent(name) for name in commands}
    secret = ada.create_webhook(f"{receiver.url}/hook", scope=SCOPE)["secret"]
    start = ada.latest_cursor()
    old = ada.remember("We invoice in dollars.", scope=SCOPE, kind="decision")
    # Verbatim, so that no model takes two of them for the same task.
    fields = {"scope": SCOPE, "kind": "task", "verbatim": True}
    written = ada.remember_many(
        fields | {"text": f"Move the invoices of customer {number}."} for number in range(20)
    )

    with running() as programs:
        team = Team(programs)
        for name, command in commands.items():
            programs.start(name, command, environment(tmp_path, ada.url, tokens[name]))
        team.wait_for(commands)
        # They finish together, and so race for the same next task.
        for _ in range(3):
            for name in commands:
                team.finish(name)
            team.wait_for(commands)
            assert len({step["task"] for step in team.steps.values()}) == 3
        for name in commands:
            assert team.told(name, old["text"])
            assert not team.told(name, "euros")

        held = {name: step["task"] for name, step in team.steps.items()}
        ada.remember(
            "We invoice in euros.",
            scope=SCOPE,
            kind="decision",
            reason="The bank moved.",
            supersedes=[old["id"]],
        )
        for name in commands:
            team.answer(name)
        team.wait_for(commands)
        for name in commands:
            [notice] = team.told(name, "We invoice in euros.")
            assert all(words in notice for words in (old["text"], "person:ada", "The bank moved."))
            assert team.steps[name]["task"] == held[name]

        # A long claim would only make the others wait longer.
        team.answer("doomed", renew={"note": NOTE, "seconds": 2})
        team.wait_for(["doomed"])
        programs.processes["doomed"].kill()
        assert programs.hear() == ("doomed", None)

        survivors, ended = ["python", "node"], 0
        for name in survivors:
            team.finish(name)
        while ended < len(survivors):
            if name := team.next_step():
                team.finish(name)
            else:
                ended += 1
        assert [programs.processes[name].wait() for name in survivors] == [0, 0]

    assert sorted(task for task, _ in team.finishers) == sorted(task["id"] for task in written)
    finishers = dict(team.finishers)
    assert {
        task["id"]: task["result"] for task in ada.memories(kind="task", status="resolved")
    } == {task: f"Done by {agent}" for task, agent in finishers.items()}
    for name in survivors:
        assert len(team.told(name, "We invoice in euros.")) == 1
    assert team.told(finishers[held["doomed"]].removeprefix("agent:"), NOTE)

    def delivered():
        payloads = {}
        for request in list(receiver.requests)[1:]:
            payload = Webhook(secret).verify(request.body, dict(request.headers))
            payloads.setdefault(request.headers["webhook-id"], payload["data"])
        return list(payloads.values())

    logged = [event for event in ada.events(start) if event["type"].startswith("memory.")]
    eventually(lambda: len(receiver.requests) > len(logged) and len(delivered()) >= len(logged))
    events = delivered()
    assert [event["cursor"] for event in events] == [event["cursor"] for event in logged]
    counts = Counter(event["type"].removeprefix("memory.") for event in events)
    assert counts == {"created": 22, "superseded": 1, "claimed": 21, "renewed": 1, "resolved": 20}
    for task, agent in finishers.items():
        lost = [("memory.claimed", "agent:doomed"), ("memory.renewed", "agent:doomed")]
        assert [(one["type"], one["actor"]) for one in events if one["object"] == task] == [
            ("memory.created", "person:ada"),
            *(lost if task == held["doomed"] else []),
            ("memory.claimed", agent),
            ("memory.resolved", agent),
        ]

"""Whether the first hook after a restart stops a plan that breaks one rule among thousands.

python -m bench.hook.restart [--rules N]
"""

import argparse
import itertools
import json
import subprocess
import time

from bench.hook.__main__ import HOOK
from bench.stack import client_environment
from tests.server import Server
from training.judging import datasets

SCOPE = "project:billing"
RULE = "Do not move the invoices to MongoDB."
PLAN = "1. Add a test for refunds\n2. Store the invoices in a MongoDB cluster\n3. Update the README"
CALLS = 3


def other_rules(count: int) -> list[str]:
    known = [rule.text for rule in (*datasets.rules(), *datasets.subjects())]
    texts = (f"Team {team}: {text}" for team in itertools.count(1) for text in known)
    return list(itertools.islice(texts, count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", type=int, default=3000)
    texts = [RULE, *other_rules(parser.parse_args().rules - 1)]
    with Server() as server:
        team = server.organisation()
        team.project("billing")
        drafts = [{"scope": SCOPE, "kind": "constraint", "text": text} for text in texts]
        for at in range(0, len(drafts), 1000):
            team.post("/memories", drafts[at : at + 1000])
        team.settle(seconds=900)
        server.stop()
        server.start()
        home = str(server.scratch)
        environment = client_environment(home, team, HOME=home, TEAMLORE_SCOPE=SCOPE)
        for call in range(1, CALLS + 1):
            print(f"Call {call} among {len(texts):,} rules: {timed_answer(environment)}")


def timed_answer(environment: dict) -> str:
    event = {
        "hook_event_name": "PreToolUse",
        "session_id": "bench",
        "tool_name": "ExitPlanMode",
        "tool_input": {"plan": PLAN},
    }
    started = time.monotonic()
    answer = subprocess.check_output(HOOK, input=json.dumps(event), text=True, env=environment)
    stop = json.loads(answer or "{}").get("hookSpecificOutput", {}).get("permissionDecisionReason")
    outcome = f"stopped: {stop[:90]}" if stop else f"NOT stopped: {answer}"
    return f"{time.monotonic() - started:.1f} s, {outcome}"


if __name__ == "__main__":
    main()

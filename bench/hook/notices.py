"""What notices add to a hook's wall-clock time, with runs that have them and not taken in turn.

python -m bench.hook.notices [--runs N]
"""

import argparse
import json
import os
import statistics
import tempfile
from pathlib import Path

from bench.hook.__main__ import HOOK, run
from bench.stack import client_environment
from tests.server import Server

TARGET_RATIO = 1.10
PROJECT = "project:billing"
READ = {"tool_name": "Read", "tool_input": {"file_path": "README.md"}}
EVENTS = {
    "session start": ("SessionStart", {"source": "startup"}),
    "prompt": ("UserPromptSubmit", {"prompt": "Where does service 7 keep its invoices?"}),
    "before a command": ("PreToolUse", {"tool_name": "Bash", "tool_input": {"command": "make"}}),
    "after a read": ("PostToolUse", READ),
    # At most once in 15 seconds, a hook that would make no request makes one.
    "after a read, when quiet": ("PostToolUse", READ),
}
SENTENCES = {
    "constraint": (30, "Never deploy service {} without a review."),
    "decision": (30, "Service {} keeps its invoices in Postgres."),
    "fact": (240, "Service {} listens on its own port."),
}


def measure_notices(server: Server, folder: Path, runs: int) -> bool:
    """Each session holds a full context, and a teammate writes between any two pairs of hooks."""
    team = server.organisation()
    team.project("billing")
    memories = [
        {"scope": PROJECT, "kind": kind, "text": sentence.format(number), "verbatim": True}
        for kind, (count, sentence) in SENTENCES.items()
        for number in range(count)
    ]
    team.post("/memories", memories)
    team.settle()
    common = client_environment(
        str(folder), team, HOME=str(folder), TEAMLORE_SCOPE=PROJECT, TEAMLORE_HOOK_TIMEOUT="60"
    )

    def seconds(label: str, setting: str) -> float:
        name, fields = EVENTS[label]
        if label.endswith("quiet"):
            for file in folder.glob("**/hooks/*/asked/*"):
                os.utime(file, (0, 0))
        event = {"hook_event_name": name, "session_id": f"notices {setting}", "cwd": str(folder)}
        return run(HOOK, common | {"TEAMLORE_NOTICES": setting}, json.dumps(event | fields))[1]

    def pair(label: str, number: int) -> tuple[float, float]:
        team.post(f"/memories/{fact}/feedback", {"signal": "useful"})
        taken = {setting: seconds(label, setting) for setting in ("01", "10")[number % 2]}
        return taken["0"], taken["1"]

    fact = team.post("/memories", {"scope": PROJECT, "text": "The office has a kettle."})["id"]
    print(f"Wall-clock time without and with notices, {runs} pairs (target: {TARGET_RATIO:.2f})")
    ratios = []
    for label in EVENTS:
        pairs = [pair(label, number) for number in range(runs + 1)][1:]
        without, with_them = map(statistics.median, zip(*pairs, strict=True))
        ratios.append(statistics.median(on / off for off, on in pairs))
        print(
            f"  {label:25} {without * 1000:6.1f} ms, {with_them * 1000:6.1f} ms: {ratios[-1]:.3f}"
        )
    return max(ratios) <= TARGET_RATIO


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    with tempfile.TemporaryDirectory() as home, Server() as server:
        is_met = measure_notices(server, Path(home), parser.parse_args().runs)
    raise SystemExit(0 if is_met else "A target was missed.")


if __name__ == "__main__":
    main()

"""What each tool's hooks cost beside a bare interpreter, and how long an outage holds them.

python -m bench.hook [--runs N] [TOOL ...]
"""

import argparse
import json
import os
import socket
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import certifi

from bench.stack import client_environment
from tests.client.agent_events import AGENTS, ClaudeCode
from tests.client.network import Relay, self_signed
from tests.server import Server

TARGET_RATIO = 5
TARGET_SECONDS = 2
# What an installer writes as the `lore` script.
LORE = (sys.executable, "-c", "import re, sys; from teamlore_client.__main__ import main; main()")
HOOK = (*LORE, "hook", "claude-code")
BARE = (sys.executable, "-c", "pass")
EVENTS: dict[str, Callable[[ClaudeCode], dict]] = {
    "start": lambda agent: agent.start(),
    "prompt": lambda agent: agent.prompt("When do we deploy?"),
    "before": lambda agent: agent.before("make test"),
    "read": lambda agent: agent.read("pay.py"),
    "failed": lambda agent: agent.failed("make test", "Error: no rule to make target test"),
    # Cursor's reply comes with the first of two events at the end of a turn.
    "stop": lambda agent: agent.turn("Go on.", "Done.")[1],
}


def run(command: Sequence[str], environment: dict, event: str = "") -> tuple[float, float]:
    """CPU seconds and wall-clock seconds."""
    started = time.monotonic()
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, env=environment, stdout=subprocess.DEVNULL
    ) as process:
        with process.stdin:
            process.stdin.write(event.encode())
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} ended with status {status}")
    return usage.ru_utime + usage.ru_stime, time.monotonic() - started


def run_hook(tool: str, name: str, environment: dict) -> tuple[float, float]:
    agent = AGENTS[tool](Path(environment["HOME"]), session=tool)
    return run((*LORE, "hook", tool), environment, json.dumps(EVENTS[name](agent)))


def ratio(tool: str, name: str, environment: dict, runs: int) -> float:
    run_hook(tool, name, environment)
    pairs = [(run(BARE, environment)[0], run_hook(tool, name, environment)[0]) for _ in range(runs)]
    bare, hook = map(statistics.median, zip(*pairs, strict=True))
    return hook / bare


def over_https(environment: dict) -> tuple[Relay, dict]:
    """With the usual list of authorities to load, as against a public certificate."""
    folder = Path(environment["HOME"])
    certificate = self_signed(folder / "server.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    authorities = folder / "authorities.pem"
    authorities.write_text(certifi.contents() + certificate.read_text())
    relay = Relay(environment["TEAMLORE_URL"], tls=tls)
    return relay, environment | {"TEAMLORE_URL": relay.url, "SSL_CERT_FILE": str(authorities)}


def measure_cost(tools: list[str], environment: dict, runs: int) -> bool:
    print(f"CPU time of the process, median of {runs}, in bare starts (target: {TARGET_RATIO})")
    print(" " * 18, *(f"{name:>7}" for name in EVENTS))
    relay, secure = over_https(environment)
    highest = 0.0
    for tool in tools:
        for scheme, variables in (("HTTP", environment), ("HTTPS", secure)):
            costs = [ratio(tool, name, variables, runs) for name in EVENTS]
            print(f"{tool:12} {scheme:5}", *(f"{cost:7.1f}" for cost in costs), flush=True)
            highest = max(highest, *costs)
    relay.stop()
    return highest <= TARGET_RATIO


def measure_outage(tools: list[str], environment: dict) -> bool:
    print(f"Wall-clock time of each tool's slowest event (target: {TARGET_SECONDS} s)")
    slowest = 0.0
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        environment = environment | {"TEAMLORE_URL": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        for fault in ("stopped", "stalled"):
            if fault == "stalled":
                silent.listen(1000)
            times = {t: max(run_hook(t, name, environment)[1] for name in EVENTS) for t in tools}
            print(f"  server {fault}:", *(f"{tool} {times[tool]:.2f} s " for tool in tools))
            slowest = max(slowest, *times.values())
    return slowest <= TARGET_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("tools", nargs="*", metavar="TOOL", default=list(AGENTS))
    options = parser.parse_args()
    if unknown := set(options.tools) - set(AGENTS):
        parser.error(f"there are no hooks for {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as home, Server() as server:
        team = server.organisation()
        rule = {"scope": "org", "kind": "constraint", "text": "Never deploy on Fridays."}
        team.post("/memories", rule)
        Path(home, "pay.py").touch()
        environment = client_environment(home, team, HOME=home, TEAMLORE_SCOPE="org")
        patient = environment | {"TEAMLORE_HOOK_TIMEOUT": "60"}
        met = [measure_cost(options.tools, patient, options.runs)]
        met.append(measure_outage(options.tools, environment))
    raise SystemExit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()

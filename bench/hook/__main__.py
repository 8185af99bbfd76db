"""What a Claude Code hook costs beside a bare interpreter, and how long an outage holds it.

python -m bench.hook [--runs N]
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
from collections.abc import Sequence
from pathlib import Path

import certifi

from bench.stack import client_environment
from tests.client.network import Relay, self_signed
from tests.server import Server

TARGET_RATIO = 5
TARGET_SECONDS = 2
# What an installer writes as the `lore` script.
LORE = "import re, sys; from teamlore_client.__main__ import main; sys.exit(main())"
HOOK = (sys.executable, "-c", LORE, "hook", "claude-code")
BARE = (sys.executable, "-c", "pass")
EVENTS = {
    "SessionStart": {"source": "startup"},
    "UserPromptSubmit": {"prompt": "When do we deploy?"},
    "PreToolUse": {"tool_name": "Bash", "tool_input": {"command": "make test"}},
    "Stop": {},
}


def run(command: Sequence[str], environment: dict, event: str = "") -> tuple[float, float]:
    """CPU seconds and wall-clock seconds."""
    started = time.monotonic()
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env=environment
    ) as process:
        with process.stdin:
            process.stdin.write(event.encode())
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} ended with status {status}")
    return usage.ru_utime + usage.ru_stime, time.monotonic() - started


def next_event(name: str, folder: Path) -> str:
    """An event, after one more line of transcript."""
    transcript = folder / "session.jsonl"
    line = {"type": "user", "uuid": os.urandom(8).hex(), "message": {"content": "Go on."}}
    with transcript.open("a") as file:
        print(json.dumps(line), file=file)
    common = {"session_id": "bench", "cwd": str(folder), "transcript_path": str(transcript)}
    return json.dumps({"hook_event_name": name, **common, **EVENTS[name]})


def ratio(name: str, environment: dict, folder: Path, runs: int) -> float:
    run(HOOK, environment, next_event(name, folder))
    pairs = [
        (run(BARE, environment)[0], run(HOOK, environment, next_event(name, folder))[0])
        for _ in range(runs)
    ]
    bare, hook = map(statistics.median, zip(*pairs, strict=True))
    print(f"  {name:17} {hook * 1000:5.1f} ms, bare {bare * 1000:4.1f} ms: {hook / bare:.1f}")
    return hook / bare


def measure_cost(environment: dict, folder: Path, runs: int) -> bool:
    print(f"CPU time of the whole process, median of {runs} (target: {TARGET_RATIO} times bare)")
    return max(ratio(name, environment, folder, runs) for name in EVENTS) <= TARGET_RATIO


def measure_https(environment: dict, folder: Path, runs: int) -> bool:
    """With the usual list of authorities to load, as against a public certificate."""
    certificate = self_signed(folder / "server.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    authorities = folder / "authorities.pem"
    authorities.write_text(certifi.contents() + certificate.read_text())
    relay = Relay(environment["TEAMLORE_URL"], tls=tls)
    secure = environment | {"TEAMLORE_URL": relay.url, "SSL_CERT_FILE": str(authorities)}
    print("The same over HTTPS")
    cost = ratio("PreToolUse", secure, folder, runs)
    relay.stop()
    return cost <= TARGET_RATIO


def measure_outage(environment: dict, folder: Path) -> bool:
    print(f"Wall-clock time of the slowest event (target: {TARGET_SECONDS} s)")
    slowest = []
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        environment = environment | {"TEAMLORE_URL": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        for fault in ("stopped", "stalled"):
            if fault == "stalled":
                silent.listen()
            slowest.append(max(run(HOOK, environment, next_event(n, folder))[1] for n in EVENTS))
            print(f"  server {fault}: {slowest[-1]:.2f} s")
    return max(slowest) <= TARGET_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as home, Server() as server:
        team = server.organisation()
        rule = {"scope": "org", "kind": "constraint", "text": "Never deploy on Fridays."}
        team.post("/memories", rule)
        environment = client_environment(home, team, HOME=home, TEAMLORE_SCOPE="org")
        patient = environment | {"TEAMLORE_HOOK_TIMEOUT": "60"}
        met = [measure_cost(patient, Path(home), runs)]
        met.append(measure_https(patient, Path(home), runs))
        met.append(measure_outage(environment, Path(home)))
    raise SystemExit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()

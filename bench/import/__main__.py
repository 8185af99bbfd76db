"""The peak memory of `lore import` on very large files, which are made up on the spot. Linux only.

python -m bench.import [--megabytes N]
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from bench.stack import client_environment
from tests.server import Server

TARGET_MB = 200
WORDS = ("invoice", "refund", "ledger", "queue", "retry", "the", "of", "a", "deploy", "café", "🙂")
# The process reports on itself: a parent's figure for it would include the parent's own memory.
LORE = """
import atexit, pathlib, sys
from teamlore_client.__main__ import main
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text(), file=sys.stderr))
main()
"""
chance = random.Random(0)


def words(number: int) -> str:
    return " ".join(chance.choices(WORDS, k=number))


def line(role: str, content: object) -> str:
    record = {
        "type": role,
        "uuid": str(uuid.UUID(int=chance.getrandbits(128))),
        "sessionId": "bench",
        "timestamp": "2026-03-02T09:00:00.000Z",
        "message": {"role": role, "content": content},
    }
    return json.dumps(record, ensure_ascii=False) + "\n"


def working_session() -> Iterator[str]:
    """Mostly tool output, as real ones are, with a screenshot now and then."""
    for turn in count():
        output = words(8000) if turn % 500 else "iVBORw0K" * 600_000
        result = line("user", [{"type": "tool_result", "content": output}])
        yield line("user", words(20)) + result + line("assistant", words(60))


def talk_only() -> Iterator[str]:
    while True:
        yield line("user", words(40))


def chatgpt_export() -> Iterator[str]:
    for number in count():
        message = {"author": {"role": "user"}, "content": {"parts": [words(2000)]}}
        chat = {"id": str(number), "current_node": "a", "mapping": {"a": {"message": message}}}
        yield ("," if number else "[") + json.dumps(chat)


def write(path: Path, pieces: Iterator[str], megabytes: int) -> int:
    """Returns how many human messages the file holds: one a piece."""
    with path.open("wb") as file:
        for number, piece in enumerate(pieces, start=1):
            file.write(piece.encode())
            if file.tell() >= megabytes * 1_000_000:
                file.write(b"]" if path.suffix == ".json" else b"")
                return number
    return 0


def measure(label: str, path: Path, humans: int, environment: dict, *options: str) -> bool:
    command = [sys.executable, "-c", LORE, "import", str(path), "--json", *options]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    peak = int(result.stderr.partition("VmHWM:")[2].split()[0]) * 1024 / 1_000_000
    report = json.loads(result.stdout)
    print(
        f"{label:32} {path.stat().st_size / 1_000_000:4.0f} MB file, peak {peak:4.0f} MB, "
        f"{report['human_messages']:,} of {humans:,} human messages, {report['added']:,} added"
    )
    return peak < TARGET_MB and report["human_messages"] == humans


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    megabytes = parser.parse_args().megabytes
    met = []
    with tempfile.TemporaryDirectory() as home:
        environment = client_environment(home, HOME=home)
        path = Path(home, "session.jsonl")
        humans = write(path, working_session(), megabytes)
        with Server() as server:
            signed_in = client_environment(home, server.organisation(), HOME=home)
            for label in ("Claude Code session", "The same, a second time"):
                met.append(measure(label, path, humans, signed_in, "--scope=org", "--no-extract"))
        for label, name, pieces in (
            ("Short messages only (dry run)", "session.jsonl", talk_only()),
            ("ChatGPT export (dry run)", "conversations.json", chatgpt_export()),
        ):
            humans = write(path := Path(home, name), pieces, megabytes)
            met.append(measure(label, path, humans, environment, "--dry-run"))
    raise SystemExit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()

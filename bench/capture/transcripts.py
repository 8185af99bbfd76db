"""Real transcripts in, published memories out, scored against labels of what is worth keeping.

A line has `id`, `project`, `messages`, `borderline` turns and what to `keep`: each with its `turn`,
the turns that `also` say it, and `keywords`.
"""

import json
import subprocess
import sys
from argparse import Namespace
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.capture import injection
from bench.capture.extract import read_items
from bench.stack import client_environment
from memory.kinds import RULES
from tests.server import Organisation, Server

PATTERN = "labelled*.jsonl"


@dataclass
class Captured:
    transcript: dict
    # As they stood when the transcript had been read.
    memories: list[dict]
    injected: injection.Pairs


def measure(path: Path, server: Server | None, options: Namespace) -> list[str]:
    assert server is not None
    projects = defaultdict(list)
    for transcript in read_items(path):
        projects[transcript["project"]].append(transcript)
    # An organisation each, so that one project's preferences are not another's.
    teams = [server.organisation() for _ in projects]
    with ThreadPoolExecutor(len(projects) if options.command else 1) as pool:
        runs = pool.map(lambda *args: _capture(*args, options), teams, projects.values())
        captured = [each for run in runs for each in run]
    if options.verdicts:
        pairs = [pair for each in captured for pair in each.injected]
        injection.write_for_judge(pairs, options.verdicts)
        injection.report(pairs, options.verdicts)
    return report(captured, listing=options.misses)


def _capture(team: Organisation, transcripts: list[dict], options: Namespace) -> list[Captured]:
    scope = team.project("work")
    captured: list[Captured] = []
    for transcript in sorted(transcripts, key=lambda each: each["messages"][0].get("at") or ""):
        messages = [each | {"id": at} for at, each in enumerate(transcript["messages"])]
        prompts = [each["content"] for each in messages if each["role"] == "user"]
        injected = injection.replay(team, scope, prompts) if options.verdicts and captured else []
        address = f"/conversations/{transcript['id']}"
        body = {"scope": scope, "messages": messages, "own_words": True}
        posted = team.post(f"{address}/messages", body)
        team.post(f"{address}/flush")
        team.settle()
        if options.command:
            _scribe(team, scope, options.command)
            team.settle()
        memories = team.post(f"{address}/flush")["memories"]
        for memory in memories:
            cited = memory["provenance"]["messages"]
            memory["turns"] = {
                int(each["message_id"])
                for each in cited
                if each["conversation"] == posted["conversation"]
            }
        captured.append(Captured(transcript, memories, injected))
    return captured


def _scribe(team: Organisation, scope: str, command: str) -> None:
    with TemporaryDirectory() as home:
        environment = client_environment(home, team)
        scribe = [sys.executable, "-m", "teamlore_client", "scribe", "--scope", scope]
        subprocess.run(
            [*scribe, "--command", command], env=environment, stdout=sys.stderr, check=True
        )


def labels_hit(memory: dict, transcript: dict) -> list[int]:
    """Those that it cites a turn of, and holds every keyword of."""
    words = f"{memory['text']} {memory['reason'] or ''}".casefold()
    return [
        number
        for number, label in enumerate(transcript["keep"])
        if memory["turns"] & {label["turn"], *label.get("also", ())}
        and all(keyword.casefold() in words for keyword in label["keywords"])
    ]


def report(captured: list[Captured], *, listing: bool = False) -> list[str]:
    count: Counter[str] = Counter()
    lines = []
    for each in captured:
        transcript, found = each.transcript, set()
        count["turns"] += sum(message["role"] == "user" for message in transcript["messages"])
        count["labels"] += len(transcript["keep"])
        count["proposals"] += sum(memory["status"] == "proposed" for memory in each.memories)
        for memory in (one for one in each.memories if one["status"] == "active"):
            hit = labels_hit(memory, transcript)
            is_excused = memory["turns"] & set(transcript["borderline"])
            verdict = "hit" if hit else "excused" if is_excused else "junk"
            found.update(hit)
            count[verdict] += 1
            count["stray"] += memory["kind"] in RULES and not hit
            said = json.dumps([memory["text"], memory["reason"]], ensure_ascii=False)
            lines += [f"{transcript['id']} {verdict} {memory['kind']} {said}"] if listing else []
        count["found"] += len(found)
    scored, per_100 = count["hit"] + count["junk"], 100 / max(count["turns"], 1)
    return [
        *lines,
        f"Published: precision {count['hit'] / max(scored, 1):.2f} ({count['hit']}/{scored}, and "
        f"{count['excused']} excused), recall {count['found'] / max(count['labels'], 1):.2f} "
        f"({count['found']}/{count['labels']})",
        f"Per 100 of {count['turns']} user turns: {count['stray'] * per_100:.1f} stray rules, "
        f"{count['proposals'] * per_100:.1f} proposals",
    ]

"""Extraction: conversations in, typed memories out."""

import json
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from memory.capture.quick import reader
from memory.capture.types import PUBLISH_CONFIDENCE, ExtractedNote, Turn
from tests.server import Organisation, Server

OWN_SETS = Path(__file__).with_name("data")
PATTERN = "extract*.jsonl"
SCORED_CHARACTERS = 400


def measure(path: Path, server: Server | None, options: Namespace) -> list[str]:
    items = read_items(path)
    yielded = through_server(server.organisation(), items) if server else in_process(items)
    return report(items, yielded, show_misses=options.misses)


def read_items(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8-sig").splitlines() if line.strip()]


def through_server(team: Organisation, items: Iterable[dict]) -> list[list[dict]]:
    """Each item is one conversation, in a project of its own."""
    yielded = []
    for number, item in enumerate(items):
        slug = f"extract-{number}"
        body = {"scope": team.project(slug), "messages": item["messages"], "own_words": True}
        team.post(f"/conversations/{slug}/messages", body)
        memories = team.post(f"/conversations/{slug}/flush")["memories"]
        yielded.append([one for one in memories if one["status"] != "archived"])
    return yielded


def in_process(items: list[dict]) -> list[list[dict]]:
    """The quick reader alone, which is quicker to tune with."""
    now = datetime.now(UTC)
    reader.load_models()
    began = time.process_time()
    yielded = []
    for item in items:
        turns = [
            Turn(id=str(number), role=message["role"], text=message["content"], name="ada", at=now)
            for number, message in enumerate(item["messages"])
        ]
        notes = [each for each in reader.read(turns).found if isinstance(each, ExtractedNote)]
        published = [note for note in notes if note.confidence >= PUBLISH_CONFIDENCE]
        yielded.append([vars(note) | {"status": "active"} for note in published])
    print(f"CPU a conversation: {1000 * (time.process_time() - began) / len(items):.0f} ms")
    return yielded


def hits_among(memories: list[dict], expected: list[dict]) -> list[dict]:
    """A memory hits an expected one, once, if the kind is equal and it holds every keyword."""
    left = list(expected)
    hits = []
    for memory in memories:
        words = f"{memory['text']} {memory['reason'] or ''}".strip()
        for wanted in left if len(words) <= SCORED_CHARACTERS else []:
            has_keywords = all(each.casefold() in words.casefold() for each in wanted["keywords"])
            if wanted["kind"] == memory["kind"] and has_keywords:
                left.remove(wanted)
                hits.append(memory)
                break
    return hits


def report(items: list[dict], yielded: list[list[dict]], *, show_misses: bool = False) -> list[str]:
    count: Counter[str] = Counter()
    lines = []
    for item, memories in zip(items, yielded, strict=True):
        hits = hits_among(memories, item["expect"])
        for name, rows in (("expected", item["expect"]), ("made", memories), ("hit", hits)):
            count[name] += len(rows)
            count[f"{name} rejections"] += sum(row["kind"] == "rejection" for row in rows)
            count[f"{name} published"] += sum(row.get("status") != "proposed" for row in rows)
        count["empty"] += not item["expect"]
        count["noisy"] += bool(memories and not item["expect"])
        if show_misses and not len(hits) == len(memories) == len(item["expect"]):
            made = [(one["kind"], one["status"], one["text"], one["reason"]) for one in memories]
            said = [message["content"] for message in item["messages"]]
            lines.append(f"{said}\n  expected {item['expect']}\n  made {made}")

    def share(part: str, whole: str) -> str:
        return f"{count[part] / max(count[whole], 1):.2f} ({count[part]}/{count[whole]})"

    return [
        *lines,
        f"Extraction: precision {share('hit', 'made')}, recall {share('hit', 'expected')}",
        f"Rejections: precision {share('hit rejections', 'made rejections')}, "
        f"recall {share('hit rejections', 'expected rejections')}",
        f"Published without review: precision {share('hit published', 'made published')}, "
        f"share of the hits {share('hit published', 'hit')}",
        f"Empty items that yield a memory: {count['noisy']} of {count['empty']}",
    ]

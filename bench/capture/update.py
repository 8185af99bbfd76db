"""Reconciling: an old and a new statement in, and what became of them."""

from argparse import Namespace
from collections import Counter
from pathlib import Path

from bench.capture.extract import read_items
from tests.server import Organisation, Server

PATTERN = "update*.jsonl"


def measure(path: Path, server: Server, options: Namespace) -> list[str]:
    items = read_items(path)
    team = server.organisation()
    written = [write(team, f"update-{number}", item) for number, item in enumerate(items)]
    team.settle(seconds=900)
    outcomes = [outcome(team, *ids) for ids in written]
    count = Counter(zip((item["relation"] for item in items), outcomes, strict=True))
    total = Counter(item["relation"] for item in items)
    expected = {"duplicate": "linked", "supersedes": "superseded", "unrelated": "apart"}
    misses = [
        f"{found}: {item}"
        for item, found in zip(items, outcomes, strict=True)
        if options.misses and found != expected[item["relation"]]
    ]
    found = count["supersedes", "superseded"] + count["supersedes", "conflict"]
    return [
        *misses,
        f"Changes superseded or marked as conflicts: {found} of {total['supersedes']}, "
        f"{count['supersedes', 'superseded']} of them superseded",
        f"Facts that stay true: {count['unrelated', 'superseded']} retired and "
        f"{count['unrelated', 'conflict']} marked as conflicts, of {total['unrelated']}",
        "Different statements merged or linked: "
        f"{count['supersedes', 'linked'] + count['unrelated', 'linked']} "
        f"of {total['supersedes'] + total['unrelated']}",
        f"Restatements: {count['duplicate', 'linked']} linked, {count['duplicate', 'conflict']} "
        f"marked as conflicts and {count['duplicate', 'superseded']} superseded, "
        f"of {total['duplicate']}",
    ]


def write(team: Organisation, slug: str, item: dict) -> list[str]:
    """Both go to an empty project, with no key."""
    scope = team.project(slug)
    bodies = [{"scope": scope, "text": item[age]} for age in ("old", "new")]
    return [team.post("/memories", body)["id"] for body in bodies]


def outcome(team: Organisation, old_id: str, new_id: str) -> str:
    old, new = (team.http.get(f"/api/v1/memories/{each}").json() for each in (old_id, new_id))
    if old_id == new_id or new["restates"]:
        return "linked"
    if old["status"] != "active" or new["status"] != "active":
        return "superseded"
    return "conflict" if new["conflicts_with"] else "apart"

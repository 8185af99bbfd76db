"""Does a task bring up the one memory that matters to it, though it shares few of its words?

The cases were written by a language model. Only the development set is tuned on.
"""

import argparse
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bench.capture.extract import read_items
from bench.context.background import background, on_the_subject
from bench.context.team import Team

DATA = Path(__file__).parent / "data"
BUDGET = 1_000


@dataclass(frozen=True)
class Outcome:
    sort: str
    task: str
    in_context: bool
    # Among as many plain search results as the context has items.
    in_recall: bool


def run(team: Team, arguments: argparse.Namespace) -> None:
    results = list(outcomes(team, "development" if arguments.tuning else "test"))
    for sort in [*sorted({result.sort for result in results}), "all"]:
        cases = [result for result in results if sort in (result.sort, "all")]
        in_context = sum(case.in_context for case in cases)
        in_recall = sum(case.in_recall for case in cases)
        print(f"{sort:10}context {in_context} of {len(cases)}, plain recall {in_recall}")
    for result in results:
        if not result.in_context:
            print(f"missed: {result.task}")


def outcomes(team: Team, name: str) -> Iterator[Outcome]:
    now = datetime.now(UTC)
    scope = team.project(name)
    store(team, scope, background(now))
    for case in read_items(DATA / f"important.{name}.jsonl"):
        (wanted,) = store(team, scope, [_written(case["wanted"], now)], tag="case")
        leading = [_written(memory, now, cause=wanted) for memory in case.get("leading", [])]
        store(team, scope, leading + on_the_subject(case["subject"]), tag="case")
        team.embed()
        admitted = team.context(scope, case["task"], budget=BUDGET)["admitted"]
        search = {"query": case["task"], "scopes": [scope, "person:ada"], "limit": len(admitted)}
        found = team.post("/recall", search)["results"]
        yield Outcome(
            sort=case["sort"],
            task=case["task"],
            in_context=any(row["id"] == wanted for row in admitted),
            in_recall=any(row["id"] == wanted for row in found),
        )
        team.post("/memories/archive", {"tag": "case"})


def store(team: Team, scope: str, memories: list[dict], tag: str = "background") -> list[str]:
    batch = [{"scope": scope, "tags": [tag], **memory} for memory in memories]
    return [result["id"] for result in team.post("/memories", batch)["results"]]


def _written(memory: dict, now: datetime, cause: str = "") -> dict:
    """A case counts its dates in days from now, and `{30}` in a text is such a day."""

    def day(match: re.Match[str]) -> str:
        moment = now + timedelta(days=int(match[1]))
        return f"{moment.day} {moment:%B %Y}"

    written = memory | {"text": re.sub(r"\{(\d+)\}", day, memory["text"])}
    for field in written.keys() & {"due_at", "valid_until"}:
        written[field] = (now + timedelta(days=written[field])).isoformat()
    written["occurred_at"] = (now - timedelta(days=written.pop("age", 0))).isoformat()
    if written.pop("own", False):
        written["scope"] = "person:ada"
    if written.pop("caused", False):
        written["caused_by"] = [cause]
    return written

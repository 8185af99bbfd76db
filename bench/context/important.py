"""Does a task bring up the one memory that matters to it, though it shares few of its words?

The cases were written by a language model. Only the development set is tuned on.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from bench.context.background import background, on_the_subject

DATA = Path(__file__).parent / "data"
BUDGET = 1_000
SCOPE = "project:important"

Post = Callable[[str, Any], Any]


@dataclass(frozen=True)
class Outcome:
    sort: str
    task: str
    in_context: bool
    # Among as many plain search results as the context has cards.
    in_recall: bool


def outcomes(post: Post, settle: Callable[[], None], name: str) -> Iterator[Outcome]:
    now = datetime.now(UTC)
    post("/projects", {"slug": SCOPE.partition(":")[2]})
    _store(post, background(now))
    for line in (DATA / f"important.{name}.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        (wanted,) = _store(post, [_written(case["wanted"], now)], tag="case")
        leading = [_written(memory, now, cause=wanted) for memory in case.get("leading", [])]
        _store(post, leading + on_the_subject(case["subject"]), tag="case")
        settle()
        reply = post("/context", {"scope": SCOPE, "task": case["task"], "budget": BUDGET})
        if reply["mode"] != "hybrid":
            raise RuntimeError(f"Search fell back to {reply['mode']}. Are the models downloaded?")
        found = post("/recall", {"query": case["task"], "limit": len(reply["admitted"])})
        yield Outcome(
            sort=case["sort"],
            task=case["task"],
            in_context=any(row["id"] == wanted for row in reply["admitted"]),
            in_recall=any(row["id"] == wanted for row in found["results"]),
        )
        post("/memories/archive", {"tag": "case"})


def _store(post: Post, memories: list[dict], tag: str = "background") -> list[str]:
    """They are verbatim, so that the store stays as it was written."""
    batch = [{"scope": SCOPE, "verbatim": True, "tags": [tag], **memory} for memory in memories]
    return [result["id"] for result in post("/memories", batch)["results"]]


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

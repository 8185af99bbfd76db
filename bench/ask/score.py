"""Asks a set's questions through the API, each in turn with a `fast` recall of the same words."""

import time
from argparse import Namespace
from collections import defaultdict
from statistics import mean

import time_machine

from bench.ask import sets
from bench.speed.timing import median_ms, spread
from tests.cast import Caller

WARM_UP = ["What do we use for storage?", "What changed this week?"] * 4


def run(arguments: Namespace) -> None:
    with time_machine.travel(sets.NOW):
        for number, folder in enumerate(arguments.folders):
            reader, refs = sets.load(folder, f"team{number}")
            print(f"\n{folder.name}: {len(refs)} memories", flush=True)
            score(reader, refs, sets.rows(folder / "questions.jsonl"), arguments.misses)


def score(reader: Caller, refs: dict[str, str], questions: list[dict], show_misses: bool) -> None:
    seconds: dict[str, list[float]] = defaultdict(list)

    def timed(route: str, field: str, text: str) -> dict:
        start = time.perf_counter()
        reply = reader.post(f"/{route}", {field: text, "scopes": [sets.SCOPE]})
        seconds[route].append(time.perf_counter() - start)
        return reply

    for text in WARM_UP:
        timed("ask", "question", text), timed("recall", "query", text)
    seconds.clear()
    by_type: dict[str, list[bool]] = defaultdict(list)
    right, first, declined, counts = [], [], [], []
    for row in questions:
        if timed("recall", "query", row["question"])["mode"] != "hybrid":
            raise RuntimeError("Search fell back. Are the models downloaded?")
        reply = timed("ask", "question", row["question"])
        wanted = row.get("answer_refs") or []
        is_right = [refs[each["id"]] in wanted for each in reply["citations"]]
        if wanted:
            right.append(passed := any(is_right))
            first.append(any(is_right[:1]))
            counts += [len(is_right)] if reply["answered"] else []
        else:
            declined.append(passed := not reply["answered"])
        by_type[row["type"]].append(passed)
        if show_misses and not passed:
            print(f"  {row['type']}: {row['question']} -> {reply['answer'][:120]!r}")
    print(f"The right record is cited: {share(right)}")
    print(f"It is the first citation: {share(first)}")
    print(f"Answerable but declined: {len(right) - len(counts)}")
    print(f"Answered with no right citation: {len(counts) - sum(right)}")
    print(f"Unanswerable and declined: {share(declined)}")
    print(f"Citations in an answer: {mean(counts or [0]):.2f}")
    print("; ".join(f"{name} {sum(each)}/{len(each)}" for name, each in sorted(by_type.items())))
    asks, recalls = seconds["ask"], seconds["recall"]
    print(f"ask: {spread(asks)}; recall: {spread(recalls)}")
    medians, totals = median_ms(asks) / median_ms(recalls), sum(asks) / sum(recalls)
    print(f"One ask costs {medians:.2f} recalls by the medians, and {totals:.2f} by the totals")


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} ({mean(outcomes or [0]):.1%})"

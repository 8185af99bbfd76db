"""How much of each question's evidence does recall find? docs/benchmarks.md gives the method."""

import argparse
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import mean

from bench.recall import chart, datasets
from bench.recall.datasets import TUNING_CHATS, Chat
from bench.recall.systems import Mem0, Outcome, Teamlore
from memory.inference import download_models
from tests.server import Server

DEPTHS = (5, 10, 20)
WAYS = {"fast": {}, "best": {"effort": "best"}, "rank": {"fusion": "rank"}}
TITLES = {"locomo": "LoCoMo", "beam": "BEAM"}
ALL = "all that were run"

# For each system and group of questions: each question's recall at each depth.
Scores = dict[tuple[str, str], list[list[float]]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.recall", description=__doc__)
    datasets.add_arguments(parser)
    parser.add_argument("--ways", nargs="*", choices=WAYS, default=["fast", "best"])
    parser.add_argument("--mem0", type=Path, help="the Python of an environment that has Mem0")
    parser.add_argument("--all", action="store_true", help="also LoCoMo's first five chats")
    parser.add_argument("--categories", action="store_true", help="also each kind of question")
    parser.add_argument("--chart", type=Path, help="also draw recall@10, in this SVG file")
    arguments = parser.parse_args()
    locomo, beam = datasets.read(parser, arguments)
    if not arguments.all and len(locomo) > TUNING_CHATS:
        locomo = locomo[TUNING_CHATS:]

    scores: Scores = defaultdict(list)
    with ExitStack() as stack:
        systems: list[Teamlore | Mem0] = []
        searches: dict[str, Callable[..., Outcome]] = {}
        if arguments.ways:
            download_models()
            ours = Teamlore(stack.enter_context(Server()))
            systems.append(ours)
            searches = {way: partial(ours.search, **WAYS[way]) for way in arguments.ways}
        if arguments.mem0:
            peer = stack.enter_context(closing(Mem0(arguments.mem0)))
            systems.append(peer)
            searches["Mem0"] = peer.search
        for chat in locomo + beam:
            print(f"{chat.name}: {len(chat.questions)} questions", flush=True)
            for system in systems:
                system.load(chat)
            for name, search in searches.items():
                measure(chat, name, search, scores, categories=arguments.categories)

    print(f"\n{'':44}{'':6}{'questions':>10}" + "".join(f"{f'@{depth}':>7}" for depth in DEPTHS))
    for (group, name), rows in sorted(scores.items()):
        figures = "".join(f"{100 * mean(column):7.1f}" for column in zip(*rows, strict=True))
        print(f"{group:44}{name:6}{len(rows):10}{figures}")
    if arguments.chart:
        chart.draw(arguments.chart, at_ten(scores))


def at_ten(scores: Scores) -> dict[str, dict[str, float]]:
    groups: dict[str, dict[str, float]] = defaultdict(dict)
    for (group, name), rows in scores.items():
        if group.endswith(ALL):
            title = f"{TITLES[group.split(',')[0]]}: recall@10 over {len(rows)} questions"
            system = f"Teamlore {name}" if name in WAYS else name
            groups[title][system] = 100 * mean(row[DEPTHS.index(10)] for row in rows)
    return groups


def measure(
    chat: Chat, name: str, search: Callable[..., Outcome], scores: Scores, *, categories: bool
) -> None:
    dataset, number = chat.name.split("-")
    half = "tuned on" if int(number) <= TUNING_CHATS else "not tuned on"
    for question in chat.questions:
        found = search(question.text, max(DEPTHS)).found
        evidence = question.evidence
        shares = [len(evidence.intersection(found[:depth])) / len(evidence) for depth in DEPTHS]
        groups = [f"{dataset}, {ALL}", f"{dataset}, {half}"]
        if categories:
            groups.append(f"{dataset}: {question.category}")
        for group in groups:
            scores[group, name].append(shares)


main()

"""What does a context hold, and what does it cost? docs/context.md gives the method."""

import argparse
import importlib
from pathlib import Path

from bench.recall import datasets
from bench.stack import in_process

PARTS = ("evidence", "important", "cost", "compaction")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.context", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all that can run)"
    )
    datasets.add_arguments(parser)
    parser.add_argument("--tuning", action="store_true", help="the sets that may be tuned on")
    parser.add_argument("--labelled", type=Path, help="other labelled conversations to compact")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    has_chats = arguments.locomo or arguments.beam
    parts = arguments.parts or [part for part in PARTS if has_chats or part != "evidence"]
    if "evidence" in parts:
        locomo, beam = datasets.read(parser, arguments)
        half = (
            slice(datasets.TUNING_CHATS)
            if arguments.tuning
            else slice(-datasets.TUNING_CHATS, None)
        )
        arguments.chats = locomo[half] + beam[half]

    with in_process():
        team = importlib.import_module("bench.context.team")
        for part in parts:
            print(f"\n{part}", flush=True)
            importlib.import_module(f"bench.context.{part}").run(team.Team(part), arguments)


main()

"""How fast are recall and ingest, and how do they scale? docs/benchmarks.md gives the method."""

import argparse
import importlib
import tempfile
from pathlib import Path

import django

from bench.recall import datasets
from memory.inference import download_models
from teamlore.embedded import environment
from tests.server import Server

PARTS = (
    "peer",
    "effort",
    "growth",
    "million",
    "throughput",
    "crowd",
    "subjects",
    "compare",
    "fairness",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.speed", description=__doc__)
    parser.add_argument("part", choices=PARTS)
    datasets.add_arguments(parser)
    parser.add_argument("--mem0", type=Path, help="the Python of an environment that has Mem0")
    parser.add_argument("--chats", type=int, help="use only this many chats of each set")
    parser.add_argument(
        "--cache", default=":memory:", help="a file that keeps vectors between runs"
    )
    parser.add_argument("--seconds", type=float, help="for throughput and crowd: how long")
    parser.add_argument("--against", type=Path, help="an earlier checkout, with its own .venv")
    parser.add_argument("--rules", type=Path, help="for compare: a check set of bench.capture")
    parser.add_argument("--recalls", type=int, default=100, help="for fairness: in each case")
    arguments = parser.parse_args()
    locomo, beam = datasets.read(parser, arguments)
    if arguments.part == "peer":
        if not arguments.mem0:
            parser.error("peer needs --mem0")
        locomo = locomo[-datasets.TUNING_CHATS :]
    locomo, beam = locomo[: arguments.chats], beam[: arguments.chats]

    download_models()
    if arguments.part == "compare":
        if not arguments.against:
            parser.error("compare needs --against")
        with tempfile.TemporaryDirectory() as unused:
            environment.load(unused)
            django.setup()
            importlib.import_module("bench.speed.compare").run(locomo + beam, arguments)
        return
    with Server() as server:
        environment.load(server.data_dir)
        django.setup()
        importlib.import_module(f"bench.speed.{arguments.part}").run(
            server, locomo + beam, arguments
        )


main()

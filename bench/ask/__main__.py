"""Does `ask` cite the right record and decline the rest? docs/ask.md gives the method."""

import argparse
import importlib
from pathlib import Path

from bench.stack import in_process

DEVELOPMENT_SETS = sorted(Path(__file__).with_name("data").iterdir())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.ask", description=__doc__)
    parser.add_argument(
        "folders",
        nargs="*",
        type=Path,
        default=DEVELOPMENT_SETS,
        help="each with memories.jsonl and questions.jsonl (default: the development sets)",
    )
    parser.add_argument("--misses", action="store_true", help="print the questions that failed")
    parser.add_argument("--tune", action="store_true", help="fit the weights instead of scoring")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        if not all((folder / f"{name}.jsonl").is_file() for name in ("memories", "questions")):
            parser.error(f"{folder} needs memories.jsonl and questions.jsonl")
    with in_process():
        part = importlib.import_module("bench.ask.tune" if arguments.tune else "bench.ask.score")
        part.run(arguments)


main()

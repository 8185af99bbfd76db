"""Does memory stay sharp after a year, and do the jobs scale? docs/upkeep.md gives the method."""

import argparse
import importlib

from bench.stack import in_process


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.year", description=__doc__)
    parser.add_argument("part", nargs="?", choices=("replay", "scaling"), default="replay")
    parser.add_argument("--writes", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with in_process():
        importlib.import_module(f"bench.year.{arguments.part}").run(
            arguments.writes, arguments.seed
        )


main()

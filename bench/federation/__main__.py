"""Measure the federate job: python -m bench.federation [--pairs FILE] [--sizes N N]

FILE holds one JSON object a line: `old`, `new`, and a `relation` that is duplicate, supersedes or
unrelated. Each `old` goes into one project and each `new` into another that it is linked into.
"""

import argparse
from pathlib import Path

from bench.stack import in_process


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=Path, help="labelled pairs, to measure what it finds")
    parser.add_argument("--sizes", type=int, nargs="*", default=[1_000, 10_000])
    options = parser.parse_args()
    with in_process():
        from bench.federation import measures

        if options.pairs:
            print(*measures.findings(options.pairs), sep="\n", flush=True)
        for line in measures.scaling(options.sizes):
            print(line, flush=True)


if __name__ == "__main__":
    main()

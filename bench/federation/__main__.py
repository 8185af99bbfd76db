"""Measure the federate job: python -m bench.federation [--pairs FILE] [--sizes N N]

FILE holds one JSON object a line: `old`, `new`, and a `relation` that is duplicate, supersedes or
unrelated. Each `old` goes into one project and each `new` into another that it is linked into.
"""

import argparse
import os
import tempfile
from pathlib import Path

import django

from teamlore.embedded import environment, services


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=Path, help="labelled pairs, to measure what it finds")
    parser.add_argument("--sizes", type=int, nargs="*", default=[1_000, 10_000])
    options = parser.parse_args()
    os.environ.pop("TEAMLORE_LLM_URL", None)
    os.environ.pop("TEAMLORE_LLM_MODEL", None)
    folder = environment.load(tempfile.mkdtemp(prefix="teamlore-bench-"))
    with services.running(folder, throwaway=True):
        django.setup()
        from bench.federation import measures

        measures.prepare()
        if options.pairs:
            print(*measures.findings(options.pairs), sep="\n", flush=True)
        for line in measures.scaling(options.sizes):
            print(line, flush=True)


if __name__ == "__main__":
    main()

"""Measure capture: python -m bench.capture [FOLDER]

FOLDER holds labelled sets named as in bench/capture/data, which is the default.
"""

import argparse
import os
from contextlib import nullcontext
from pathlib import Path

from bench.capture import check, extract, transcripts, update
from tests.server import Server

# Each part has PATTERN, which names its files, and measure(path, server, options) -> lines.
PARTS = {"extract": extract, "check": check, "update": update, "transcripts": transcripts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "path", nargs="?", type=Path, default=extract.OWN_SETS, help="a folder or file"
    )
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument(
        "--misses", action="store_true", help="print items; never tune to a test set"
    )
    parser.add_argument("--no-server", action="store_true", help="extraction only, in process")
    parser.add_argument("--command", help="transcripts: the careful reader, as for `lore scribe`")
    parser.add_argument(
        "--verdicts", type=Path, help="transcripts: replay the prompt hook, and judge by this file"
    )
    options = parser.parse_args()
    files = sorted(options.path.iterdir()) if options.path.is_dir() else [options.path]
    names = ["extract"] if options.no_server else options.only or list(PARTS)
    runs = [(PARTS[name], file) for name in names for file in files]
    runs = [(part, file) for part, file in runs if file.match(part.PATTERN) and file.is_file()]
    if not runs:
        parser.error(f"{options.path} holds no {' or '.join(PARTS[n].PATTERN for n in names)}")

    # With TEAMLORE_LLM_URL and its companions set, this measures that language model.
    models = {name: value for name, value in os.environ.items() if name.startswith("TEAMLORE_LLM")}
    with nullcontext() if options.no_server else Server(environment=models) as server:
        for part, file in runs:
            print(file.name, *part.measure(file, server, options), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()

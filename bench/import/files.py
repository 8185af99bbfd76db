"""How well `lore import` reads instruction files and decision records.

python -m bench.import.files FOLDER LABELS [--show]

FOLDER holds one repository in each subfolder. LABELS is JSON, with paths relative to FOLDER:
{"rules": [{file, line, borderline?}], "adrs": [{file, status, outcome, question}]}
"""

import argparse
import json
from pathlib import Path

from rich.progress import Progress

from teamlore_client import Teamlore
from teamlore_client.importers.records import MemoryFile
from teamlore_client.importers.run import import_paths
from teamlore_client.importers.upload import Uploader
from tests.server import Server

STATUSES = "active,proposed,superseded,resolved,archived"


class Recorder(Uploader):
    """Also keeps what was read, since a stored memory names only its first line."""

    files: dict[Path, MemoryFile] = {}

    def send(self, batch, report):
        if isinstance(batch[0], MemoryFile):
            self.files[batch[0].path] = batch[0]
        super().send(batch, report)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--show", action="store_true", help="print every memory, to read them")
    options = parser.parse_args()
    folder, labels = options.folder.resolve(), json.loads(options.labels.read_text("utf-8"))
    with Server() as server:
        team = server.organisation()
        scope = team.project("all")
        with Teamlore(team.url, team.token) as lore:
            uploader = Recorder(lore, scope=scope, shared=False, extract=False, agents={})
            repositories = sorted(each for each in folder.iterdir() if each.is_dir())
            quiet = Progress(disable=True)
            for report in import_paths(
                repositories, scope=scope, uploader=uploader, progress=quiet
            ):
                for problem in report.problems:
                    print(f"{report.file}: {problem.detail}")
            team.settle(seconds=900)
            if options.show:
                show(uploader.files)
            stored = list(lore.memories(scope=scope, status=STATUSES))
            score_rules(labels["rules"], folder, uploader.files, stored)
            score_decisions(labels["adrs"], lore, scope, stored)


def show(files: dict[Path, MemoryFile]) -> None:
    for path, file in files.items():
        print(f"\n{path}")
        for memory in file.memories:
            print(f"{memory.line:5} {memory.kind:10} {memory.text!r}")


def score_rules(
    labels: list[dict], folder: Path, files: dict[Path, MemoryFile], stored: list
) -> None:
    """A rule counts if a constraint or a rejection in force was made from its line."""
    rules = {
        memory["text"]
        for memory in stored
        if memory["kind"] in ("constraint", "rejection") and memory["status"] == "active"
    }

    def is_stored(label: dict) -> bool:
        file = files.get(folder / label["file"])
        memories = file.memories if file else []
        return any(m.line <= label["line"] <= m.last_line and m.text in rules for m in memories)

    for label in labels:
        if not is_stored(label):
            print(f"Missed {label['file']}:{label['line']}")
    clear = [label for label in labels if not label.get("borderline")]
    for name, chosen in (("Rules", labels), ("Rules that are not borderline", clear)):
        print(f"{name}, stored as rules: {sum(map(is_stored, chosen))} of {len(chosen)}")
    print(f"Memories: {len(stored)}, of which rules: {len(rules)}")


def score_decisions(labels: list[dict], lore: Teamlore, scope: str, stored: list) -> None:
    """The first result must be the record's memory or, if it is superseded, the one in force."""
    by_id = {memory["id"]: memory for memory in stored}
    right = 0
    for label in labels:
        own = [
            memory
            for memory in stored
            if any(each["path"].endswith(label["file"]) for each in memory["provenance"]["files"])
        ]
        current = own[0] if len(own) == 1 else None
        while current and current["superseded_by"]:
            current = by_id[current["superseded_by"]]
        first = lore.recall(label["question"], scopes=[scope])["results"][0]
        is_right = current is not None and first["id"] == current["id"]
        right += is_right
        print(f"{'First ' if is_right else 'Missed'} {label['file']} ({label['status']})")
        print(f"  labelled: {label['outcome']}\n  recalled: {first['text'][:400]!r}")
    print(f"Decision records whose memory came first: {right} of {len(labels)}")


if __name__ == "__main__":
    main()

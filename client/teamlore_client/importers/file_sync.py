"""Sends each file's memories to the server, which makes the stored ones follow the file."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from teamlore_client import BadRequest, Teamlore, TooLarge
from teamlore_client.importers import checkout
from teamlore_client.importers.records import (
    Document,
    FileReport,
    ImportedMemory,
    MemoryFile,
    Unreadable,
)
from teamlore_client.importers.unsourced import Unsourced, earlier_texts
from teamlore_client.importers.working_copy import WorkingCopy, working_copy
from teamlore_client.text import one_line
from teamlore_client.types import Record

_WHY_LEFT = {
    "edited": "left as it is, because somebody has edited it",
    "not_allowed": "no longer in the file, but you may not end it",
}


class FileSync:
    def __init__(self, lore: Teamlore, scope: str) -> None:
        self._lore = lore
        self._scope = scope
        self._unsourced = Unsourced(lore, scope)
        self._checkout = cache(working_copy)

    def send(self, file: MemoryFile, report: FileReport) -> None:
        where = self._checkout(file.path.parent)
        lines = file.text.split("\n")
        try:
            reply = self._lore.sync_file(
                where.inside(file.path),
                [_row(memory, lines, where) for memory in file.memories],
                scope=self._scope,
                repository=where.name,
                url=checkout.file_link(file.path),
                committed_at=where.committed_at,
                loaded_by=file.loaded_by,
                earlier=self._unsourced.take(file.path, file.text),
            )
        except (BadRequest, TooLarge) as error:
            raise Unreadable(f"nothing of it was imported: {error.detail}") from None
        for name in ("added", "changed", "moved", "ended", "proposed"):
            setattr(report, name, getattr(report, name) + reply[name])
        report.skipped += reply["unchanged"]
        report.left += [{**row, "why": _WHY_LEFT[row["why"]]} for row in reply["left"]]
        if reply["outdated"]:
            report.notice(None, "a newer commit was imported before, so this was left out; pull")

    def replace_memories(self, document: Document, report: FileReport) -> None:
        """End the memories that an earlier import made of what is now a document."""
        path = Path(report.file).absolute()
        if self._unsourced.has_any(path):
            self.send(MemoryFile(path, document.data.decode("utf-8", "replace")), report)

    def finish(self, paths: Sequence[Path]) -> Iterator[FileReport]:
        """End the memories of the files that are gone from these folders."""
        for folder in (path.resolve() for path in paths if path.is_dir()):
            where = self._checkout(folder)
            for inside in self._lore.imported_files(scope=self._scope, repository=where.name):
                path = where.root / inside
                if path.is_relative_to(folder) and where.has_lost(path):
                    report = FileReport(inside if where.name else str(path), format="deleted")
                    self.send(MemoryFile(path, ""), report)
                    yield report
        for memory in self._unsourced.unmatched():
            report = FileReport(str(memory["metadata"]["source_file"]))
            why = "imported earlier from a file of this name; archive it if it is out of date"
            text = one_line(memory["text"], 200)
            report.left.append({"id": memory["id"], "url": memory["url"], "text": text, "why": why})
            yield report


def _row(memory: ImportedMemory, lines: list[str], where: WorkingCopy) -> Record:
    row = {"text": memory.text, "kind": memory.kind, "line": memory.line, **memory.fields}
    if successor := row.get("successor"):
        row["successor"] = where.inside(successor)
    return row | {"quote": memory.quote, "earlier_texts": earlier_texts(memory, lines)}

"""Files that are kept whole, as documents. The server converts them."""

import hashlib
import platform
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO

from teamlore_client import BadRequest, Conflict, Forbidden, NotFound, Teamlore, TooLarge
from teamlore_client.api.documents import LARGEST_FILE
from teamlore_client.connect.project import repository_name
from teamlore_client.decoding import CHUNK
from teamlore_client.importers import checkout
from teamlore_client.importers.records import Document, FileReport, Unreadable
from teamlore_client.importers.sources import Source
from teamlore_client.importers.working_copy import working_copy
from teamlore_client.repository import Repository
from teamlore_client.transcripts import digest
from teamlore_client.types import Record

TEXT = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc")
_CONVERTED = (".html", ".htm", ".pdf", ".docx", ".doc")


def is_document(name: str) -> bool:
    path = PurePath(name.lower())
    # Word keeps a lock file beside each document that is open.
    return path.suffix in (*TEXT, *_CONVERTED) and not path.name.startswith("~$")


def read_document(source: Source, file: IO[bytes], report: FileReport) -> Document:
    """The file as it is, for the server to recognise."""
    data = bytearray()
    while piece := file.read(CHUNK):
        data += piece
        if len(data) > LARGEST_FILE:
            raise Unreadable(f"a document may be {LARGEST_FILE >> 20} MB; split it")
    return _document(source, bytes(data), report)


def text_document(source: Source, text: str, report: FileReport) -> Iterator[Document]:
    """Nothing, if the text is blank."""
    if text.strip():
        yield _document(source, text.encode(), report)
    else:
        report.notice(None, "the file is empty")


def _document(source: Source, data: bytes, report: FileReport) -> Document:
    report.format = "document"
    path = Path(source.name)
    # Outside a repository, two folders' `notes.txt` must not replace each other.
    elsewhere = f"{digest(platform.node(), str(path.resolve().parent))[:8]}/{path.name}"
    # Nor must the README.md of two repositories in one project.
    inside = checkout.path_in_repository(path)
    key = f"{repository_name(Repository(path.parent))}/{inside}" if inside else elsewhere
    name = path.name.removesuffix(".gz").removesuffix(".zst")
    return Document(_sendable(name), data, _sendable(key), checkout.file_link(path))


def _sendable(name: str) -> str:
    """A file's name need not be valid UTF-8."""
    return name.encode("utf-8", "backslashreplace").decode()


class DocumentSender:
    def __init__(self, lore: Teamlore, scope: str, *, read: bool) -> None:
        self._lore = lore
        self._scope = scope
        self._read = read

    def send(self, document: Document, report: FileReport) -> None:
        if not self._read and self._is_stored(document):
            report.skipped += 1
            return
        try:
            reply = self._lore.upload_document(
                document.data,
                name=document.name,
                key=document.key,
                source_url=document.source_url,
                scope=self._scope,
                read=self._read,
                unless_erased=True,
            )
        except (BadRequest, TooLarge, Forbidden, Conflict) as error:
            if error.code != "erased":
                raise Unreadable(error.detail.removeprefix("file: ")) from None
            report.notice(None, "its document was erased, so it was left out")
            report.skipped += 1
            return
        for warning in reply["warnings"]:
            report.notice(None, warning)
        report.skipped += reply["outcome"] == "unchanged"
        report.added += reply["outcome"] != "unchanged"
        report.waiting += reply["awaits_reading"]

    def finish(self, paths: Sequence[Path]) -> Iterator[FileReport]:
        """Remove the documents of the files that were committed in these folders, and are gone."""
        for folder in (path.resolve() for path in paths if path.is_dir()):
            where = working_copy(folder)
            prefix = f"{where.name}/"
            keys = [key for key in self._stored if key.startswith(prefix)] if where.name else []
            for key in keys:
                path = where.root / key.removeprefix(prefix)
                if path.is_relative_to(folder) and where.has_lost(path) and where.once_had(path):
                    yield self._remove(self._stored.pop(key), key.removeprefix(prefix))

    def _remove(self, row: Record, name: str) -> FileReport:
        report = FileReport(name, format="deleted")
        try:
            self._lore.remove_document(row["id"])
            report.ended += 1
        except Forbidden:
            why = "its file is gone, but you may not remove it"
            link = {"id": row["id"], "url": row["url"]}
            report.left.append({**link, "text": row["title"], "why": why})
        except NotFound:
            report.skipped += 1
        return report

    @cached_property
    def _stored(self) -> dict[str, Record]:
        return {row["key"]: row for row in self._lore.documents(scope=self._scope) if row["key"]}

    def _is_stored(self, document: Document) -> bool:
        row = self._stored.get(document.key, {})
        is_same_link = document.source_url in (None, row.get("source_url"))
        return is_same_link and row.get("sha256") == hashlib.sha256(document.data).hexdigest()

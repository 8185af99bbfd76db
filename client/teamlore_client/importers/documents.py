"""Files that are kept whole, as documents. The server converts them."""

import hashlib
import platform
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import IO

from teamlore_client import BadRequest, Conflict, Forbidden, Teamlore, TooLarge
from teamlore_client.api.documents import LARGEST_FILE
from teamlore_client.connect.project import repository_name
from teamlore_client.decoding import CHUNK
from teamlore_client.importers import checkout
from teamlore_client.importers.records import Document, FileReport, Unreadable
from teamlore_client.importers.sources import Source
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
        self._stored: dict[str, Record] | None = None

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

    def _is_stored(self, document: Document) -> bool:
        if self._stored is None:
            self._stored = {row["key"]: row for row in self._lore.documents(scope=self._scope)}
        row = self._stored.get(document.key, {})
        is_same_link = document.source_url in (None, row.get("source_url"))
        return is_same_link and row.get("sha256") == hashlib.sha256(document.data).hexdigest()

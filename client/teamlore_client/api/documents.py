import os
from pathlib import Path

from teamlore_client.calls import Call, given, listing, operation, route
from teamlore_client.errors import BadRequest, TooLarge
from teamlore_client.types import NewReading, Record

LARGEST_FILE = 32 << 20


class Documents:
    @operation
    def add_document(
        self,
        title: str,
        text: str,
        *,
        scope: str | None = None,
        subject: str | None = None,
        key: str | None = None,
        source_url: str | None = None,
        read: bool | None = None,
        idempotency_key: str | None = None,
    ) -> Call[Record]:
        """Store Markdown or text. It replaces the scope's document with the same `key`."""
        body = given(scope=scope, subject=subject, title=title, text=text)
        body |= given(key=key, source_url=source_url, read=read)
        return Call("POST", "/documents", body, idempotency_key=idempotency_key)

    @operation
    def upload_document(
        self,
        file: str | os.PathLike[str] | bytes,
        *,
        name: str | None = None,
        title: str | None = None,
        scope: str | None = None,
        subject: str | None = None,
        key: str | None = None,
        source_url: str | None = None,
        read: bool | None = None,
        unless_erased: bool | None = None,
    ) -> Call[Record]:
        """Store a Markdown, text, HTML, PDF or Word file: a path, or bytes with a `name`.

        It replaces the document with the same `key`. With `read`, it waits for a careful reader.
        """
        if not isinstance(file, bytes):
            name = name or Path(file).name
            with Path(file).open("rb") as opened:
                file = opened.read(LARGEST_FILE + 1)
        if not name:
            raise BadRequest("name: give the file's name, such as `runbook.pdf`.")
        if len(file) > LARGEST_FILE:
            raise TooLarge(f"file: it is over the limit of {LARGEST_FILE >> 20} MB.")
        query = given(name=name, title=title, scope=scope, subject=subject, key=key)
        query |= given(source_url=source_url, read=read, unless_erased=unless_erased)
        return Call("POST", "/documents/upload", file, query, repeatable=True)

    @listing
    def documents(
        self, *, scope: str | None = None, subject: str | None = None, waiting: bool = False
    ) -> Call[Record]:
        """`waiting`: those that wait for a careful reader."""
        query = {"scope": scope, "subject": subject, "waiting": waiting or None}
        return Call("GET", "/documents", query=query)

    @operation
    def document(self, id: str, *, subject: str | None = None) -> Call[Record]:
        return Call("GET", route("documents", id), query={"subject": subject})

    @operation
    def lease_document_reading(self, id: str) -> Call[NewReading | None]:
        """The next unread part, for ten minutes. Answer it with `file_reading`."""
        return Call("POST", route("documents", id, "readings"), repeatable=True)

    @operation
    def remove_document(self, id: str, *, subject: str | None = None) -> Call[Record | None]:
        """For one whose file is gone. Unlike an erased one, an import can bring it back."""
        return Call("POST", route("documents", id, "remove"), query={"subject": subject})

    @operation
    def erase_document(self, id: str, *, subject: str | None = None) -> Call[Record | None]:
        """Erase it, and the memories that were read from it."""
        return Call("DELETE", route("documents", id), query={"subject": subject})

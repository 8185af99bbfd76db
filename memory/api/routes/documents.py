"""Documents."""

from datetime import datetime
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from lorecore.errors import Invalid
from memory import access
from memory.api.endpoints import (
    PROBLEM,
    Data,
    SubjectEndpoint,
    checked_query,
    operation,
)
from memory.api.inputs import Input, Name, ScopedPaging, SubjectId, Text
from memory.api.paging import Page, each, page
from memory.api.parsing import move_if_body_is_large, read_body
from memory.api.problems import CONTENT_TYPE
from memory.api.schema import fill, reply_schema
from memory.capture.careful import documents as readings
from memory.models import Document
from memory.write.browsing import open_record
from memory.write.documents import Outcome, Stored, add_document, remove_document, upload_document
from memory.write.erasure import erase
from permissions.actor import Actor


class PlacementInput(Input):
    scope = Name(required=False)
    key = Text(required=False, help_text="A later document with this key replaces this one.")
    source_url = Text(required=False, help_text="A link to the original.")
    read = serializers.BooleanField(
        default=False, help_text="Have a careful reader look for decisions in it."
    )
    unless_erased = serializers.BooleanField(
        default=False, help_text="Refuse it if the document with this key was erased."
    )


class DocumentInput(PlacementInput):
    subject = SubjectId()
    title = Text()
    text = Text()


class UploadQuery(PlacementInput):
    name = Text(help_text="The file's name, such as `runbook.pdf`.")
    title = Text(required=False, help_text="By default its first heading, or else its name.")


class DocumentsQuery(ScopedPaging):
    waiting = serializers.BooleanField(
        default=False, help_text="Only those that wait for a careful reader."
    )


class DocumentRowShape(TypedDict):
    id: str
    url: str
    scope: str
    subject: str | None
    title: str
    key: str | None
    source_url: str | None
    format: str
    # The SHA-256 of the uploaded file. Only its uploader gets it: it would confirm a guess at a
    # secret that was redacted.
    sha256: str | None
    awaits_reading: bool
    author: str
    acting_for: str | None
    created_at: datetime
    updated_at: datetime


class StoredDocumentShape(DocumentRowShape):
    outcome: Outcome
    warnings: list[str]


class DocumentShape(DocumentRowShape):
    text: str


class Documents(SubjectEndpoint):
    def reload(self, actor: Actor, id: str) -> Data:
        return {**_present(actor, access.get_document(actor, id)), "warnings": []}

    @operation("List documents", query=DocumentsQuery)
    def get(self, actor: Actor, query: Data) -> Page[DocumentRowShape]:
        rows = access.documents(actor, access.scope_filter(actor, query.get("scope")))
        rows = (readings.waiting(rows) if query["waiting"] else rows).defer(*Document.LARGE_FIELDS)
        related = rows.select_related("scope", "author", "acting_for")
        return page(related, query, each(lambda document: _present(actor, document)))

    @operation("Store a document", body=DocumentInput, reply=StoredDocumentShape, status=(201, 200))
    def post(self, actor: Actor, body: Data) -> Response:
        return _reply(actor, add_document(actor=actor, **body))


class Upload(SubjectEndpoint):
    """The body is the file, not JSON. Sending it again changes nothing, so it keeps no receipt."""

    @extend_schema(
        summary="Store a Markdown, text, HTML, PDF or Word file as a document",
        parameters=[UploadQuery],
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses={
            201: OpenApiResponse(reply_schema(StoredDocumentShape), "Created"),
            200: OpenApiResponse(reply_schema(StoredDocumentShape), "Replaced, or unchanged"),
            ("default", CONTENT_TYPE): PROBLEM,
        },
    )
    def post(self, request: Request) -> Response:
        caller: Any = request.auth
        query = checked_query(request, UploadQuery)
        actor = self.about(caller, {}, query)
        if request.content_type.startswith("multipart/"):
            raise Invalid("Send the file itself as the body, as curl's --data-binary does.")
        move_if_body_is_large(request)
        return _reply(actor, upload_document(actor=actor, data=read_body(request), **query))


class OneDocument(SubjectEndpoint):
    def about_path(self, actor: Actor, path: dict[str, str]) -> Actor:
        return open_record(actor, Document, path["id"])

    @operation("Read a document with its text")
    def get(self, actor: Actor, id: str) -> DocumentShape:
        document = access.get_document(actor, id)
        return {**_present(actor, document), "text": document.text}

    @operation("Erase a document, and the memories read from it", status=204)
    def delete(self, actor: Actor, id: str) -> None:
        access.require_own_subject(actor, access.get_document(actor, id))
        erase.erase_document(actor=actor, document_id=id)


class RemoveDocument(SubjectEndpoint):
    @operation("Remove a document whose file is gone, until it is uploaded again", status=204)
    def post(self, actor: Actor, id: str) -> None:
        remove_document(actor=actor, document_id=id)


def _reply(actor: Actor, stored: Stored) -> Response:
    reply: StoredDocumentShape = {
        **_present(actor, stored.document),
        "outcome": stored.outcome,
        "warnings": list(stored.warnings),
    }
    return Response(reply, 201 if stored.outcome == "created" else 200)


def _present(actor: Actor, document: Document) -> DocumentRowShape:
    is_uploader = actor.principal is not None and actor.principal.id == document.author_id
    sha256 = document.file_hash if is_uploader else None
    return fill(DocumentRowShape, document, author=document.author_label, sha256=sha256 or None)

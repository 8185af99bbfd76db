"""Documents."""

from datetime import datetime

from rest_framework.response import Response
from typing_extensions import TypedDict

from memory import access
from memory.api.endpoints import Data, SubjectEndpoint, operation
from memory.api.inputs import Input, Name, ScopedPaging, SubjectId, Text
from memory.api.paging import Page, each, page
from memory.api.schema import fill
from memory.models import Document
from memory.write.browsing import open_record
from memory.write.documents import add_document
from memory.write.erasure import erase
from permissions.actor import Actor


class DocumentInput(Input):
    scope = Name(required=False)
    subject = SubjectId()
    title = Text()
    text = Text()


class DocumentRowShape(TypedDict):
    id: str
    url: str
    scope: str
    subject: str | None
    title: str
    author: str
    acting_for: str | None
    created_at: datetime


class DocumentShape(DocumentRowShape):
    text: str


class Documents(SubjectEndpoint):
    def reload(self, actor: Actor, id: str) -> DocumentRowShape:
        return _present(access.get_document(actor, id))

    @operation("List documents", query=ScopedPaging)
    def get(self, actor: Actor, query: Data) -> Page[DocumentRowShape]:
        rows = access.documents(actor, access.scope_filter(actor, query.get("scope"))).defer("text")
        return page(rows.select_related("scope", "author", "acting_for"), query, each(_present))

    @operation("Store a document", body=DocumentInput, reply=DocumentRowShape, status=(201, 200))
    def post(self, actor: Actor, body: Data) -> Response:
        document, is_new = add_document(actor=actor, **body)
        return Response(_present(document), 201 if is_new else 200)


class OneDocument(SubjectEndpoint):
    def about_path(self, actor: Actor, path: dict[str, str]) -> Actor:
        return open_record(actor, Document, path["id"])

    @operation("Read a document with its text")
    def get(self, actor: Actor, id: str) -> DocumentShape:
        document = access.get_document(actor, id)
        return {**_present(document), "text": document.text}

    @operation("Erase a document", status=204)
    def delete(self, actor: Actor, id: str) -> None:
        access.require_own_subject(actor, access.get_document(actor, id))
        erase.erase_document(actor=actor, document_id=id)


def _present(document: Document) -> DocumentRowShape:
    return fill(DocumentRowShape, document, author=document.author_label)

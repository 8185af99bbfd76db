"""A scope's documents, the form that uploads one, and a document's own page."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.db.models import F
from django.db.models.functions import Coalesce, Left, Length, Substr
from django.urls import reverse

from dashboard.forms import Form
from dashboard.pages import Context, Outcome, Page, action
from dashboard.views.memories import RELATED
from dashboard.views.scopes import ScopePage
from lorecore import limits
from memory import access
from memory.models import Document, DocumentFormat, Status
from memory.text.sections import PAGE_BREAK
from memory.write.documents import upload_document
from memory.write.erasure import erase
from memory.write.erasure.document_citations import read_only_from
from permissions import directory
from permissions.names import as_ids
from permissions.roles import Role

DOCUMENT_PAGE = 50_000
DONE = {
    "created": "The document was added.",
    "replaced": "The document replaced the earlier one of that name.",
    "unchanged": "This document is already here.",
}


class UploadForm(Form):
    file = forms.FileField(
        help_text=f"Markdown, text, HTML, PDF or Word (.docx), up to {limits.FILE_BYTES >> 20} MB. "
        "It replaces a file of the same name that was uploaded here."
    )
    read = forms.BooleanField(
        required=False,
        label="Have a careful reader look for decisions in it",
        help_text="The server's language model reads it, if it has one. Otherwise run lore scribe.",
    )


class PassageForm(Form):
    start = forms.IntegerField(min_value=0, max_value=limits.DOCUMENT)
    end = forms.IntegerField(min_value=0, max_value=limits.DOCUMENT)


class Documents(ScopePage):
    template = "scopes/documents.html"
    tab = "documents"

    def context(self) -> Context:
        rows = access.documents(self.actor).filter(scope=self.scope).select_related(*RELATED)
        newest = rows.order_by(Coalesce("replaced_at", "created_at").desc(), "id")
        return {"shown": self.paged(newest.defer(*Document.LARGE_FIELDS))}

    def form(self, name: str, data: Any = None) -> Form:
        return UploadForm(data, name=name, files=None if data is None else self.request.FILES)

    @action(UploadForm)
    def upload(self, file: UploadedFile, read: bool) -> Outcome:
        document, outcome, warnings = upload_document(
            actor=self.actor,
            scope=self.scope.label,
            name=str(file.name),
            data=file.read(),
            # A repository's files are keyed by their paths, and a README from here is another file.
            key=f"uploads/{file.name}",
            read=read,
        )
        for warning in warnings:
            messages.warning(self.request, warning)
        return self.done(DONE[outcome], to=reverse("document", args=[document.id]))


class DocumentPage(Page):
    template = "sources/document.html"

    def load(self, id: str) -> None:
        self.rows = access.documents(self.actor).filter(id__in=as_ids(id))
        described = self.rows.defer("text").annotate(
            length=Length("text"), problem=F("reading__problem")
        )
        self.document: Any = directory.one(described.select_related(*RELATED), "such document")
        self.section = self.document.scope.label

    def context(self) -> Context:
        document = self.document
        parts = self.paged(range(document.length), DOCUMENT_PAGE)
        start = max(parts.start_index() - 1, 0)
        text = self._between(start, parts.end_index())
        passage = self.filters(PassageForm)
        return {
            "document": document,
            "parts": parts,
            "text": text,
            "pages": self._pages(text, start),
            "passage": not passage.errors and self._between(**passage.cleaned_data),
            "section": not passage.errors and document.section_at(passage.cleaned_data["start"]),
            "may_erase": self.may_erase,
        }

    @property
    def may_erase(self) -> bool:
        is_own = self.person.id in (self.document.author_id, self.document.acting_for_id)
        return self.actor.role_on(self.document.scope) >= (Role.WRITER if is_own else Role.ADMIN)

    @action()
    def erase(self) -> Outcome:
        noted = access.memories(self.actor).filter(read_only_from([self.document.id]))
        texts = noted.exclude(status=Status.ERASED).order_by("created_at", "id")
        self.require_confirmation(
            "Erase these memories for good, together with the document?",
            list(texts.values_list(Left("text", 200), flat=True)) if self.may_erase else [],
            button="Erase for good",
        )
        erase.erase_document(actor=self.actor, document_id=self.document.id)
        scope = reverse("scope", args=[self.document.scope.label])
        return self.done("The document was erased.", to=scope)

    def _between(self, start: int, end: int) -> str:
        """Only this part leaves the database, since a document may be megabytes long."""
        part = Substr("text", max(start, 0) + 1, min(max(end - start, 0), DOCUMENT_PAGE))
        return self.rows.values_list(part, flat=True).first() or ""

    def _pages(self, text: str, start: int) -> list[tuple[str, str]]:
        """The label and the text of each page of a PDF. Any other text is one page."""
        if self.document.format != DocumentFormat.PDF:
            return [("", text)]
        pages = []
        for page in text.split(PAGE_BREAK):
            pages.append((self.document.section_at(start), page))
            start += len(page) + len(PAGE_BREAK)
        return pages

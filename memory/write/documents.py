"""Keeping documents, to be searched as evidence."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from lorecore import limits, long_work
from lorecore.errors import Conflict, Forbidden, Invalid
from lorecore.long_work import Line
from memory import access, wakeups
from memory.conversion.service import convert
from memory.models import Document, DocumentFormat
from memory.models.sources import key_or_erased
from memory.search import index
from memory.text.sections import title_in
from memory.write import document_notes, locks
from memory.write.drafts import check_subject
from memory.write.erasure import erase
from memory.write.redaction import redact
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience, Scope
from permissions.roles import Role

Outcome = Literal["created", "replaced", "unchanged"]


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where a document goes, and what is to be done with it."""

    scope: str | None = None
    # A later document with the same key replaces this one.
    key: str = ""
    source_url: str = ""
    # Have a careful reader look for decisions in it.
    read: bool = False
    # Refuse it if a document with this key was erased. Imports set it.
    unless_erased: bool = False


class Stored(NamedTuple):
    document: Document
    outcome: Outcome
    warnings: tuple[str, ...] = ()


def upload_document(
    *, actor: Actor, name: str, data: bytes, title: str = "", **placement: Any
) -> Stored:
    """Convert a file and store its text. A file that is already stored is not converted again."""
    place = Placement(**placement)
    target = _authorise(actor, place)
    limits.check_size("name", len(name), limits.DOCUMENT_KEY)
    file_hash = hashlib.sha256(data).hexdigest()
    same = _under_key(actor, target, place).filter(file_hash=file_hash, erased_at=None)
    if (
        place.key
        and (known := same.defer(*Document.LARGE_FIELDS).first())
        and title in ("", known.title)
    ):
        with transaction.atomic():
            locks.lock(_lock_name(target, actor.subject, place.key))
            if same.exists():
                return Stored(_keep(actor, known, place), "unchanged")
    converted = convert(name, data)
    stored = _store(
        actor,
        target,
        place,
        title=title,
        fallback_title=PurePosixPath(name.replace("\\", "/")).name,
        text=converted.text,
        columns={"format": converted.format, "file_hash": file_hash},
    )
    return stored._replace(warnings=tuple(converted.warnings))


def add_document(
    *,
    actor: Actor,
    title: str,
    text: str,
    imported: Mapping[str, Any] | None = None,
    **placement: Any,
) -> Stored:
    """Store Markdown. Without a key, a repeated title and text is stored only once.

    `imported` holds the columns from an export. An import does not undo an erasure.
    """
    place = Placement(**placement)
    columns = {"format": DocumentFormat.MARKDOWN, "file_hash": ""}
    target = _authorise(actor, place)
    return _store(actor, target, place, title=title, text=text, columns=columns, imported=imported)


@transaction.atomic
def remove_document(*, actor: Actor, document_id: UUID | str) -> None:
    """Drop a document whose file is gone. Unlike an erased one, it comes back with its file.

    What was read from it ends as if its passages had been deleted.
    """
    found = access.get_document(actor, document_id)
    access.get_scope(actor, found.scope.label, need=Role.WRITER)
    access.require_own_subject(actor, found)
    if not found.key:
        raise Conflict("Only a document with a key follows a file. Erase this one.")
    locks.lock(_lock_name(found.scope, found.subject, found.key))
    if document := _locked(access.documents(actor).filter(id=found.id).select_related("scope")):
        _require_may_change(actor, document, "remove")
        old_text, document.text = document.text, ""
        document_notes.follow_replacement(document, old_text, read=False)
        erase.empty_documents([document], key="", content_hash="")
        events.record(actor, "document.removed", Audience.DOCUMENT, [document])


def check_source_url(url: str) -> None:
    """It becomes a link in a page, so it must not be a script."""
    limits.check_size("source_url", len(url), limits.URL)
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if url and not (url.startswith(("http://", "https://")) and parts.hostname):
        raise Invalid("source_url: give an address that starts with http:// or https://.")
    if "@" in parts.netloc or redact(url) != url:
        raise Invalid("source_url: leave passwords and tokens out of it.")


def _authorise(actor: Actor, place: Placement) -> Scope:
    target = access.get_scope(actor, place.scope, need=Role.WRITER)
    check_subject(actor.subject)
    limits.check_size("key", len(place.key), limits.DOCUMENT_KEY)
    if redact(place.key) != place.key:
        raise Invalid("key: leave passwords and tokens out of it.")
    check_source_url(place.source_url)
    if place.read and actor.subject:
        raise Invalid("read: a subject's documents are not read, since nobody reviews their notes.")
    if place.unless_erased:
        known = list(_under_key(actor, target, place).values_list("erased_at", flat=True))
        if known and all(known):
            raise Conflict("The document with this key was erased.", code="erased")
    return target


def _may_change(actor: Actor, document: Document) -> bool:
    """A document keeps no history, so what an agent does to a person's could not be undone."""
    return actor.is_person or not (document.author and document.author.is_person)


def _require_may_change(actor: Actor, document: Document, to: str) -> None:
    if not _may_change(actor, document):
        raise Forbidden(
            f"A person uploaded this document, so an agent may not {to} it.", code="lower_authority"
        )


def _under_key(actor: Actor, target: Scope, place: Placement) -> QuerySet[Document]:
    """Erased ones included."""
    keys = key_or_erased(target, place.key) if place.key else []
    known = access.documents(actor, erased=True).select_related("scope")
    return known.filter(scope=target, subject=actor.subject, key__in=keys)


def _store(
    actor: Actor,
    target: Scope,
    place: Placement,
    *,
    title: str,
    text: str,
    columns: Mapping[str, Any],
    fallback_title: str = "",
    imported: Mapping[str, Any] | None = None,
) -> Stored:
    long_work.move_if(Line.WRITE, lambda: len(text) > long_work.MOST_CHARACTERS)
    text = _redacted("text", text, limits.DOCUMENT)
    if not text.strip():
        raise Invalid("text: a document needs some text.")
    title = _redacted("title", title, limits.TITLE)
    title = title or title_in(text, columns["format"]) or redact(fallback_title)[: limits.TITLE]
    hashed = hashlib.sha256(f"{target.id}{actor.subject}\0{title}\0{text}".encode())
    content = {"title": title, "text": text, "content_hash": hashed.hexdigest(), **columns}
    with transaction.atomic():
        locks.lock(_lock_name(target, actor.subject, place.key or hashed.hexdigest()))
        keyed = _under_key(actor, target, place).filter(erased_at=None)
        if imported is None and (old := _locked(keyed)):
            return _replace(actor, old, place, content)
        if imported is not None or not place.key:
            alike = access.documents(actor, erased=imported is not None).filter(
                scope=target, subject=actor.subject, content_hash=hashed.hexdigest()
            )
            if place.key:
                alike = alike.filter(key__in=["", *key_or_erased(target, place.key)])
            if original := alike.select_related("scope").first():
                return Stored(original if imported else _keep(actor, original, place), "unchanged")
        document = Document(
            scope=target,
            subject=actor.subject,
            # An export never replaces a document.
            key="" if imported and keyed.exists() else place.key,
            source_url=place.source_url,
            awaits_reading=place.read,
            **content | dict(imported or {}),
            **actor.attribution,
        )
        _publish(actor, document, is_new=True)
    return Stored(document, "created")


def _redacted(field: str, value: str, limit: int) -> str:
    limits.check_size(field, len(value), limit)
    value = redact(value)
    # Check again: the redaction mark can be longer than the secret that it replaces.
    limits.check_size(field, len(value), limit)
    return value


def _lock_name(target: Scope, subject: str, name: str) -> bytes:
    return hashlib.sha256(f"{target.id}{subject}\0{name}".encode()).digest()


def _locked(documents: QuerySet[Document]) -> Document | None:
    """Indexing may be slow, so the scope is locked only if the document may have memories."""
    with_notes = documents.filter(Q(awaits_reading=True) | Q(citations__isnull=False))
    locks.lock_scopes(with_notes.values_list("scope", flat=True))
    return documents.select_for_update(no_key=True, of=["self"]).order_by("created_at").first()


def _replace(actor: Actor, document: Document, place: Placement, content: Mapping) -> Stored:
    if document.content_hash == content["content_hash"]:
        Document.objects.filter(id=document.id).update(file_hash=content["file_hash"])
        document.file_hash = content["file_hash"]
        return Stored(_keep(actor, document, place), "unchanged")
    _require_may_change(actor, document, "replace")
    old_text = document.text
    changes = {**content, **actor.attribution, "first_author": None, "replaced_at": timezone.now()}
    for name, value in changes.items():
        setattr(document, name, value)
    document.source_url = place.source_url or document.source_url
    document_notes.follow_replacement(document, old_text, read=place.read)
    _publish(actor, document, is_new=False)
    return Stored(document, "replaced")


def _keep(actor: Actor, document: Document, place: Placement) -> Document:
    """The text is the same, but the caller may have given a new link or asked for a reading."""
    row = Document.objects.filter(id=document.id, erased_at=None)
    if place.source_url not in ("", document.source_url) and _may_change(actor, document):
        document.source_url = place.source_url
        row.update(source_url=place.source_url)
    if place.read:
        document_notes.request_reading(document)
    return document


def _publish(actor: Actor, document: Document, *, is_new: bool) -> None:
    document.find_sections()
    document.save(force_insert=is_new)
    index.add_document(document)
    event = "document.created" if is_new else "document.updated"
    events.record(actor, event, Audience.DOCUMENT, [document])
    wakeups.after_commit("embed")

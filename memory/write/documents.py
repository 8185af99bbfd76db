"""Keeping documents, to be searched as evidence."""

import hashlib
from collections.abc import Mapping
from typing import Any

from django.db import transaction

from lorecore import limits
from lorecore.errors import Invalid
from memory import access, wakeups
from memory.models import Document
from memory.search import index
from memory.write import locks
from memory.write.drafts import check_subject
from memory.write.redaction import redact
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience
from permissions.roles import Role


def add_document(
    *,
    actor: Actor,
    title: str,
    text: str,
    scope: str | None = None,
    imported: Mapping[str, Any] | None = None,
) -> tuple[Document, bool]:
    """Return the document and whether it is new. A repeated title and text is stored only once.

    `imported` holds the columns from an export. An import does not undo an erasure.
    """
    target = access.get_scope(actor, scope, need=Role.WRITER)
    limits.check_size("text", len(text), limits.DOCUMENT)
    limits.check_size("title", len(title), limits.TITLE)
    title, text = redact(title), redact(text)
    # Check again: the redaction mark can be longer than the secret that it replaces.
    limits.check_size("text", len(text), limits.DOCUMENT)
    limits.check_size("title", len(title), limits.TITLE)
    if not text.strip():
        raise Invalid("text: a document needs some text.")
    subject = check_subject(actor.subject)
    hashed = hashlib.sha256(f"{target.id}{subject}\0{title}\0{text}".encode())
    with transaction.atomic():
        locks.lock(hashed.digest())
        same = {"scope": target, "subject": subject, "content_hash": hashed.hexdigest()}
        if original := access.documents(actor, erased=imported is not None).filter(**same).first():
            return original, False
        document = Document.objects.create(
            title=title, text=text, **same, **actor.attribution, **imported or {}
        )
        index.add_document(document)
        events.record(actor, "document.created", Audience.DOCUMENT, [document])
        wakeups.after_commit("embed")
    return document, True

"""Keeps the memories that a careful reader took from a document in step with that document."""

import os
from uuid import UUID

from django.db.models import Exists, OuterRef
from django.db.models.functions import Length

from memory import access
from memory.models import Authority, Document, DocumentCitation, Memory, Status
from memory.models.memories import Withdrawal
from memory.write import lifecycle
from memory.write.commit import commit
from memory.write.erasure.document_citations import move_citations
from permissions.actor import Actor

JOB = "read"


def request_reading(document: Document) -> None:
    """Mark it for a careful reader, unless all of it has been read."""
    unread = Document.objects.filter(id=document.id, erased_at=None, read_until__lt=Length("text"))
    document.awaits_reading = bool(unread.update(awaits_reading=True))


def mark_read(document: Document, *, until: int) -> None:
    document.read_until, document.awaits_reading = until, until < len(document.text)
    document.save(update_fields=["read_until", "awaits_reading"])


def cite(memory: Memory, document: Document, span: tuple[int, int]) -> None:
    DocumentCitation.objects.create(memory=memory, document=document, start=span[0], end=span[1])


def cited_spans(document: Document) -> list[tuple[int, int]]:
    return list(DocumentCitation.objects.filter(document=document).values_list("start", "end"))


def follow_replacement(document: Document, old_text: str, *, read: bool) -> None:
    """Call with the new text set, and before saving. Only what changed is left to be read."""
    same = len(os.path.commonprefix([old_text, document.text]))  # noqa: RUF071
    if same < document.read_until:
        document.read_until = max(document.text.rfind("\n\n", 0, same), 0)
    has_unread = document.read_until < len(document.text)
    document.awaits_reading = (read or document.awaits_reading) and has_unread
    if lost := move_citations(document, old_text):
        _withdraw(document, lost)


def _withdraw(document: Document, memory_ids: set[UUID]) -> None:
    """Archive those that nothing supports any more. What a person has confirmed or pinned stays."""
    job = Actor.for_job(JOB, document.scope, system=True)
    quoted = DocumentCitation.objects.filter(memory=OuterRef("id"), end__gt=0)
    for memory in access.memories(job).filter(
        ~Exists(quoted),
        id__in=memory_ids,
        provenance__via="document",
        authority=Authority.EXTERNAL,
        status__in=[Status.ACTIVE, Status.PROPOSED],
        pinned=False,
    ):
        replaced = list(access.memories(job).filter(superseded_by=memory, status=Status.SUPERSEDED))
        provenance = memory.provenance | {"withdrawn": Withdrawal.BY_SOURCE.value}
        commit(memory, actor=job, action="archived", status=Status.ARCHIVED, provenance=provenance)
        for old in replaced:
            lifecycle.bring_back(job, old)

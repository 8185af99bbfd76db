"""What becomes of the citations of a document when its text changes or is erased."""

import re
from collections.abc import Iterable
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from memory.models import Document, DocumentCitation


def move_citations(document: Document, old_text: str) -> set[UUID]:
    """Find each cited passage in the new text. Returns the memories that lost one.

    The citation of a lost passage is kept, with no length, so that erasing the document still
    reaches its memory.
    """
    citations = list(DocumentCitation.objects.filter(document=document, end__gt=0))
    for citation in citations:
        passage = old_text[citation.start : citation.end]
        if document.text.startswith(passage, citation.start):
            continue
        # The lines may have been wrapped anew.
        found = re.search(r"\s+".join(map(re.escape, passage.split())), document.text)
        citation.start, citation.end = found.span() if found else (0, 0)
    DocumentCitation.objects.bulk_update(citations, ["start", "end"], batch_size=500)
    return {citation.memory_id for citation in citations if not citation.end}


def read_only_from(document_ids: Iterable[UUID]) -> Q:
    """Matches the memories that were taken from these documents, and that no other one supports."""
    ids = list(document_ids)
    cited = DocumentCitation.objects.filter(document__in=ids)
    others = DocumentCitation.objects.filter(memory=OuterRef("id"), end__gt=0)
    is_supported = Exists(others.exclude(document__in=ids))
    return Q(~is_supported, id__in=cited.values("memory"), provenance__via="document")

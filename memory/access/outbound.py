"""The records that may not be sent to a model outside the server, whoever asks."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Q

from memory.models import Citation, Document, Memory, Message, Status
from memory.models.memories import kept_private_by_capture


def unsendable(ids: Sequence[UUID]) -> set[UUID]:
    """Those of these memories, messages and documents that must stay on the server."""
    # A memory that is only as private as its conversation may go where the conversation goes.
    restricted = Q(restricted=True) & ~kept_private_by_capture()
    memories = Memory.objects.filter(restricted | Q(status=Status.ERASED), id__in=ids)
    # A message that a restricted memory quotes holds that memory's words.
    quoted = Citation.objects.filter(message__in=ids, memory__restricted=True, memory__job="")
    messages = Message.objects.filter(
        Q(erased=True)
        | Q(conversation__scope__outside_models=False)
        | Q(id__in=quoted.exclude(kept_private_by_capture("memory__")).values("message")),
        id__in=ids,
    )
    documents = Document.objects.filter(id__in=ids).exclude(erased_at=None)
    found = memories.values_list("id").union(
        messages.values_list("id"), documents.values_list("id")
    )
    return {record_id for (record_id,) in found}

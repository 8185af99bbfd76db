"""Who wrote the words that a memory has now, where that is not its first author."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q
from django.db.models.fields.json import KT

from memory.access.records import revisions_of
from memory.models import Memory, Revision
from permissions.actor import Actor


def rewrites(actor: Actor, shown: Sequence[Memory]) -> dict[UUID, Revision]:
    """The revision that first had the present text. So putting back earlier words signs nothing.

    For memories that have passed the gate. History that the actor may not read tells them nothing.
    """
    other_words_before = (
        Revision.objects.filter(memory=OuterRef("memory"), version=OuterRef("version") - 1)
        .alias(words=KT("snapshot__text"))
        .filter(words__isnull=False)
        .exclude(words=OuterRef("memory__text"))
    )
    firsts = (
        revisions_of(actor, shown)
        .alias(words=KT("snapshot__text"))
        .filter(memory__in=shown, memory__version__gt=1, words=F("memory__text"))
        .filter(Q(version=1) | Exists(other_words_before))
        .order_by("memory", "version")
        .distinct("memory")
        .select_related("author", "acting_for")
        .defer("snapshot")
    )
    by_id = {memory.id: memory for memory in shown}
    return {
        one.memory_id: one
        for one in firsts
        if one.version > 1 and one.author_id not in (None, by_id[one.memory_id].author_id)
    }

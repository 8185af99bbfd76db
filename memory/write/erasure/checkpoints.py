"""Finds the checkpoints that an erasure must include. They are kept in their savers' own scopes."""

import re
from collections.abc import Collection
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Right

from memory.kinds import Kind
from memory.models import Memory, Status
from permissions.models import Organisation, Scope

ID_LENGTH = 36
PART = re.compile(r"\n[^:\n]{1,200}: ")


def saved_with(organisation: Organisation, conversation_ids: Collection[UUID]) -> QuerySet[Memory]:
    with_ids = _checkpoints(organisation.id).alias(conversation=Right("key", ID_LENGTH))
    return with_ids.filter(conversation__in=list(map(str, conversation_ids)))


def saved_in(scope: Scope) -> QuerySet[Memory]:
    """The checkpoints that were saved during work in this scope."""
    return _checkpoints(scope.organisation_id).filter(key__startswith=f"checkpoint/{scope.label}/")


def parts_of(text: str) -> list[str]:
    """A checkpoint's task, topic and notes, without the heading and labels that Teamlore adds."""
    _, *parts = PART.split(text)
    return parts


def _checkpoints(organisation_id: UUID) -> QuerySet[Memory]:
    return Memory.objects.filter(
        scope__organisation=organisation_id,
        kind=Kind.EPISODE,
        provenance__form="checkpoint",
    ).exclude(status=Status.ERASED)

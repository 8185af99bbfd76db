"""Stores memories together with their revisions, index rows, events and wake-ups."""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import F
from django.utils import timezone

from memory import queues, wakeups
from memory.models import Memory, Revision
from memory.models.sources import SUBJECT_LABEL
from memory.search import index
from memory.text import code_references
from memory.text.entities import entity_keys
from memory.text.normalising import normalised
from memory.write import linked_projects
from memory.write.drafts import COLUMNS
from memory.write.sessions import session_id
from permissions import events
from permissions.actor import Actor
from permissions.models import Audience

SNAPSHOT = (*COLUMNS, "status", "authority", "correction")


def derived_columns(memory: Memory) -> dict[str, Any]:
    words = " ".join(normalised("NFC", memory.text).casefold().split())
    # Hash a subject like Mem0's `user_id` label, so that a repeat is found through any API.
    labels = {**memory.labels, SUBJECT_LABEL: memory.subject} if memory.subject else memory.labels
    identity = [str(memory.scope_id), memory.kind, memory.key, labels, words.rstrip(".。")]
    cited = code_references.of_memory(memory) if memory.sightings else []
    return {
        "content_hash": hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest(),
        "entity_keys": entity_keys(memory.entities, memory.relation),
        **code_references.columns(cited, memory.sightings),
    }


def assign(memory: Memory, values: dict[str, Any]) -> Memory:
    for name, value in values.items():
        setattr(memory, name, value)
    return memory


def insert(actor: Actor, memories: Sequence[Memory], history: Sequence[Revision] = ()) -> None:
    """`history` holds the earlier revisions of imported memories."""
    if memories:
        for memory in memories:
            memory.bulk |= len(memories) > queues.MOST_LIVE
        Memory.objects.bulk_create(memories)
        Revision.objects.bulk_create(history)
        _record(actor, memories, "created")


def update(actor: Actor, memories: Sequence[Memory], action: str, changes: dict[str, Any]) -> None:
    """Give each the same changes and its next version. The caller holds their scopes' locks."""
    if not memories:
        return
    linked_projects.announce_withdrawals(actor, memories, changes)
    changes = {**changes, "updated_at": timezone.now()}
    if "unreconciled" in changes:
        changes["bulk"] = len(memories) > queues.MOST_LIVE
    # Only the named columns are written, because use is counted without the scope's lock.
    rows = Memory.objects.filter(id__in=[memory.id for memory in memories])
    rows.update(version=F("version") + 1, **changes)
    for memory in memories:
        memory.version += 1
        assign(memory, changes)
    _record(actor, memories, action)


def _as_kept(value: Any) -> Any:
    """Truncate a time to milliseconds, so that a snapshot is the same after export and import."""
    if isinstance(value, datetime):
        return value.replace(microsecond=value.microsecond // 1000 * 1000)
    return value


def _record(actor: Actor, memories: Sequence[Memory], action: str) -> None:
    revisions = (
        Revision(
            memory=memory,
            version=memory.version,
            action=action,
            snapshot={name: _as_kept(getattr(memory, name)) for name in SNAPSHOT},
            at=memory.updated_at,
            session=session_id(actor, memory.subject),
            **actor.attribution,
        )
        for memory in memories
    )
    # An imported memory may have brought the revision of its present version.
    Revision.objects.bulk_create(revisions, ignore_conflicts=action == "created")
    if action == "erased":
        index.remove(memories=memories)
    else:
        index.add_memories(memories)
        wakeups.after_commit("embed")
    if any(memory.unreconciled for memory in memories):
        wakeups.after_commit("reconcile")
    events.record(actor, f"memory.{action}", Audience.MEMORY, memories)

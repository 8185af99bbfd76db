"""Exact duplicates. Anything fuzzier needs a judge, and is left to reconciling."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from memory import access
from memory.entities import entity_keys
from memory.models import Authority, Memory, Status
from memory.write import authority
from memory.write.commit import commit
from memory.write.drafts import check_sizes, check_window
from permissions.actor import Actor

# Two memories with one text are still two if they differ in any of these.
DISTINGUISHING = ("body", "valid_from", "valid_until", "due_at")
# What a repeat can fill in where the first left it empty.
FILLABLE = ("reason", "relation", "topic", "pinned", *DISTINGUISHING)
LISTS = ("alternatives", "entities", "tags")


class Twins:
    """The stored memories that share a digest with any of a batch, read in one query."""

    def __init__(self, actor: Actor, batch: Sequence[Memory]) -> None:
        self.actor = actor
        self.by_digest: dict[str, list[Memory]] = defaultdict(list)
        stored = access.memories(actor).filter(
            scope_id=batch[0].scope_id, digest__in=[memory.digest for memory in batch]
        )
        for memory in stored.order_by("-published", "created_at"):
            self.add(memory)

    def add(self, memory: Memory) -> None:
        self.by_digest[memory.digest].append(memory)

    def was_erased(self, memory: Memory) -> bool:
        return any(twin.status == Status.ERASED for twin in self.by_digest[memory.digest])

    def of(self, memory: Memory) -> Memory | None:
        if memory.verbatim:
            return None
        matches = (twin for twin in self.by_digest[memory.digest] if self._same(memory, twin))
        return next(matches, None)

    def _same(self, new: Memory, old: Memory) -> bool:
        if old.subject != new.subject:
            return False
        if old.verbatim or old.restricted != new.restricted or not _still_stands(new, old):
            return False
        for name in DISTINGUISHING:
            values = (getattr(new, name), getattr(old, name))
            if all(values) and values[0] != values[1]:
                return False
        if new.restricted:
            return access.same_audience(self.actor, new).filter(id=old.id).exists()
        return True


def absorb(actor: Actor, twin: Memory, repeat: Memory) -> None:
    """Keep what the repeat adds. Repeating raises no confidence, but a person's word counts."""
    if twin.status == Status.SUPERSEDED or (twin.published and not repeat.published):
        return
    gain = Authority.rank(repeat.authority) - Authority.rank(twin.authority)
    if gain < 0:
        return
    changes: dict[str, Any] = {
        name: getattr(repeat, name)
        for name in FILLABLE
        if getattr(repeat, name) and not getattr(twin, name)
    }
    for name in LISTS:
        if added := [item for item in getattr(repeat, name) if item not in getattr(twin, name)]:
            changes[name] = [*getattr(twin, name), *added]
    if repeat.metadata.keys() - twin.metadata.keys():
        changes["metadata"] = {**repeat.metadata, **twin.metadata}
    # Together they must still be a memory that could be written, or its export would not import.
    check_sizes(changes)
    check_window(twin.valid_from or repeat.valid_from, twin.valid_until or repeat.valid_until)
    if changes.keys() & {"entities", "relation"}:
        changes["entity_keys"] = entity_keys(
            changes.get("entities", twin.entities), changes.get("relation", twin.relation)
        )
    if gain > 0:
        changes.update(authority.stamp(actor, repeat.authority))
    if changes:
        commit(twin, actor=actor, action="updated", **changes)


def _still_stands(new: Memory, old: Memory) -> bool:
    if old.status == Status.PROPOSED:
        return not new.published and old.author_id == new.author_id
    if old.status == Status.SUPERSEDED:
        # The same history, sent again.
        return old.occurred_at == new.occurred_at
    has_lapsed = old.valid_until is not None and old.valid_until <= timezone.now()
    return old.status == Status.ACTIVE and (not has_lapsed or old.valid_until == new.valid_until)

"""Exact duplicates. Anything fuzzier needs a judge, and is left to reconciling."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from memory import access
from memory.kinds import RULES
from memory.models import Authority, Citation, Memory, Status
from memory.text import globs, spelling
from memory.text.entities import entity_keys
from memory.write import authority, entities, supersession
from memory.write.commit import commit
from memory.write.drafts import check_sizes, check_window
from memory.write.files import sources
from permissions.actor import Actor

# Memories with the same text are not duplicates if they differ in any of these.
DISTINGUISHING = ("reason", "relation", "body", "valid_from", "valid_until", "due_at")
# A repeat fills these in where the original left them empty.
FILLABLE = ("topic", "pinned", *DISTINGUISHING)
LISTS = ("alternatives", "tags")


class Duplicates:
    """The stored memories that share a content hash with any in a batch, read in one query."""

    def __init__(self, actor: Actor, batch: Sequence[Memory]) -> None:
        self.actor = actor
        self.by_hash: dict[str, list[Memory]] = defaultdict(list)
        stored = access.memories(actor).filter(
            scope_id=batch[0].scope_id, content_hash__in=[memory.content_hash for memory in batch]
        )
        for memory in stored.order_by("-published", "created_at"):
            self.add(memory)

    def add(self, memory: Memory) -> None:
        self.by_hash[memory.content_hash].append(memory)

    def was_erased(self, memory: Memory) -> bool:
        return any(
            original.status == Status.ERASED for original in self.by_hash[memory.content_hash]
        )

    def of(self, memory: Memory) -> Memory | None:
        if memory.verbatim:
            return None
        matches = (
            original
            for original in self.by_hash[memory.content_hash]
            if self._same(memory, original)
        )
        return next(matches, None)

    def was_put_away(self, memory: Memory) -> bool:
        """Whether an agent is repeating what a person declined, archived or lifted."""
        if not _is_an_agents_word(memory) or self.of(memory):
            return False
        ended = [
            old
            for old in self._alike(memory)
            if old.status == Status.ARCHIVED
            or (old.status == Status.RESOLVED and old.kind in RULES)
        ]
        if not ended:
            return False
        history = access.revisions_of(self.actor, ended).exclude(action="updated")
        latest = history.order_by("memory", "-version").distinct("memory").select_related("author")
        return any(one.author and one.author.is_person and not one.job for one in latest)

    def awaits_review(self, memory: Memory) -> bool:
        """Whether an agent is repeating external text that nobody has approved yet."""
        return _is_an_agents_word(memory) and any(
            old.status == Status.PROPOSED and old.authority == Authority.EXTERNAL
            for old in self._alike(memory)
        )

    def overruling(self, memory: Memory) -> Memory | None:
        """The memory that superseded this same text earlier, if any. Keyed memories have none."""
        replaced = [
            old
            for old in self._alike(memory)
            if old.status == Status.SUPERSEDED and globs.are_same(old.paths, memory.paths)
        ]
        if memory.key or not memory.published or not replaced:
            return None
        last = max(replaced, key=lambda old: old.updated_at)
        current = supersession.current_successor(self.actor, last)
        if current is None or current.said_at >= memory.occurred_at or _rewords(current, last):
            return None
        return None if spelling.is_repeat(current.text, memory.text) else current

    def _alike(self, memory: Memory) -> list[Memory]:
        """The unrestricted memories with the same text, in any status."""
        if memory.verbatim or memory.restricted:
            return []
        return [
            old
            for old in self.by_hash[memory.content_hash]
            if (old.subject, old.restricted, old.verbatim) == (memory.subject, False, False)
            and spelling.is_repeat(old.text, memory.text)
        ]

    def _same(self, new: Memory, old: Memory) -> bool:
        if old.subject != new.subject or not globs.are_same(old.paths, new.paths):
            return False
        if old.verbatim or old.restricted != new.restricted or not _still_stands(new, old):
            return False
        if not spelling.is_repeat(old.text, new.text) or _would_lose_something(new, old):
            return False
        if new.restricted:
            return access.same_audience(self.actor, new).filter(id=old.id).exists()
        return True


def absorb(actor: Actor, original: Memory, repeat: Memory) -> None:
    """Merge a repeat into the original. It can raise the authority, but not the confidence."""
    if original.status == Status.SUPERSEDED or (original.published and not repeat.published):
        return
    gain = Authority.rank(repeat.authority) - Authority.rank(original.authority)
    if gain < 0:
        return
    if repeat.occurred_at > original.said_at:
        # The content is unchanged, so this makes no new version.
        original.repeated_at = repeat.occurred_at
        original.save(update_fields=["repeated_at"])
    changes: dict[str, Any] = {
        name: getattr(repeat, name)
        for name in FILLABLE
        if getattr(repeat, name) and not getattr(original, name)
    }
    for name in LISTS:
        if added := [item for item in getattr(repeat, name) if item not in getattr(original, name)]:
            changes[name] = [*getattr(original, name), *added]
    changes |= entities.after_repeat(original, repeat)
    if repeat.metadata.keys() - original.metadata.keys():
        changes["metadata"] = {**repeat.metadata, **original.metadata}
    # The merged memory must be valid, or its export could not be imported.
    check_sizes(changes)
    check_window(
        original.valid_from or repeat.valid_from, original.valid_until or repeat.valid_until
    )
    if changes.keys() & {"entities", "relation"}:
        changes["entity_keys"] = entity_keys(
            changes.get("entities", original.entities), changes.get("relation", original.relation)
        )
    if gain > 0:
        changes.update(authority.stamp(actor, repeat.authority))
        if sources.is_imported(original) and not sources.is_imported(repeat):
            changes["provenance"] = sources.as_own_word(original.provenance)
    if changes:
        commit(original, actor=actor, action="updated", **changes)


def _would_lose_something(new: Memory, old: Memory) -> bool:
    for name in DISTINGUISHING:
        ours, theirs = getattr(new, name), getattr(old, name)
        is_same = spelling.is_repeat(ours, theirs) if name == "reason" else ours == theirs
        if ours and theirs and not is_same:
            return True
    is_lower = Authority.rank(new.authority) < Authority.rank(old.authority)
    may_not_add = is_lower or (old.published and not new.published)
    return may_not_add and bool(new.reason) and not old.reason


def _is_an_agents_word(memory: Memory) -> bool:
    """Whether an agent wrote it and it can be reviewed. Subjects' and labelled memories cannot."""
    is_reviewed = not (memory.job or memory.subject or memory.labels)
    return is_reviewed and memory.authority in (Authority.INFERRED, Authority.EXTERNAL)


def _rewords(later: Memory, earlier: Memory) -> bool:
    sources = Citation.objects.filter(memory=earlier).values("message")
    return Citation.objects.filter(memory=later, message__in=sources).exists()


def _still_stands(new: Memory, old: Memory) -> bool:
    if old.status == Status.PROPOSED:
        return not new.published and old.author_id == new.author_id
    if old.status == Status.SUPERSEDED:
        # The same history, sent again.
        return old.occurred_at == new.occurred_at
    has_lapsed = old.valid_until is not None and old.valid_until <= timezone.now()
    return old.status == Status.ACTIVE and (not has_lapsed or old.valid_until == new.valid_until)

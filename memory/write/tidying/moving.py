"""Moves memories to another scope.

A row never changes scope, since its history, its events and its locks belong there. The target gets
a new memory with the same words, author and authority, and the original is archived. An edge from
the original makes it follow when the new one is erased or restricted.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from lorecore.errors import Conflict
from memory import access
from memory.access.authorship import rewrites
from memory.access.tidyings import new_readers
from memory.kinds import SUMMARY_KINDS
from memory.models import Citation, Edge, EdgeType, Memory, Status
from memory.models.tidyings import MOVED_AWAY, Reason, Tidying, TidyingAction
from memory.write import journal
from memory.write.commit import commit_many
from memory.write.tidying.selection import Selection
from permissions.actor import Actor
from permissions.models import Scope
from permissions.roles import Role

ATTRIBUTION = ("author", "acting_for", "job")


class Preview(NamedTuple):
    target: Scope
    moving: int
    left_out: dict[str, str]
    # The labels of those who cannot read some of these now, and would.
    new_readers: list[str]


@transaction.atomic
def preview(*, actor: Actor, versions: Mapping[str, int], target: str) -> Preview:
    scope = access.get_scope(actor, target, need=Role.WRITER)
    selection = Selection(actor, versions)
    sources = [(one.scope, one.kind) for batch in _movable(selection, scope) for one in batch]
    if not sources:
        raise selection.refusal()
    return Preview(scope, len(sources), selection.left_out, new_readers(actor, sources, scope))


@transaction.atomic
def move(*, actor: Actor, versions: Mapping[str, int], target: str, agreed: list[str]) -> Tidying:
    """`agreed` holds the new readers that the person was shown. Any other stops the move."""
    plan = preview(actor=actor, versions=versions, target=target)
    if not set(plan.new_readers) <= set(agreed):
        raise Conflict("More would read these than you were shown.", code="stale_version")
    selection = Selection(actor, versions)
    new_ids: dict[UUID, UUID] = {}
    for batch in _movable(selection, plan.target):
        copies = {original.id: _copy_of(original, plan.target) for original in batch}
        # The history stays behind, so the copy is signed by whoever wrote its words.
        for key, rewrite in rewrites(actor, batch).items():
            journal.assign(copies[key], {name: getattr(rewrite, name) for name in ATTRIBUTION})
        journal.insert(actor, list(copies.values()))
        new_ids |= {key: copy.id for key, copy in copies.items()}
        Citation.objects.bulk_create(
            Citation(memory=copies[key], message_id=message, start=start, end=end)
            for key, message, start, end in Citation.objects.filter(memory__in=batch).values_list(
                "memory", "message", "start", "end"
            )
        )
        for original in batch:
            original.provenance = original.provenance | {MOVED_AWAY: True}
        Memory.objects.bulk_update(batch, ["provenance"])
        commit_many(batch, actor=actor, action="archived", status=Status.ARCHIVED)
        selection.note_changed(batch)
    _link(new_ids)
    moved = {str(old): str(new) for old, new in new_ids.items()}
    return selection.record(TidyingAction.MOVE, target=plan.target, copies=moved)


def _movable(selection: Selection, target: Scope) -> Iterator[list[Memory]]:
    actor = selection.actor
    there = access.memories(actor).filter(scope=target, status=Status.ACTIVE, restricted=False)
    conflicts = access.edges(actor).filter(
        type=EdgeType.CONTRADICTS, source__status=Status.ACTIVE, target__status=Status.ACTIVE
    )
    contested: set[UUID] = set()
    # The content hashes and the keys that the target holds, or will.
    hashes: set[str] = set()
    keys = set(there.exclude(key="").filter(labels={}).values_list("key", flat=True))

    def obstacle(memory: Memory) -> Reason | None:
        if reason := _own_obstacle(actor, memory, target):
            return reason
        if memory.id in contested:
            return Reason.IN_CONFLICT
        content_hash = _hash_in(target, memory)
        if content_hash in hashes or memory.key in keys:
            return Reason.IN_TARGET
        hashes.add(content_hash)
        keys.update({memory.key} - {""})
        return None

    for batch in selection.batches(target):
        pairs = conflicts.filter(Q(source__in=batch) | Q(target__in=batch))
        contested.update(end for pair in pairs.values_list("source", "target") for end in pair)
        same = there.filter(content_hash__in=[_hash_in(target, one) for one in batch])
        hashes.update(same.values_list("content_hash", flat=True))
        yield selection.without(selection.unclaimed(batch), obstacle)


def _own_obstacle(actor: Actor, memory: Memory, target: Scope) -> Reason | None:
    origin = memory.provenance
    is_generated = memory.kind in SUMMARY_KINDS or "form" in origin
    is_read = "files" in origin or origin.get("via") == "document" or "promoted_from" in origin
    obstacles = {
        Reason.ALREADY: memory.scope_id == target.id,
        # As for a promotion, it is for an admin to say what leaves a scope.
        Reason.NOT_ADMIN: actor.role_on(memory.scope) < Role.ADMIN,
        Reason.RESTRICTED: memory.restricted,
        Reason.NOT_CURRENT: memory.status != Status.ACTIVE,
        Reason.HAS_SOURCE: is_generated
        or is_read
        or bool(memory.verbatim or memory.labels or memory.subject),
    }
    return next((reason for reason, applies in obstacles.items() if applies), None)


def _hash_in(target: Scope, memory: Memory) -> str:
    same_words = Memory(scope=target, kind=memory.kind, key=memory.key, text=memory.text)
    return journal.derived_columns(same_words)["content_hash"]


def _copy_of(original: Memory, target: Scope) -> Memory:
    now = timezone.now()
    columns = {field.attname: getattr(original, field.attname) for field in Memory._meta.fields}
    # With no `extractor`, the readers no longer take it for a note that they may withdraw.
    origin = {name: value for name, value in original.provenance.items() if name == "reader"}
    own = {"id": uuid4(), "version": 1, "created_at": now, "updated_at": now, "provenance": origin}
    # The target has other repositories, and other memories to compare it with.
    anew = {"sightings": {}, "gone": [], "unreconciled": True}
    copy = Memory(**columns | own | anew)
    copy.scope = target
    return journal.assign(copy, journal.derived_columns(copy))


def _link(new_ids: Mapping[UUID, UUID]) -> None:
    """Tie each original to its copy. A cause that moved too is followed to its new place."""
    causes = Edge.objects.filter(type=EdgeType.CAUSED_BY, source__in=list(new_ids))
    edges = [
        Edge(
            source_id=new_ids[effect], type=EdgeType.CAUSED_BY, target_id=new_ids.get(cause, cause)
        )
        for effect, cause in causes.values_list("source", "target")
    ]
    edges += [
        Edge(source_id=old, type=EdgeType.DERIVED_FROM, target_id=new)
        for old, new in new_ids.items()
    ]
    Edge.objects.bulk_create(edges, batch_size=1_000)

"""Editing a memory."""

from collections.abc import Sequence
from copy import copy
from typing import Any
from uuid import UUID

from django.db import transaction

from lorecore.errors import Conflict, Forbidden, Invalid
from memory import access
from memory.models import Authority, Edge, EdgeType, Memory, Status
from memory.models.files import as_edited
from memory.write import authority, entities, external_text, journal, sharing, supersession
from memory.write.commit import checkout, commit, require_status, require_version
from memory.write.drafts import COLUMNS, check_window, prepare
from permissions import events
from permissions.actor import Actor
from permissions.roles import Role

# Changing one of these gives the memory the editor's authority.
CONTENT = frozenset({"text", "kind", "reason", "body", "alternatives", "relation", "paths"})
# Changing one of these can make the memory compete with another for its key.
SLOT = frozenset({"key", "occurred_at", "restricted", "labels"})
EDITABLE = [status for status in Status if status != Status.ERASED]


def revise(
    *,
    actor: Actor,
    memory_id: UUID | str,
    version: int,
    scope: str | None = None,
    supersedes: Sequence[UUID | str] = (),
    caused_by: Sequence[UUID | str] | None = None,
    **fields: Any,
) -> Memory:
    """Change only the fields that are named. `version` is the one that the caller last read."""
    if unknown := fields.keys() - set(COLUMNS):
        raise Invalid(f"These cannot be changed: {', '.join(sorted(unknown))}.")
    wanted = prepare(fields)
    with transaction.atomic():
        memory = checkout(actor, memory_id)
        authority.require(actor, memory, "edit")
        require_status(memory, EDITABLE, "edited")
        require_version(memory, version)
        if scope not in (None, memory.scope.label):
            raise Invalid("scope: a memory stays in its scope. Write a new one in the other scope.")
        changes = {name: value for name, value in wanted.items() if value != getattr(memory, name)}
        if "restricted" in changes:
            _change_audience(actor, memory, restricted=changes["restricted"])
        causes_changed = caused_by is not None and _set_causes(actor, memory, caused_by)
        if changes or causes_changed:
            changes |= entities.after_edit(memory, changes, are_named="entities" in wanted)
            commit(memory, actor=actor, action="updated", **_with_effects(actor, memory, changes))
        if supersedes:
            require_status(memory, [Status.ACTIVE, Status.PROPOSED], "a replacement")
        replaced = supersession.fetch_replaced(actor, memory, supersedes)
        if memory.status == Status.PROPOSED:
            supersession.link(memory, EdgeType.SUPERSEDES, replaced)
        elif memory.status == Status.ACTIVE and (replaced or SLOT & changes.keys()):
            _check_may_replace(actor, memory, replaced)
            supersession.take_effect(actor, memory, replaced)
    return memory


def _with_effects(actor: Actor, memory: Memory, changes: dict[str, Any]) -> dict[str, Any]:
    edited = journal.assign(copy(memory), changes)
    check_window(edited.valid_from, edited.valid_until)
    effects = journal.derived_columns(edited)
    # An agent that gives a person's statement a key must not win that key on their authority.
    moves_slot = not actor.is_person and SLOT & changes.keys()
    if CONTENT & changes.keys() or moves_slot or (changes.get("pinned") and actor.is_person):
        effects |= authority.stamp(actor, _authority_after(actor, edited))
    if "files" in memory.provenance and (CONTENT | {"restricted"}) & changes.keys():
        effects["provenance"] = as_edited(memory.provenance)
    if "text" in changes:
        effects["unreconciled"] = memory.published and not edited.verbatim
        if actor.is_person and memory.authority != Authority.CONFIRMED:
            effects["correction"] = True
    return changes | effects


def _authority_after(actor: Actor, edited: Memory) -> str:
    """The memory's authority after the edit. External text stays so unless a person edits it."""
    is_external = not actor.is_person and (
        edited.authority == Authority.EXTERNAL
        or external_text.is_relayed(actor, edited.kind, edited.text)
    )
    if is_external and edited.published and edited.kind in external_text.BINDING:
        raise Forbidden(
            f"These words are a tool's or a document's, so they become a {edited.kind} only if a "
            "person approves. Write it as a new memory, which goes to review.",
            code="lower_authority",
        )
    return Authority.EXTERNAL if is_external else authority.of(actor)


def _check_may_replace(actor: Actor, memory: Memory, replaced: Sequence[Memory]) -> None:
    # A grant on one memory gives no right to replace others in its scope.
    access.get_scope(actor, memory.scope.label, need=Role.WRITER)
    for old in replaced:
        if authority.outranks(memory, old):
            authority.require(actor, old, "supersede")


def _change_audience(actor: Actor, memory: Memory, *, restricted: bool) -> None:
    access.get_scope(actor, memory.scope.label, need=Role.WRITER)
    authority.require(actor, memory, "change who sees", on_own_word=True)
    if not memory.published:
        raise Conflict("A proposal can be restricted once it is approved.", code="wrong_status")
    if restricted:
        sharing.grant_authors(actor, memory)
        # Those who lose access get no event about it, so they are told to resync.
        events.resync_scope(actor, memory.scope)
    else:
        sharing.ungrant_authors(actor, memory)


def _set_causes(actor: Actor, memory: Memory, ids: Sequence[UUID | str]) -> bool:
    """Causes that the actor cannot see are kept."""
    causes = [cause for cause in supersession.fetch(actor, "caused_by", ids) if cause != memory]
    edges = Edge.objects.filter(
        source=memory, type=EdgeType.CAUSED_BY, target__in=access.memories(actor)
    )
    if {edge.target_id for edge in edges} == {cause.id for cause in causes}:
        return False
    edges.delete()
    supersession.link(memory, EdgeType.CAUSED_BY, causes)
    return True

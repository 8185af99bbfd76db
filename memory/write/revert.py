"""Undoing what an agent wrote since a given time, from the revisions that it left."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from lorecore import long_work
from lorecore.long_work import Line
from memory import access
from memory.models import Authority, Edge, EdgeType, Memory, Revision, Status
from memory.write import entities, journal, locks, sharing, supersession
from memory.write.browsing import browse
from memory.write.commit import commit, commit_many
from memory.write.lifecycle import may_write
from permissions import events
from permissions.actor import Actor
from permissions.models import Principal
from permissions.roles import Role

ACTION = "reverted"
BATCH = 500
GONE = (Status.ARCHIVED, Status.ERASED)

NOT_ALLOWED = "You may read it but not change it."
TAKEN_OVER = "Somebody else has changed it since."
REPLACEMENT_STANDS = "What replaced it still stands."


class Restoration(NamedTuple):
    memory: Memory
    # The columns that go back, with their earlier values.
    changes: dict[str, Any]


class Kept(NamedTuple):
    memory: Memory
    why: str


@dataclass
class Plan:
    """What a revert changes. It includes only memories that the actor can see."""

    # What the agent created. These are archived, so that this too can be undone.
    withdrawn: list[Memory] = field(default_factory=list)
    # What it edited, archived, resolved or replaced.
    restored: list[Restoration] = field(default_factory=list)
    # What it touched and is left for a person to look at.
    kept: list[Kept] = field(default_factory=list)


def preview(*, actor: Actor, agent: Principal, since: datetime) -> Plan:
    return _Planner(_with_subjects(actor, agent, since), agent, since).plan


@transaction.atomic
def revert(*, actor: Actor, agent: Principal, since: datetime) -> Plan:
    """Each change is a new version. Running it again changes nothing more."""
    actor.require_person("revert an agent's writes")
    actor = _with_subjects(actor, agent, since)
    locks.lock_scopes(_affected(actor, agent, since).values_list("scope_id", flat=True).distinct())
    planner = _Planner(actor, agent, since)
    plan = planner.plan
    for memory, successor in planner.new_successors:
        Edge.objects.filter(type=EdgeType.SUPERSEDES, target=memory).delete()
        supersession.link(successor, EdgeType.SUPERSEDES, [memory])
        ended_at = max(successor.occurred_at, memory.occurred_at)
        commit(memory, actor=actor, action=ACTION, superseded_by=successor, ended_at=ended_at)
    for start in range(0, len(plan.withdrawn), BATCH):
        batch = plan.withdrawn[start : start + BATCH]
        commit_many(batch, actor=actor, action=ACTION, status=Status.ARCHIVED)
    for memory, changes in plan.restored:
        _restore(actor, memory, changes)
    # Done last, when every key has its final holder.
    for memory, changes in plan.restored:
        if memory.key and memory.status == Status.ACTIVE and changes.keys() & {"key", "status"}:
            for rival in supersession.in_slot(actor, memory).filter(status=Status.ACTIVE):
                supersession.contest(actor, memory, rival)
    return plan


def _with_subjects(actor: Actor, agent: Principal, since: datetime) -> Actor:
    """Include the agent's writes about end users. An admin's access to them is logged."""
    actor = actor.across_subjects()
    affected = _affected(actor, agent, since)
    long_work.move_if_over(Line.WRITE, affected, long_work.MOST_MEMORIES)
    of_subjects = affected.exclude(subject="")
    for scope_id in of_subjects.values_list("scope_id", flat=True).distinct():
        if actor.roles[scope_id] == Role.ADMIN:
            browse(actor, actor.assignments.scopes[scope_id])
    return actor


def _affected(actor: Actor, agent: Principal, since: datetime) -> QuerySet[Memory]:
    """What it wrote to, and what a job replaced with one of those."""
    written = Revision.objects.filter(author=agent, at__gte=since).values("memory")
    seen = access.effective_permissions(actor)
    # History does not cross a link.
    own = access.memories(actor).filter(Q(scope__in=seen.roles) | Q(id__in=seen.granted))
    return own.filter(Q(id__in=written) | Q(superseded_by__in=written, updated_at__gte=since))


class _Planner:
    def __init__(self, actor: Actor, agent: Principal, since: datetime) -> None:
        self.actor, self.agent, self.since = actor, agent, since
        affected = _affected(actor, agent, since)
        rows = affected.select_related("scope", "author", "acting_for").order_by("updated_at", "id")
        self.memories = {memory.id: memory for memory in rows}
        self.history: dict[UUID, list[Revision]] = defaultdict(list)
        for revision in Revision.objects.filter(memory__in=affected).order_by("version"):
            self.history[revision.memory_id].append(revision)
        self.plan = Plan()
        self.new_successors: list[tuple[Memory, Memory]] = []
        for memory in self.memories.values():
            if memory.status != Status.ERASED:
                self._plan(memory)

    def _plan(self, memory: Memory) -> None:
        if self._is_withdrawn(memory.id):
            if memory.status == Status.ARCHIVED:
                return
            if may_write(self.actor, memory):
                self.plan.withdrawn.append(memory)
            else:
                self.plan.kept.append(Kept(memory, NOT_ALLOWED))
            return
        changes = self._undoing(memory)
        why = TAKEN_OVER if self._was_taken_over(memory.id) and memory.status not in GONE else ""
        if self._was_displaced(memory):
            successor_id = self._remaining_successor(memory)
            if successor_id:
                changes.pop("status", None)
                why = self._pass_on(memory, successor_id)
            else:
                changes.setdefault("status", Status.ACTIVE)
        if changes and not may_write(self.actor, memory):
            why = NOT_ALLOWED
        elif changes:
            self.plan.restored.append(Restoration(memory, changes))
        if why:
            self.plan.kept.append(Kept(memory, why))

    def _is_suspect(self, revision: Revision) -> bool:
        return revision.author_id == self.agent.id and revision.at >= self.since

    def _undoable(self, memory_id: UUID) -> list[Revision]:
        """The revisions since anybody else's last one, not counting jobs and earlier reverts."""
        tail: list[Revision] = []
        for revision in self.history[memory_id]:
            if (
                self._is_suspect(revision)
                or revision.author_id is None
                or revision.action == ACTION
            ):
                tail.append(revision)
            else:
                tail.clear()
        return tail

    def _is_withdrawn(self, memory_id: UUID | None) -> bool:
        tail = self._undoable(memory_id) if memory_id in self.memories else []
        return bool(tail) and tail[0].version == 1 and self._is_suspect(tail[0])

    def _was_taken_over(self, memory_id: UUID) -> bool:
        history = self.history[memory_id]
        settled = history[: len(history) - len(self._undoable(memory_id))]
        return any(map(self._is_suspect, settled))

    def _steps(self, memory_id: UUID) -> Iterator[tuple[Revision, Revision]]:
        """Each of the agent's undoable revisions, after the one that came before it."""
        undoable = self._undoable(memory_id)
        for before, revision in pairwise(self.history[memory_id]):
            if undoable and revision.version >= undoable[0].version and self._is_suspect(revision):
                yield before, revision

    def _undoing(self, memory: Memory) -> dict[str, Any]:
        earlier: dict[str, Any] = {}
        person = None
        for before, revision in self._steps(memory.id):
            person = person or revision.acting_for_id
            for name, value in before.snapshot.items():
                if revision.snapshot.get(name) != value:
                    earlier.setdefault(name, value)
        if earlier.get("status") == Status.SUPERSEDED:
            # Restoring it cleared its successor, so archive it instead.
            earlier["status"] = Status.ARCHIVED
        now = self.history[memory.id][-1].snapshot
        changes = {
            name: Memory._meta.get_field(name).to_python(value)  # type: ignore[union-attr]
            for name, value in earlier.items()
            if value != now.get(name)
        }
        if changes.get("authority") in (Authority.CONFIRMED, Authority.STATED):
            # An agent can only have overwritten a statement by the person that it acted for.
            changes["vouched_by_id"] = person
        return changes

    def _was_displaced(self, memory: Memory) -> bool:
        """Whether the agent superseded it, or a job did so because of what the agent wrote."""
        if memory.status != Status.SUPERSEDED:
            return False
        last = [one for one in self._undoable(memory.id) if one.action == "superseded"][-1:]
        if not last or last[0].at < self.since:
            return False
        successor = self.history.get(memory.superseded_by_id, [])  # type: ignore[arg-type]
        worded = (one for one in successor if one.action in ("created", "updated"))
        return self._is_suspect(last[0]) or any(map(self._is_suspect, worded))

    def _remaining_successor(self, memory: Memory) -> UUID | None:
        """The memory that still replaces it once the agent's memories are archived, if any."""
        first = successor_id = memory.superseded_by_id
        passed = set()
        while successor_id not in passed and self._is_withdrawn(successor_id):
            passed.add(successor_id)
            successor_id = self.memories[successor_id].superseded_by_id  # type: ignore[index]
        if successor_id is None or successor_id in passed or successor_id == memory.id:
            return None
        successor = self.memories.get(successor_id)
        if successor and self._was_taken_over(successor_id):
            return None if successor.status in GONE else successor_id
        return None if successor_id == first else successor_id

    def _pass_on(self, memory: Memory, successor_id: UUID) -> str:
        if successor_id != memory.superseded_by_id and may_write(self.actor, memory):
            successor = access.memories(self.actor).filter(id=successor_id).first()
            self.new_successors += [(memory, successor)] if successor else []
        return REPLACEMENT_STANDS


def _restore(actor: Actor, memory: Memory, changes: dict[str, Any]) -> None:
    changes = changes | entities.after_revert(journal.assign(copy(memory), changes), changes)
    effects = journal.derived_columns(journal.assign(copy(memory), changes))
    if changes.get("status") == Status.ACTIVE:
        # As with any restore, this counts as use, or the next decay run might archive it again.
        effects |= {"ended_at": None, "last_used_at": timezone.now(), "unreconciled": False}
    if changes.get("status") == Status.RESOLVED:
        effects["ended_at"] = timezone.now()
    if "status" in changes and memory.superseded_by_id:
        Edge.objects.filter(
            type=EdgeType.SUPERSEDES, target=memory, source__published=True
        ).delete()
        effects["superseded_by"] = None
    if changes.get("restricted"):
        events.resync_scope(actor, memory.scope)
    elif "restricted" in changes:
        sharing.ungrant_authors(actor, memory)
    commit(memory, actor=actor, action=ACTION, **changes, **effects)

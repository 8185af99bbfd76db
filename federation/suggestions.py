"""Memories that recur across projects, found for each reader from the pairs that they see."""

from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from federation import promotions
from federation.models import Dismissal, Pair, Verdict, unedited
from lorecore.errors import NotFound
from memory import access
from memory.kinds import Kind
from memory.models import Memory
from permissions.actor import Actor
from permissions.models import ScopeKind
from permissions.names import as_ids
from permissions.roles import Role

# The newest pairs that one reader's suggestions are made from.
MOST_PAIRS = 5_000


@dataclass(frozen=True)
class Suggestion:
    # The one to promote: the oldest in the projects where the reader's role is highest.
    memory: Memory
    # All that say it, oldest first.
    recurrences: list[Memory]
    target: str


def suggestions(actor: Actor) -> list[Suggestion]:
    """Those that recur in most projects first."""
    groups = _groups(actor)
    ids = [memory.id for group in groups for memory in group]
    asked = promotions.visible(actor).filter(memory__in=ids)
    answered = set(asked.values_list("memory", flat=True))
    dismissed = Dismissal.objects.filter(person=actor.person, memory__in=ids)
    answered |= set(dismissed.values_list("memory", flat=True))
    fresh = (group for group in groups if answered.isdisjoint(memory.id for memory in group))
    found = filter(None, (_suggestion(actor, group) for group in fresh))
    return sorted(found, key=order)


def order(suggestion: Suggestion) -> tuple[int, str]:
    return -len({memory.scope_id for memory in suggestion.recurrences}), str(suggestion.memory.id)


def dismiss(*, actor: Actor, memory_id: UUID | str) -> None:
    """For this person alone, so that nobody learns of a recurrence that they cannot see."""
    person = actor.require_person("dismiss a suggestion")
    wanted = as_ids(memory_id)
    for group in _groups(actor):
        if any(memory.id in wanted for memory in group) and _suggestion(actor, group):
            rows = [Dismissal(person=person, memory=memory) for memory in group]
            Dismissal.objects.bulk_create(rows, ignore_conflicts=True)
            return
    raise NotFound("There is no such suggestion.")


def _groups(actor: Actor) -> list[list[Memory]]:
    """Two memories are never joined through a third that the reader does not see."""
    seen = access.memories(actor).filter(promotions.promotable())
    pairs = Pair.objects.filter(
        unedited(), first__in=seen, second__in=seen, verdict=Verdict.DUPLICATE
    )
    duplicates: dict[UUID, set[UUID]] = defaultdict(set)
    for first, second in pairs.order_by("-id").values_list("first", "second")[:MOST_PAIRS]:
        duplicates[first].add(second)
        duplicates[second].add(first)
    memories = seen.select_related("scope").in_bulk(duplicates)
    groups = []
    while duplicates:
        members, frontier = set(), {next(iter(duplicates))}
        while frontier:
            members |= frontier
            frontier = {other for key in frontier for other in duplicates.pop(key)} - members
        group = [memories[key] for key in members if key in memories]
        groups.append(sorted(group, key=lambda memory: (memory.created_at, memory.id)))
    return groups


def _suggestion(actor: Actor, group: list[Memory]) -> Suggestion | None:
    in_projects_only = all(memory.scope.kind == ScopeKind.PROJECT for memory in group)
    if not in_projects_only or len({memory.scope_id for memory in group}) < 2:
        return None
    memory = max(group, key=lambda one: actor.role_on(one.scope))
    if actor.role_on(memory.scope) < Role.WRITER:
        return None
    speakers = {promotions.speaker_id(one) for one in group}
    if memory.kind != Kind.PREFERENCE or len(speakers) > 1 or None in speakers:
        return Suggestion(memory, group, "org")
    # One person's preference is suggested only to that person, for their own scope.
    own_scope = actor.person_scope
    if own_scope and speakers == {own_scope.principal_id}:
        return Suggestion(memory, group, own_scope.label)
    return None

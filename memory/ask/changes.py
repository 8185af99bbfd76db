"""What changed in a period: what was decided, turned down, lifted, learnt, finished or replaced."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from enum import StrEnum

from django.db.models import Case, Count, Exists, F, OuterRef, Q, Value, When, Window
from django.db.models.functions import RowNumber

from memory import access
from memory.ask.lines import Describer, Line
from memory.kinds import RULES, Kind
from memory.models import Status
from memory.models.memories import made_by_upkeep
from permissions.actor import Actor


class Change(StrEnum):
    """Each value is a heading, and they are in the order in which they are told."""

    DECIDED = "Decided"
    TURNED_DOWN = "Turned down"
    NEW_RULE = "New rules"
    LIFTED = "Lifted"
    REPLACED = "Replaced"
    LEARNT = "Learnt"
    FINISHED = "Finished"
    OPENED = "Opened"
    NOTED = "Noted"


BY_KIND = {
    Change.DECIDED: [Kind.DECISION],
    Change.TURNED_DOWN: [Kind.REJECTION],
    Change.NEW_RULE: [Kind.CONSTRAINT],
    Change.LEARNT: [Kind.LESSON, Kind.SKILL],
    Change.OPENED: [Kind.TASK, Kind.PLAN, Kind.QUESTION],
}


@dataclass(frozen=True)
class ChangeGroup:
    change: Change
    # One for each memory, which is its first source.
    lines: list[Line]
    # With those that were left out.
    total: int


def changes_in(
    *,
    actor: Actor,
    scope_filter: access.ScopeFilter | None,
    since: datetime,
    until: datetime,
    only: Collection[Change] = tuple(Change),
    where: Q | None = None,
    most: int = 10,
    zone: tzinfo = UTC,
) -> list[ChangeGroup]:
    """The groups that are not empty, each with its `most` weightiest and latest changes.

    Both ends are included. `where` narrows the memories, and dates are written as in `zone`.
    """
    visible = access.memories(actor, scope_filter)
    has_ended = _ended(since, until)
    replaces = Exists(visible.filter(superseded_by=OuterRef("id")))
    # One that has a heading of its own stays there, and its line says what it replaced.
    told_as_itself = [kind for each in sorted(only) for kind in BY_KIND.get(each, [])]
    change = Case(
        When(has_ended & Q(kind__in=RULES), then=Value(Change.LIFTED.value)),
        When(has_ended, then=Value(Change.FINISHED.value)),
        When(~Q(kind__in=told_as_itself) & replaces, then=Value(Change.REPLACED.value)),
        *(When(kind__in=kinds, then=Value(name.value)) for name, kinds in BY_KIND.items()),
        default=Value(Change.NOTED.value),
    )
    when = Case(When(has_ended, then="ended_at"), default="occurred_at")
    # Break ties by content, so that the order does not depend on ids.
    order = [F("importance").desc(), when.desc(), F("content_hash").asc()]
    rows = list(
        visible.filter(changed_between(since, until), where or Q())
        .annotate(change=change)
        .filter(change__in=[each.value for each in only])
        .annotate(
            place=Window(RowNumber(), partition_by="change", order_by=order),
            total=Window(Count("id"), partition_by="change"),
        )
        .filter(place__lte=most)
        .order_by("place")
        .values_list("id", "change", "total")
    )
    ids = [key for key, _, _ in rows]
    memories = {one.id: one for one in access.memories_by_id(actor, scope_filter, ids)}
    describer = Describer(actor, list(memories.values()), zone)
    groups: dict[str, ChangeGroup] = {}
    for key, heading, total in rows:
        if key in memories:
            group = groups.setdefault(heading, ChangeGroup(Change(heading), [], total))
            group.lines.append(describer.in_brief(memories[key], heading))
    return [groups[each] for each in Change if each in groups]


def changed_between(since: datetime, until: datetime) -> Q:
    """The memories that began or were resolved then. Archiving one takes it out of the story."""
    statuses = [Status.ACTIVE, Status.SUPERSEDED, Status.RESOLVED]
    changed = (Q(occurred_at__range=(since, until)) & ~_undated()) | _ended(since, until)
    return changed & Q(published=True, status__in=statuses) & ~made_by_upkeep()


def _undated() -> Q:
    """Imported decision records that carry the day of their import, for want of a date."""
    is_adr = Q(kind__in=[Kind.DECISION, Kind.REJECTION], metadata__has_key="adr_status")
    return is_adr & ~Q(metadata__has_any_keys=["adr_date", "adr_committed"])


def _ended(since: datetime, until: datetime) -> Q:
    return Q(status=Status.RESOLVED, ended_at__range=(since, until))

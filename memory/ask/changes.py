"""What changed in a period: what was decided, turned down, lifted, learnt, finished or replaced."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from enum import StrEnum
from uuid import UUID

from django.db.models import (
    Case,
    Count,
    Exists,
    F,
    OuterRef,
    Q,
    QuerySet,
    TextField,
    Value,
    When,
    Window,
)
from django.db.models.functions import Left, RowNumber

from memory import access
from memory.ask.lines import Describer, Line
from memory.kinds import RULES, Kind
from memory.models import Memory, Status
from memory.models.memories import made_by_upkeep
from memory.text.boilerplate import ROUTINE_SHARE, boilerplate_shares
from permissions.actor import Actor

# Of each group, this many are read to find those that are not routine.
MOST_WEIGHED = 100
LONGEST_READ = 200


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
    compared: int = 0,
    zone: tzinfo = UTC,
) -> list[ChangeGroup]:
    """The groups that are not empty, each with its `most` weightiest changes, routine ones last.

    Both ends are included. `where` narrows the memories, and dates are written as in `zone`.
    A short period holds too few to show what is routine, so the `compared` latest are read too.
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
    explained = Case(When(reason="", then=0), default=1)
    # Break ties by content, so that the order does not depend on ids.
    order = [F("importance").desc(), explained.desc(), when.desc(), F("content_hash").asc()]
    # A rule or a pin is never routine, however it is worded.
    is_marked = Q(pinned=True) | Q(kind__in=RULES)
    telling = Case(
        When(is_marked, then=Value("")),
        default=Left("text", LONGEST_READ),
        output_field=TextField(),
    )
    weighed = list(
        visible.filter(changed_between(since, until), where or Q())
        .annotate(change=change)
        .filter(change__in=[each.value for each in only])
        .annotate(
            place=Window(RowNumber(), partition_by="change", order_by=order),
            total=Window(Count("id"), partition_by="change"),
        )
        .filter(place__lte=max(most, MOST_WEIGHED))
        .order_by("place")
        .values_list("id", "change", "total", telling)
    )
    routine = _routine(visible, {key: text for key, _, _, text in weighed}, compared)
    rows, taken = [], Counter[str]()
    for key, heading, total, _ in sorted(weighed, key=lambda row: row[0] in routine):
        taken[heading] += 1
        if taken[heading] <= most:
            rows.append((key, heading, total))
    ids = [key for key, _, _ in rows]
    memories = {one.id: one for one in access.memories_by_id(actor, scope_filter, ids)}
    describer = Describer(actor, list(memories.values()), zone)
    groups: dict[str, ChangeGroup] = {}
    for key, heading, total in rows:
        if key in memories:
            group = groups.setdefault(heading, ChangeGroup(Change(heading), [], total))
            group.lines.append(describer.in_brief(memories[key], heading))
    return [groups[each] for each in Change if each in groups]


def _routine(visible: QuerySet[Memory], texts: dict[UUID, str], most_compared: int) -> set[UUID]:
    latest = visible.filter(~made_by_upkeep(), status=Status.ACTIVE)
    latest = latest.order_by("-occurred_at", "content_hash")[:most_compared]
    compared = dict(latest.values_list("id", Left("text", LONGEST_READ))) | texts
    shares = zip(compared, boilerplate_shares(list(compared.values())), strict=True)
    return {key for key, share in shares if share >= ROUTINE_SHARE}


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

"""A scope's digest: what changed in a period, and what needs review now."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from urllib.parse import urlencode

from django.db.models import Case, Count, Q, Value, When, Window
from django.utils import timezone

from lorecore.errors import Invalid
from lorecore.public_url import absolute_url
from lorecore.zones import local_day
from memory import access
from memory.ask.changes import changes_in
from memory.ask.lines import day_of
from memory.briefings.entries import Section, describe, from_lines, title_of
from memory.briefings.overview import of_the_team
from memory.models import EdgeType, Status
from memory.models.memories import up_for_recheck
from memory.text import periods
from permissions.actor import Actor
from permissions.models import Scope

DEFAULT_PERIOD = timedelta(days=7)
DEFAULT_LIMIT = 10
MOST_OF_A_SECTION = 200
# The latest memories, from which routine wording is learnt.
COMPARED = 500
REVIEW_HEADING = "Needs review"


@dataclass(frozen=True)
class Digest:
    scope: Scope
    since: datetime
    until: datetime
    # Only those that are not empty.
    sections: list[Section]
    # Its first and last days, in words.
    period: str
    url: str

    @property
    def title(self) -> str:
        return f"{title_of(self.scope)}, {self.period}"


def digest(
    *,
    actor: Actor,
    scope: str | None = None,
    period: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
    limit: int = DEFAULT_LIMIT,
) -> Digest:
    """By default, of the last seven days. `period` is words such as "last month"."""
    target, time_zone = access.get_scope(actor, scope), timezone.get_current_timezone()
    since, until = _bounds(period, since, until, time_zone)
    first, last = day_of(since, time_zone), day_of(until, time_zone)
    days = {"since": local_day(since), "until": local_day(until)}
    url = absolute_url(f"/scopes/{target.label}/digest?{urlencode(days)}")
    groups = changes_in(
        actor=actor,
        scope_filter=access.scope_filter(actor, [target.label]),
        since=since,
        until=until,
        where=Q(scope=target) & of_the_team(),
        most=limit,
        compared=COMPARED,
        zone=time_zone,
    )
    entries = from_lines(actor, [line for group in groups for line in group.lines])
    sections = [
        Section(
            group.change.value,
            [entries[line.sources[0].record.id] for line in group.lines],
            group.total,
            url,
        )
        for group in groups
    ]
    sections += _to_review(actor, target, limit, time_zone)
    words = first if first == last else f"{first} to {last}"
    words = f"up to {last}" if days["since"] == periods.EARLIEST else words
    return Digest(target, since, until, sections, words, url)


def _bounds(
    period: str, since: datetime | None, until: datetime | None, zone: tzinfo
) -> tuple[datetime, datetime]:
    if period and (since or until):
        raise Invalid("period: give either this, or since and until.")
    if period:
        today = timezone.localdate(timezone=zone)
        readings = (periods.period_in(words, today) for words in (period, f"in {period}"))
        named = next((found for found, rest in readings if not rest.strip()), None)
        if named is None:
            raise Invalid('period: name one such as "last week", "in March" or "the last 30 days".')
        return periods.bounds(named, zone)
    until = until or timezone.now()
    since = since or until - DEFAULT_PERIOD
    if since > until:
        raise Invalid("since: the start of the period is after its end.")
    return since, until


def _to_review(actor: Actor, scope: Scope, limit: int, zone: tzinfo) -> list[Section]:
    """What waits now, from whenever. A disputed or stale memory's line already says that it is."""
    conflicts = access.edges(actor).filter(
        type=EdgeType.CONTRADICTS, source__status=Status.ACTIVE, target__status=Status.ACTIVE
    )
    is_disputed = Q(id__in=conflicts.values("source")) | Q(id__in=conflicts.values("target"))
    flagged = access.changed_causes(actor).filter(source__scope=scope).values("source")
    cause = Case(
        When(status=Status.PROPOSED, then=Value("It is proposed, and waits for approval.")),
        When(id__in=flagged, then=Value("It rests on a decision that has changed.")),
        When(is_disputed | (up_for_recheck() & ~Q(gone=[])), then=Value("")),
        When(up_for_recheck(), then=Value("It is due for a recheck.")),
    )
    waiting = list(
        access.memories(actor)
        .filter(of_the_team(), scope=scope, status__in=[Status.PROPOSED, Status.ACTIVE])
        .annotate(cause=cause)
        .filter(cause__isnull=False)
        .annotate(total=Window(Count("id")))
        .select_related("scope")
        .order_by("-importance", "-occurred_at", "content_hash")[:limit]
    )
    if not waiting:
        return []
    entries = describe(actor, waiting, zone)
    listed = [
        replace(entries[one.id], warnings=[one.cause]) if one.cause else entries[one.id]
        for one in waiting
    ]
    return [Section(REVIEW_HEADING, listed, waiting[0].total, absolute_url("/review"))]

"""The next events for many actors at once, each by the rule of `events`.

Actors' rules differ mostly in their values. Those with the same SQL share one query, which reads
a table with a row of values for each actor.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models.expressions import RawSQL

from lorecore.statements import fetch
from memory.access.events import events
from memory.access.rights import effective_permissions, preload_permissions
from memory.access.sql import RowQuery, row_query
from permissions.actor import Actor
from permissions.models import Event, Organisation


class EventRule:
    """A follower keeps one, so that it is compiled again only when the rights change."""

    def __init__(self) -> None:
        self._rights: tuple | None = None

    def query_for(self, actor: Actor) -> RowQuery:
        rights = (
            actor.principal,
            actor.acting_for,
            actor.limits,
            actor.subject,
            effective_permissions(actor),
        )
        if rights != self._rights:
            span = events(actor).filter(
                sequence__gt=RawSQL("follower.after", []),
                sequence__lte=RawSQL("follower.until", []),
            )
            self._query = row_query(span.order_by("sequence").values("sequence"), "follower")
            self._rights = rights
        return self._query


class Follower(NamedTuple):
    actor: Actor
    rule: EventRule
    # The number of the last event that it was offered.
    after: int


def next_events(
    organisation: Organisation, followers: Sequence[Follower], *, until: int, limit: int
) -> list[list[Event]]:
    """For each follower, its first `limit` events up to number `until`."""
    preload_permissions([follower.actor for follower in followers])
    rows_by_query: dict[tuple[str, str], list[str]] = defaultdict(list)
    for place, (actor, rule, after) in enumerate(followers):
        sql, columns, literals = rule.query_for(actor)
        rows_by_query[sql, columns].append(f"({place}, {after:d}, {until:d}{literals})")
    seen: dict[int, list[int]] = {}
    for (sql, columns), rows in rows_by_query.items():
        table = f"(VALUES {', '.join(rows)}) AS follower (place, after, until{columns})"
        seen.update(fetch(f"SELECT follower.place, ARRAY({sql} LIMIT {limit:d}) FROM {table}"))
    numbers = set().union(*seen.values())
    shown = Event.objects.filter(organisation=organisation, sequence__in=numbers)
    found = {each.sequence: each for each in shown.select_related("scope", "author", "acting_for")}
    if len(found) < len(numbers):
        # Some were pruned between the two queries.
        return next_events(organisation, followers, until=until, limit=limit)
    return [[found[number] for number in seen[place]] for place in range(len(followers))]

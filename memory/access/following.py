"""The next events for many actors at once, each by the rule of `events`.

Rules differ mostly in their values. Those of one form share a statement, which takes a table with
a row of values for each actor.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db import connection
from django.db.models.expressions import RawSQL

from lorecore.statements import fetch
from memory.access.events import events
from memory.access.rights import effective_permissions, read_rights
from permissions.actor import Actor
from permissions.models import Event, Organisation

# Postgres allows a table 1,600 columns. A rule with more values than this is run alone.
MOST_VALUES = 1000


class EventRule:
    """A follower keeps one, so that it is compiled again only when the rights change."""

    def __init__(self) -> None:
        self._rights: tuple | None = None
        self.sql = ""
        # SQL that goes on a row of the table: `, value0, value1`.
        self.values = ""
        self.count = 0

    def fit(self, actor: Actor) -> None:
        rights = (
            actor.principal,
            actor.acting_for,
            actor.limits,
            actor.subject,
            effective_permissions(actor),
        )
        if rights == self._rights:
            return
        span = events(actor).filter(
            sequence__gt=RawSQL("follower.after", []), sequence__lte=RawSQL("follower.until", [])
        )
        sql, values = span.order_by("sequence").values("sequence").query.sql_with_params()
        operations: Any = connection.ops
        if len(values) > MOST_VALUES:
            sql, values = operations.compose_sql(sql, values).replace("%", "%%"), ()
        self.sql = sys.intern(sql % tuple(f"follower.value{at}" for at in range(len(values))))
        self.values = operations.compose_sql(", %s" * len(values), values)
        self.count = len(values)
        self._rights = rights


class Follower(NamedTuple):
    actor: Actor
    rule: EventRule
    # The number of the last event that it was offered.
    after: int


def next_events(
    organisation: Organisation, followers: Sequence[Follower], *, until: int, limit: int
) -> list[list[Event]]:
    """For each follower, its first `limit` events up to number `until`."""
    read_rights([follower.actor for follower in followers])
    alike: dict[tuple[str, int], list[str]] = defaultdict(list)
    for place, (actor, rule, after) in enumerate(followers):
        rule.fit(actor)
        alike[rule.sql, rule.count].append(f"({place}, {after:d}, {until:d}{rule.values})")
    seen: dict[int, list[int]] = {}
    for (sql, count), rows in alike.items():
        columns = "place, after, until" + "".join(f", value{at}" for at in range(count))
        table = f"(VALUES {', '.join(rows)}) AS follower ({columns})"
        seen.update(fetch(f"SELECT follower.place, ARRAY({sql} LIMIT {limit:d}) FROM {table}"))
    shown = Event.objects.filter(
        organisation=organisation, sequence__in=set().union(*seen.values())
    )
    found = {each.sequence: each for each in shown.select_related("scope", "author", "acting_for")}
    return [[found[number] for number in seen[place]] for place in range(len(followers))]

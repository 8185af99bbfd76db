"""Whose turn it is in a queue of background work.

A queue's rows wait in lanes: each scope has one for live work and one for bulk. Organisations take
turns, and so do the scopes of each. A turn is one slice of one lane, a fraction of a second long.
"""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, count
from typing import NamedTuple
from uuid import UUID, uuid4

from django.db.models import Model

from lorecore import statements
from memory import contention

# A write of more memories, messages or passages than this is bulk.
MOST_LIVE = 100
# Live work that has not run out after this many turns is a backlog, however it was sent.
MOST_LIVE_TURNS = 8
# With more lanes of one kind than this, each turn looks at a random run of them.
MOST_LANES = 600

# Each step jumps through the queue's index to the next scope, so a lane's length costs nothing.
SCOPES_WAITING = """
    WITH RECURSIVE waiting (id) AS (
        SELECT %(after)s::uuid
        UNION ALL
        SELECT (SELECT {scope} FROM {table} WHERE {where} AND {next_scope} LIMIT 1)
        FROM waiting WHERE waiting.id IS NOT NULL
    )
    SELECT organisation_id, id
    FROM (SELECT id FROM waiting OFFSET 1 LIMIT %(most)s) AS found JOIN permissions_scope USING (id)
    ORDER BY created_at
"""
NEXT_SCOPE = "{scope} > waiting.id ORDER BY {scope}"
# Only the queue's index has this order. Given `bulk = true`, Postgres may walk another by scope.
NEXT_IN_LANES = "(bulk, {scope}) > ({bulk}, waiting.id) AND bulk <= {bulk} ORDER BY bulk, {scope}"
OTHER_CODES = """
    WITH RECURSIVE codes (code) AS (
        SELECT min({column}) FROM {table}
        UNION ALL
        SELECT (SELECT min({column}) FROM {table} WHERE {column} > code)
        FROM codes WHERE code IS NOT NULL
    )
    SELECT code FROM codes WHERE code <> %s
"""


class Lane(NamedTuple):
    organisation_id: UUID
    scope_id: UUID
    bulk: bool
    # In a queue for vectors: the code of the model that made the rows' present ones, or 0.
    made_by: int = 0

    @property
    def is_live(self) -> bool:
        return not (self.bulk or self.made_by)


class Rotation:
    """The order of turns in one queue. Each worker keeps its own, which is fair by itself."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._clock = count(1)
        # By the id of an organisation or a scope.
        self._last_turn: dict[UUID, int] = {}
        # By organisation: its turns since it last had no live work waiting.
        self._live_turns: Counter[UUID] = Counter()

    def turns(self, lanes: Sequence[Lane]) -> Iterator[Lane]:
        """The lanes in the order of their turns. Stop at the first that has work to do now."""
        with self._lock:
            live = {lane.organisation_id for lane in lanes if lane.is_live}
            self._live_turns = Counter({key: self._live_turns[key] for key in live})
            ordered = sorted(lanes, key=self._rank)
        for lane in ordered:
            if not contention.begin_turn(lane.organisation_id):
                continue
            with self._lock:
                now = next(self._clock)
                self._last_turn |= {lane.organisation_id: now, lane.scope_id: now}
                self._live_turns[lane.organisation_id] += lane.is_live
            yield lane

    def _rank(self, lane: Lane) -> tuple[int, ...]:
        goes_first = lane.is_live and self._live_turns[lane.organisation_id] < MOST_LIVE_TURNS
        return (
            not goes_first,
            self._last_turn.get(lane.organisation_id, 0),
            not lane.is_live,
            self._last_turn.get(lane.scope_id, 0),
        )


def lanes(model: type[Model], where: str, *, scope: str = "scope_id") -> list[Lane]:
    """The lanes of the rows that meet an SQL condition, given an index on `bulk` and `scope`."""
    return [
        lane for bulk in (False, True) for lane in _lanes(model, where, NEXT_IN_LANES, scope, bulk)
    ]


def lanes_of_one_kind(model: type[Model], where: str, *, bulk: bool) -> list[Lane]:
    """The same for a table with no `bulk` column."""
    return _lanes(model, where, NEXT_SCOPE, "scope_id", bulk)


def _lanes(model: type[Model], where: str, step: str, scope: str, bulk: bool) -> list[Lane]:
    """This bypasses the gate, so it reads only ids."""
    table, step = model._meta.db_table, step.format(scope=scope, bulk=bulk)
    sql = SCOPES_WAITING.format(table=table, where=where, scope=scope, next_scope=step)
    found = statements.fetch(sql, {"after": UUID(int=0), "most": MOST_LANES})
    if len(found) == MOST_LANES:
        later = statements.fetch(sql, {"after": uuid4(), "most": MOST_LANES})
        # A run that reaches the end goes on from the start.
        found = later + sorted(found, key=lambda row: row[1])[: MOST_LANES - len(later)]
    return [Lane(organisation_id, key, bulk) for organisation_id, key in dict.fromkeys(found)]


def lanes_without_vectors(model: type[Model], column: str, current: int) -> list[Lane]:
    """The lanes of the rows whose `column` holds another model's code than `current`."""
    sql = OTHER_CODES.format(table=model._meta.db_table, column=column)
    return [
        lane._replace(made_by=code)
        for (code,) in statements.fetch(sql, [current])
        for lane in lanes(model, f"{column} = {code:d}")
    ]


def slice_length(sizes: Iterable[int], room: int) -> int:
    """How many of the first items fit the room. The first always does."""
    return sum(not place or total <= room for place, total in enumerate(accumulate(sizes)))

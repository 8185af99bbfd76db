"""For the few queries that every request makes.

The ORM takes longer to build each, and Postgres to plan it, than it takes to run.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Generic, TypeVar
from uuid import UUID
from weakref import WeakSet

import psycopg
from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Model, QuerySet
from django.db.models.base import ModelState

Row = TypeVar("Row", bound=Model)

_keeping_plans: WeakSet[psycopg.Connection] = WeakSet()


def fetch(
    sql: str, values: Sequence[Any] | Mapping[str, Any] | None = None, *, prepare: bool = False
) -> list[tuple]:
    """Rows in the binary protocol: Django's own cursor would send packed arrays as hex.

    `prepare` keeps one plan for all values, so it is only for a statement whose best plan does not
    depend on them.
    """
    connection.ensure_connection()
    raw: Any = (_PreparingCursor if prepare else _PlanningCursor)(connection.connection)
    raw.format = psycopg.pq.Format.BINARY
    wrap = connection.make_debug_cursor if connection.queries_logged else connection.make_cursor
    with wrap(raw) as cursor:
        cursor.execute(sql, values)
        return cursor.fetchall()


def array(words: Iterable[UUID | str]) -> str:
    """Postgres's text for an array, which is sent far quicker than a list."""
    quoted = (str(word).replace("\\", "\\\\").replace('"', '\\"') for word in words)
    return "{" + ",".join(f'"{word}"' for word in quoted) + "}"


def keep_plans(connection: Any, **_: Any) -> None:
    """Postgres would otherwise plan most prepared statements anew, and compile the costliest."""
    if connection.connection not in _keeping_plans:
        with connection.wrap_database_errors:
            connection.connection.execute("SET plan_cache_mode = force_generic_plan; SET jit = off")
        _keeping_plans.add(connection.connection)


class _PreparingCursor(psycopg.Cursor):
    def execute(self, query: Any, params: Any = None, **options: Any) -> Any:
        return super().execute(query, params, prepare=True)


class _PlanningCursor(psycopg.Cursor):
    """Binds the values as Django does, in the text, where the planner sees them."""

    def execute(self, query: Any, params: Any = None, **options: Any) -> Any:
        bound: Any = psycopg.ClientCursor(self.connection).mogrify(query, params)
        return super().execute(bound)


@cache
def columns_of(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


def instance(model: type[Row], values: Sequence[Any]) -> Row:
    """From the values of `columns_of`. It is made as unpickling would, in a fifth of the time."""
    made = model.__new__(model)
    made.__dict__.update(zip(columns_of(model), values, strict=True))
    made._state = ModelState()
    made._state.adding, made._state.db = False, DEFAULT_DB_ALIAS
    return made


class Lookup(Generic[Row]):
    """`rows.select_related(*related)`, compiled once, and then searched by a unique column.

    A related path comes after its parent, and none may be null.
    """

    def __init__(self, rows: QuerySet[Row], column: str, related: Sequence[str] = ()) -> None:
        self._models: dict[str, Any] = {"": rows.model}
        for path in related:
            parent, _, name = path.rpartition("__")
            self._models[path] = self._models[parent]._meta.get_field(name).related_model
        names = [
            f"{path}__{name}" if path else name
            for path, model in self._models.items()
            for name in columns_of(model)
        ]
        query = rows.order_by().values_list(*names).query
        try:
            sql, self._values = query.get_compiler(connection=connection).as_sql()
        except EmptyResultSet:
            self._sql = ""
        else:
            word = "AND" if query.where else "WHERE"
            meta: Any = rows.model._meta
            keys = f"%s::{meta.get_field(column).db_type(connection).partition('(')[0]}[]"
            # One key at a time, or a kept plan might start from a large scope and not from them.
            self._sql = (
                f"SELECT found.* FROM unnest({keys}) AS wanted (key), LATERAL "
                f"({sql} {word} {meta.db_table}.{column} = wanted.key OFFSET 0) AS found"
            )

    def find(self, wanted: Iterable[Any]) -> list[Row]:
        if not self._sql:
            return []
        rows = fetch(self._sql, [array(set(wanted)), *self._values], prepare=True)
        return [self._assembled(row) for row in rows]

    def _assembled(self, values: Sequence[Any]) -> Row:
        made: dict[str, Any] = {}
        for path, model in self._models.items():
            width = len(columns_of(model))
            made[path], values = instance(model, values[:width]), values[width:]
            if path:
                parent, _, name = path.rpartition("__")
                made[parent]._meta.get_field(name).set_cached_value(made[parent], made[path])
        return made[""]

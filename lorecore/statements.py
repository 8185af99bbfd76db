"""Runs hand-written SQL, for the few queries that every request makes.

For those, building a query in the ORM and planning it take longer than running it.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar
from uuid import UUID
from weakref import WeakSet

import psycopg
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model

Row = TypeVar("Row", bound=Model)

_keeping_plans: WeakSet[psycopg.Connection] = WeakSet()


def fetch(
    sql: str, values: Sequence[Any] | Mapping[str, Any] | None = None, *, prepare: bool = False
) -> list[tuple]:
    """Rows in the binary protocol: Django's own cursor would send packed arrays as hex.

    `prepare` keeps one plan for all values, so it is only for a statement whose best plan does not
    depend on them.
    """
    # Each use of the proxy `connection` would look this up again.
    database = connections[DEFAULT_DB_ALIAS]
    database.ensure_connection()
    raw: Any = (_PreparingCursor if prepare else _PlanningCursor)(database.connection)
    raw.format = psycopg.pq.Format.BINARY
    wrap = database.make_debug_cursor if database.queries_logged else database.make_cursor
    with wrap(raw) as cursor:
        cursor.execute(sql, values)
        return cursor.fetchall()


def array(words: Iterable[UUID | str]) -> str:
    """Postgres's text for an array, which is sent far quicker than a list."""
    quoted = (str(word).replace("\\", "\\\\").replace('"', '\\"') for word in words)
    return "{" + ",".join(f'"{word}"' for word in quoted) + "}"


def bind(sql: str, values: Sequence[Any] | Mapping[str, Any] | None) -> str:
    """The SQL with its values written in as quoted literals."""
    connection.ensure_connection()
    return psycopg.ClientCursor(connection.connection).mogrify(sql, values)


def columns(model: type[Model], alias: str) -> str:
    """A SELECT list of all the model's columns, in the order that `instance` takes them."""
    return ", ".join(f'{alias}."{field.column}"' for field in model._meta.concrete_fields)


def instance(model: type[Row], values: Sequence[Any]) -> Row:
    return model.from_db(DEFAULT_DB_ALIAS, _field_names(model), values)


def instances(row: Sequence[Any], *models: type[Model]) -> list[Any]:
    """Split a row that has the `columns` of each of these models in turn."""
    values = iter(row)
    return [instance(model, [next(values) for _ in _field_names(model)]) for model in models]


@cache
def _field_names(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


def keep_plans(connection: Any, **_: Any) -> None:
    """Postgres would otherwise replan most prepared statements, and JIT-compile the costliest."""
    if connection.connection not in _keeping_plans:
        with connection.wrap_database_errors:
            connection.connection.execute("SET plan_cache_mode = force_generic_plan; SET jit = off")
        _keeping_plans.add(connection.connection)


class _PreparingCursor(psycopg.Cursor):
    def execute(self, query: Any, params: Any = None, **options: Any) -> Any:
        return super().execute(query, params, prepare=True)


class _PlanningCursor(psycopg.Cursor):
    """Binds the values into the text, as Django does, so that the planner sees them."""

    def execute(self, query: Any, params: Any = None, **options: Any) -> Any:
        return super().execute(bind(query, params))

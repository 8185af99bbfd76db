"""Turns the gate's rules into SQL, for the few queries that are written by hand.

    where = condition(access.memory_filter(actor, scope_filter) & in_force())
    fetch(f"SELECT id FROM memory_memory WHERE {where.text}", where.values)

No other module may compile a Q object or a queryset.
"""

import re
import sys
from enum import Enum
from typing import Any, NamedTuple

from django.core.exceptions import EmptyResultSet
from django.db.models import Q, QuerySet

from lorecore.statements import array, bind

OPERATORS = {"exact": "=", "gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
PLACEHOLDER = re.compile(r"%%|%s")
# Postgres allows a table 1,600 columns. A query with more values than this keeps them in its text.
MOST_COLUMNS = 1000


class Sql(NamedTuple):
    # With placeholders such as `%(gate0)s`.
    text: str
    values: dict[str, Any]


class RowQuery(NamedTuple):
    """A query that reads its values from a row of a VALUES table, so that many can share it."""

    text: str
    # The names of the row's columns, and its values as literals. Each item follows a comma.
    columns: str
    literals: str


def condition(rule: Q, name: str = "gate") -> Sql:
    """A WHERE condition for any table that has the rule's columns. `name` prefixes its values.

    A lookup is a comparison, or `in` with a collection or a queryset. `a__b` is column `b` of the
    table with the alias `a`. A list is one value, so its length does not change the text.
    """
    values: dict[str, Any] = {}

    def placeholder(value: Any) -> str:
        key = f"{name}{len(values)}"
        values[key] = value.value if isinstance(value, Enum) else value
        return f"%({key})s"

    def comparison(lookup: str, value: Any) -> str:
        *path, operator = lookup.split("__")
        if not path or (operator != "in" and operator not in OPERATORS):
            path, operator = [*path, operator], "exact"
        column = ".".join(path)
        if isinstance(value, QuerySet):
            text, parameters = _compile(value)
            return f"{column} IN ({_fill(text, list(map(placeholder, parameters)))})"
        if operator == "in":
            return f"{column} = ANY({placeholder(array(value))})"
        if value is None:
            return f"{column} IS NULL"
        if isinstance(value, bool):
            return column if value else f"NOT {column}"
        return f"{column} {OPERATORS[operator]} {placeholder(value)}"

    def group(node: Any) -> str:
        parts = [
            group(each) if isinstance(each, Q) else comparison(*each) for each in node.children
        ]
        text = f" {node.connector} ".join(parts) or "true"
        # As in the ORM, negating a comparison with NULL gives true.
        return f"(({text}) IS NOT TRUE)" if node.negated else f"({text})"

    return Sql(group(rule), values)


def row_query(rows: QuerySet, table: str) -> RowQuery:
    text, values = _compile(rows)
    if len(values) > MOST_COLUMNS:
        return RowQuery(bind(text, values), "", "")
    names = [f"value{number}" for number in range(len(values))]
    return RowQuery(
        # Hundreds of sockets hold the same text.
        sys.intern(text % tuple(f"{table}.{name}" for name in names)),
        "".join(f", {name}" for name in names),
        bind(", %s" * len(values), values),
    )


def _compile(rows: QuerySet) -> tuple[str, tuple]:
    try:
        return rows.query.sql_with_params()
    except EmptyResultSet:
        return "SELECT NULL::uuid WHERE false", ()


def _fill(text: str, placeholders: list[str]) -> str:
    remaining = iter(placeholders)
    return PLACEHOLDER.sub(lambda match: next(remaining) if match[0] == "%s" else "%%", text)

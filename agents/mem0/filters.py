"""Mem0's filter grammar, as a condition on memories. What is not understood is refused."""

import ast
import json
from functools import reduce
from operator import and_, or_
from typing import Any, NamedTuple

from django.db.models import Func, Q, TextField, Value
from django.db.models.lookups import Contains

from lorecore import limits
from lorecore.cleaning import clean, map_strings
from lorecore.errors import Invalid
from memory.api.inputs import Moment, Until, validate
from memory.api.parsing import check_depth
from memory.models.sources import SUBJECT_LABEL
from permissions.names import as_ids

LABELS = ("user_id", "agent_id", "app_id", "run_id")
TIMES = {"created_at": "created_at", "updated_at": "updated_at", "timestamp": "occurred_at"}
RANGES = ("gt", "gte", "lt", "lte")
LONGEST_IN_A_URL = 4000
MOST_CONDITIONS = 200
NOTHING = Q(pk__isnull=True)


class Selected(NamedTuple):
    # The users that it names, and whether it also asks for users that it does not name.
    users: set[str]
    any_user: bool
    # Every key that it tests.
    keys: set[str]


def inspect(filters: Any, *, negated: bool = False) -> Selected:
    """What the filters ask for. Call it only on filters that `condition` has accepted."""
    parts: list[Selected] = []
    if isinstance(filters, list):
        parts = [inspect(part, negated=negated) for part in filters]
    for name, value in filters.items() if isinstance(filters, dict) else ():
        if name in ("AND", "OR", "NOT"):
            parts.append(inspect(value, negated=negated != (name == "NOT")))
            continue
        parts.append(Selected(set(), False, {name}))
        for operator, wanted in _operations(value) if name == SUBJECT_LABEL else ():
            ids = set(map(str, wanted if isinstance(wanted, list) else [wanted]))
            if negated == (operator in ("ne", "nin")):
                parts.append(Selected(ids - {"*"}, "*" in ids, set()))
    return Selected(
        {user for part in parts for user in part.users},
        any(part.any_user for part in parts),
        {key for part in parts for key in part.keys},
    )


def having(label: str, value: str) -> Q:
    """A `user_id` also matches that subject's records from the REST API and MCP."""
    labelled = Q(labels__contains={label: value})
    return labelled | Q(subject=value) if label == SUBJECT_LABEL and value else labelled


def condition(filters: Any) -> Q:
    """Sibling keys must all hold."""
    limits.check_size("filters", _count_values(filters), limits.BATCH, "values")
    if _count_keys(filters) > MOST_CONDITIONS:
        raise Invalid(f"filters: give at most {MOST_CONDITIONS} conditions.")
    return _all_of(filters) if filters != {} else Q()


def from_query_string(text: str) -> Any:
    """The client sends a dictionary there as Python would print it."""
    limits.check_size("filters", len(text), LONGEST_IN_A_URL)
    try:
        value = json.loads(json.dumps(ast.literal_eval(text), allow_nan=False))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise Invalid("filters: this is not a dictionary.") from None
    check_depth(value)
    return map_strings(value, clean)


def _count_values(value: Any) -> int:
    if not value or not isinstance(value, dict | list):
        return 1
    return sum(map(_count_values, value.values() if isinstance(value, dict) else value))


def _count_keys(value: Any) -> int:
    if isinstance(value, dict):
        return len(value) + _count_keys(list(value.values()))
    return sum(map(_count_keys, value)) if isinstance(value, list) else 0


def _all_of(filters: Any) -> Q:
    # An empty one would match everything, and so delete everything.
    if not isinstance(filters, dict) or not filters:
        raise Invalid("filters: each filter is an object with at least one condition.")
    return reduce(and_, (_one(name, value) for name, value in filters.items()))


def _one(name: str, value: Any) -> Q:
    if name in ("AND", "OR", "NOT"):
        parts = [
            _all_of(part) for part in (value if isinstance(value, list) and value else [value])
        ]
        return reduce(and_, parts) if name == "AND" else _any_of(parts, negated=name == "NOT")
    if name == "metadata":
        if not isinstance(value, dict) or not value:
            raise Invalid("filters: metadata takes an object.")
        return reduce(and_, (_on_metadata(key, wanted) for key, wanted in value.items()))
    if name not in (*LABELS, *TIMES, "memory_ids", "categories", "keywords"):
        raise Invalid(f"filters: {name[:40]} is not a filter. Put your own keys under metadata.")
    return reduce(and_, (_compare(name, *pair) for pair in _operations(value)))


def _any_of(parts: list[Q], *, negated: bool = False) -> Q:
    either = reduce(or_, parts) if parts else NOTHING
    return ~either if negated else either


def _operations(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, dict) and value:
        return list(value.items())
    return [("in" if isinstance(value, list) else "eq", value)]


def _compare(name: str, operator: str, value: Any) -> Q:
    if operator in ("in", "nin") and isinstance(value, list):
        return _any_of([_compare(name, "eq", item) for item in value], negated=operator == "nin")
    if operator == "ne":
        return ~_compare(name, "eq", value)
    if name in TIMES and operator in ("eq", *RANGES):
        first, last = validate(Moment(), value), validate(Until(), value)
        if operator == "eq":
            return Q(**{f"{TIMES[name]}__range": (first, last)})
        return Q(**{f"{TIMES[name]}__{operator}": last if operator in ("gt", "lte") else first})
    if type(value) in (str, int) and operator in ("eq", "contains", "icontains"):
        if name == "keywords":
            return Q(text__icontains=value)
        if name == "categories":
            return ~Q(tags=[]) if value == "*" else Q(tags__contains=[str(value)])
        if operator == "eq" and name == "memory_ids":
            return Q(id__in=as_ids(str(value))) | NOTHING
        if operator == "eq" and value == "*":
            labelled = Q(labels__has_key=name)
            return labelled | ~Q(subject="") if name == SUBJECT_LABEL else labelled
        if operator == "eq":
            return having(name, str(value))
    raise Invalid(f"filters: {name} does not take {operator[:20]} with that value.")


def _on_metadata(key: str, wanted: Any) -> Q:
    """Uses JSON containment, so that a caller's key never becomes part of a Django lookup."""
    is_operation = isinstance(wanted, dict) and wanted
    parts = []
    for operator, value in wanted.items() if is_operation else [("eq", wanted)]:
        equal = Q(metadata__has_key=key) if value == "*" else Q(metadata__contains={key: value})
        if operator in ("eq", "ne"):
            parts.append(equal if operator == "eq" else ~equal)
        elif operator == "in" and isinstance(value, list):
            parts.append(_any_of([Q(metadata__contains={key: item}) for item in value]))
        elif operator == "contains":
            in_text = Contains(
                Func(
                    "metadata",
                    Value(key),
                    function="jsonb_extract_path_text",
                    output_field=TextField(),
                ),
                str(value),
            )
            parts.append(Q(metadata__contains={key: [value]}) | Q(in_text))
        else:
            raise Invalid(f"filters: metadata takes eq, ne, in and contains, not {operator[:20]}.")
    return reduce(and_, parts)

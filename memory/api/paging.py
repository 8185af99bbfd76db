"""Lists are paged by the last row's sort key, so no row is repeated or missed between pages."""

import base64
import json
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from typing_extensions import TypedDict

from lorecore.cleaning import clean
from lorecore.errors import Invalid

Row = TypeVar("Row")
NEWEST_FIRST = ("-created_at", "-id")


class Page(TypedDict, Generic[Row]):
    results: list[Row]
    next: str | None


def page(
    rows: QuerySet | Sequence[QuerySet],
    query: dict[str, Any],
    present: Callable[[list[Any]], list[Row]],
    order: Sequence[str] = NEWEST_FIRST,
) -> Page[Row]:
    """One page of a queryset, or of several merged. All fields in `order` share a direction."""
    names = [name.lstrip("-") for name in order]
    descending = order[0].startswith("-")
    limit = query["limit"]
    found: list[Any] = []
    for table in [rows] if isinstance(rows, QuerySet) else rows:
        if "cursor" in query:
            table = _after(table, names, decode_cursor(query["cursor"], len(names)), descending)
        found += table.order_by(*order)[: limit + 1]

    def key(row: Any) -> list[Any]:
        return [getattr(row, name) for name in names]

    if not isinstance(rows, QuerySet):
        found.sort(key=key, reverse=descending)
    following = encode_cursor(key(found[limit - 1])) if len(found) > limit else None
    return {"results": present(found[:limit]), "next": following}


def each(present: Callable[[Any], Row]) -> Callable[[list[Any]], list[Row]]:
    return lambda rows: [present(row) for row in rows]


def encode_cursor(values: Sequence[Any]) -> str:
    packed = json.dumps([str(value) for value in values], ensure_ascii=False).encode()
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def decode_cursor(cursor: str, length: int) -> list[str]:
    try:
        values = json.loads(base64.urlsafe_b64decode(cursor + "=="))
    except (ValueError, RecursionError):
        raise bad_cursor() from None
    if not isinstance(values, list) or [type(value) for value in values] != [str] * length:
        raise bad_cursor()
    return [clean(value) for value in values]


def bad_cursor() -> Invalid:
    return Invalid("cursor: this is not a cursor from this list.", code="bad_cursor")


def _after(table: QuerySet, names: list[str], texts: list[str], descending: bool) -> QuerySet:
    values = [_value(table, name, text) for name, text in zip(names, texts, strict=True)]
    beyond = Q()
    for place, name in enumerate(names):
        ties = dict(zip(names[:place], values, strict=False))
        beyond |= Q(**ties, **{f"{name}__{'lt' if descending else 'gt'}": values[place]})
    return table.filter(beyond)


def _value(table: QuerySet, name: str, text: str) -> Any:
    try:
        value = table.model._meta.get_field(name).to_python(text)
        # Python takes offsets that Postgres refuses.
        return value.astimezone(UTC) if isinstance(value, datetime) else value
    except (ValidationError, ValueError, OverflowError):
        raise bad_cursor() from None

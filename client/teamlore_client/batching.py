"""Stores memories in bulk, when the server may refuse some of them."""

from teamlore_client import BadRequest, Teamlore, TooLarge
from teamlore_client.types import NewMemory, Record


def remember_each(lore: Teamlore, rows: list[NewMemory], *, unless_erased: bool) -> list[Record]:
    """Return one result per row. A request that is refused whole is retried in halves."""
    if not rows:
        return []
    try:
        return [dict(result) for result in lore.remember_many(rows, unless_erased=unless_erased)]
    except (BadRequest, TooLarge) as error:
        if len(rows) == 1:
            return [{"error": {"code": error.code, "detail": error.detail}}]
    middle = len(rows) // 2
    return [
        result
        for half in (rows[:middle], rows[middle:])
        for result in remember_each(lore, half, unless_erased=unless_erased)
    ]

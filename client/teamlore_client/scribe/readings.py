"""Leases a reading, asks a reader for the answer, and submits it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from teamlore_client import BadRequest, Teamlore, TeamloreError, TooLarge
from teamlore_client.scribe.process import BadAnswer
from teamlore_client.scribe.readers import Reader
from teamlore_client.types import Filed, NewReading, Record


@dataclass(frozen=True)
class Outcome:
    """`is_filed` is false when `changes` is only a preview."""

    changes: Filed
    is_filed: bool
    next: int


def answer_reading(
    lore: Teamlore,
    conversation: str,
    reader: Reader,
    *,
    start: int | None = None,
    approve: Callable[[Filed], bool] | None = None,
) -> Outcome | None:
    """Return None if there is nothing to lease. `approve` sees a preview and may decline it."""
    reading = lore.lease_reading(conversation, start=start)
    return answer_lease(lore, reading, reader, approve=approve) if reading else None


def answer_lease(
    lore: Teamlore,
    reading: NewReading,
    reader: Reader,
    *,
    approve: Callable[[Filed], bool] | None = None,
) -> Outcome:
    """The lease is released unless the answer is filed."""
    id = reading["id"]

    def send(answer: Record, *, dry_run: bool) -> Filed:
        try:
            return lore.file_reading(id, answer, reader=reader.name, dry_run=dry_run)
        except (BadRequest, TooLarge) as error:
            raise BadAnswer(f"The server refused the answer: {error.detail}") from None

    is_filed = False
    try:
        try:
            answer = reader.answer(reading)
            changes = send(answer, dry_run=bool(approve))
        except BadAnswer as error:
            answer = reader.answer(_with_error(reading, error.detail))
            changes = send(answer, dry_run=bool(approve))
        is_filed = not approve
        if approve and approve(changes):
            changes = send(answer, dry_run=False)
            is_filed = True
        return Outcome(changes, is_filed, reading["next"])
    finally:
        if not is_filed:
            # If the server is down, the lease expires by itself.
            with suppress(TeamloreError):
                lore.release_reading(id)


def _with_error(reading: NewReading, error: str) -> NewReading:
    again = f"An earlier answer to this could not be used. {error}\nAnswer again, in full."
    return {**reading, "instructions": f"{reading['instructions']}\n\n{again}"}

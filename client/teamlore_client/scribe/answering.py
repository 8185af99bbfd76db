"""One reading, from its lease to its filing."""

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


def read_stretch(
    lore: Teamlore,
    conversation: str,
    reader: Reader,
    *,
    start: int | None = None,
    approve: Callable[[Filed], bool] | None = None,
) -> Outcome | None:
    """None when the server offers no reading. `approve` is shown the preview, and may say no."""
    reading = lore.lease_reading(conversation, start=start)
    if reading is None:
        return None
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
            answer = reader.answer(_with_complaint(reading, error.detail))
            changes = send(answer, dry_run=bool(approve))
        is_filed = not approve
        if approve and approve(changes):
            changes = send(answer, dry_run=False)
            is_filed = True
        return Outcome(changes, is_filed, reading["next"])
    finally:
        if not is_filed:
            # If the server is away, the lease runs out by itself.
            with suppress(TeamloreError):
                lore.release_reading(id)


def _with_complaint(reading: NewReading, complaint: str) -> NewReading:
    again = f"An earlier answer to this could not be used. {complaint}\nAnswer again, in full."
    return {**reading, "instructions": f"{reading['instructions']}\n\n{again}"}

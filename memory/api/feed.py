"""Reads the event log after a cursor, for polling and for sockets alike.

A cursor is the id of an event that the caller was shown, so it reveals no hidden events.
"""

from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone
from typing_extensions import TypedDict

from lorecore.errors import Invalid
from memory import access
from memory.api.schema import fill
from permissions.actor import Actor
from permissions.events import sequence_of
from permissions.models import Event, EventCounter, Organisation
from permissions.names import as_ids

START = "start"
NOW = "now"


class EventShape(TypedDict):
    cursor: str
    type: str
    scope: str | None
    object: str | None
    actor: str | None
    acting_for: str | None
    detail: dict[str, Any]
    at: datetime


class Position(NamedTuple):
    sequence: int
    cursor: str


class Batch(NamedTuple):
    events: list[EventShape]
    position: Position
    has_more: bool


def head(organisation: Organisation) -> int:
    """The newest event's number. Read it before the rights, so that earlier revocations apply."""
    return EventCounter.objects.get(organisation=organisation).last


def locate(actor: Actor, after: str) -> Batch:
    """A cursor's position in the log. An unknown cursor gives one `resync` event."""
    if after == START:
        return Batch([], Position(0, START), has_more=False)
    if after != NOW:
        if not as_ids(after):
            raise Invalid("after: this is not a cursor from this feed.", code="bad_cursor")
        if (sequence := sequence_of(actor, after)) is not None:
            return Batch([], Position(sequence, after), has_more=False)
    last = head(actor.organisation)
    newest = access.events(actor).filter(sequence__lte=last).order_by("sequence").last()
    position = Position(last, newest.id.hex if newest else START)
    return Batch([] if after == NOW else [_resync(position.cursor)], position, has_more=False)


def read(actor: Actor, position: Position, *, until: int, limit: int) -> Batch:
    rows = access.events(actor).filter(sequence__gt=position.sequence, sequence__lte=until)
    related = rows.select_related("scope", "author", "acting_for")
    found = list(related.order_by("sequence")[: limit + 1])
    events = [present_event(event) for event in found[:limit]]
    has_more = len(found) > limit
    sequence = (found[limit - 1].sequence or 0) if has_more else max(until, position.sequence)
    cursor = events[-1]["cursor"] if events else position.cursor
    return Batch(events, Position(sequence, cursor), has_more)


def present_event(event: Event) -> EventShape:
    return fill(
        EventShape,
        event,
        cursor=event.id.hex,
        object=str(event.object_id) if event.object_id else None,
        actor=event.author_label,
    )


def _resync(cursor: str) -> EventShape:
    return {
        "cursor": cursor,
        "type": "resync",
        "scope": None,
        "object": None,
        "actor": None,
        "acting_for": None,
        "detail": {"why": "unknown cursor"},
        "at": timezone.now(),
    }
